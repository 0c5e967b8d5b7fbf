// SPDX-License-Identifier: GPL-2.0-only
/* /dev/salvo-lab: write one command for the model, then read its reply from the same file. */

#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "board.h"

#define TEXT_SIZE 1024

static DEFINE_MUTEX(mailbox_lock);

static bool exchange(char *text)
{
	size_t length = 0;

	guard(mutex)(&mailbox_lock);

	for (const char *c = text; *c && *c != '\n'; c++)
		writel(*c, board + NPU_BOARD_COMMAND);
	writel(0, board + NPU_BOARD_COMMAND);

	while (length < TEXT_SIZE - 2 && (text[length] = readl(board + NPU_BOARD_REPLY)))
		length++;
	strscpy(text + length, "\n", 2);
	return readl(board + NPU_BOARD_STATUS);
}

static ssize_t control_write(struct file *file, const char __user *data, size_t size, loff_t *pos)
{
	char *text = file->private_data;

	if (size >= TEXT_SIZE)
		return -E2BIG;
	if (copy_from_user(text, data, size))
		return -EFAULT;
	text[size] = '\0';

	return exchange(text) ? size : -EINVAL;
}

static ssize_t control_read(struct file *file, char __user *data, size_t size, loff_t *pos)
{
	char *text = file->private_data;

	size = min(size, strlen(text));
	if (copy_to_user(data, text, size))
		return -EFAULT;
	memmove(text, text + size, strlen(text + size) + 1);
	return size;
}

static int control_open(struct inode *inode, struct file *file)
{
	file->private_data = kzalloc(TEXT_SIZE, GFP_KERNEL);
	return file->private_data ? stream_open(inode, file) : -ENOMEM;
}

static int control_release(struct inode *inode, struct file *file)
{
	kfree(file->private_data);
	return 0;
}

int control_register(void)
{
	static const struct file_operations fops = {
		.open = control_open,
		.release = control_release,
		.read = control_read,
		.write = control_write,
	};
	static struct miscdevice device = {
		.minor = MISC_DYNAMIC_MINOR,
		.name = "salvo-lab",
		.fops = &fops,
		.mode = 0666,
	};

	return misc_register(&device);
}
