// SPDX-License-Identifier: MIT
/*
 * A sync file is a datagram socket, which becomes readable when it is sent its fence's verdict.
 * From then on that message is all the state it needs.
 */
#include <linux/sync_file.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim.h"

#define VERDICT_MAGIC 0x73616c766f66656eULL

struct verdict_message {
	u64 magic;
	s64 error;
	u64 timestamp_ns;
};

struct sync_file {
	struct fence *fence;
	ino_t inode;
	int sender;
};

/* Only those that have not signalled. */
static DECLARE_ARRAY(struct sync_file, sync_files);

void sync_files_settle(void)
{
	for (size_t i = sync_files.count; i--;) {
		struct sync_file file = sync_files.items[i];
		struct verdict_message message = {
			VERDICT_MAGIC, file.fence->error, file.fence->timestamp_ns
		};

		if (!file.fence->signalled)
			continue;
		/* This fails only if the other end is closed, and so has no use for it. */
		send(file.sender, &message, sizeof(message), MSG_NOSIGNAL | MSG_DONTWAIT);
		close(file.sender);
		fence_put(file.fence);
		sync_files.items[i] = sync_files.items[--sync_files.count];
	}
}

int fence_export(struct fence *fence, int *fd)
{
	struct stat status = {};
	int ends[2];

	if (!array_reserve(&sync_files, sync_files.count + 1))
		return -ENOMEM;
	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	fstat(ends[0], &status);
	sync_files.items[sync_files.count++] =
		(struct sync_file){ fence_get(fence), status.st_ino, ends[1] };
	*fd = ends[0];
	sync_files_settle();
	return 0;
}

struct fence *fence_import(int fd)
{
	struct verdict_message message;
	struct fence *fence;
	struct stat status;

	if (fstat(fd, &status) || !S_ISSOCK(status.st_mode))
		return NULL;
	for (size_t i = 0; i < sync_files.count; i++)
		if (sync_files.items[i].inode == status.st_ino)
			return fence_get(sync_files.items[i].fence);
	if (recv(fd, &message, sizeof(message), MSG_PEEK | MSG_DONTWAIT) != sizeof(message) ||
	    message.magic != VERDICT_MAGIC)
		return NULL;
	fence = fence_create();
	fence->signalled = true;
	fence->error = (int)message.error;
	fence->timestamp_ns = message.timestamp_ns;
	return fence;
}

/* As in the kernel, a fence that has signalled is left out, and its error with it. */
static struct fence *join_pending(struct fence *first, struct fence *second)
{
	struct fence *stub;

	if (!first->signalled && !second->signalled)
		return fence_join(first, second, true);
	if (!first->signalled || !second->signalled)
		return fence_get(first->signalled ? second : first);
	stub = fence_create();
	stub->signalled = true;
	return stub;
}

static int merge(struct fence *fence, struct sync_merge_data *args)
{
	struct fence *other, *joined;
	int error;

	if (args->flags || args->pad)
		return -EINVAL;
	other = fence_import(args->fd2);
	if (!other)
		return -ENOENT;
	joined = join_pending(fence, other);
	error = fence_export(joined, &args->fence);
	fence_put(joined);
	fence_put(other);
	return error;
}

static int describe(const struct fence *fence, struct sync_file_info *info)
{
	struct sync_fence_info *details = user_memory(info->sync_fence_info);

	if (info->flags || info->pad)
		return -EINVAL;
	if (info->num_fences && !details)
		return -EFAULT;
	info->status = fence->error ?: fence->signalled;
	snprintf(info->name, sizeof(info->name), "salvo-sim");
	if (info->num_fences)
		*details = (struct sync_fence_info){
			"salvo-sim", "salvo", info->status, 0, fence->timestamp_ns
		};
	info->num_fences = 1;
	return 0;
}

int sync_file_ioctl(struct fence *fence, u32 request, void *argument)
{
	if (!argument)
		return -EFAULT;
	if (request == SYNC_IOC_MERGE)
		return merge(fence, argument);
	if (request == SYNC_IOC_FILE_INFO)
		return describe(fence, argument);
	report("a fake sync file does not handle ioctl %#x", request);
	return -ENOTTY;
}

/* In the child of a fork(): the parent will signal these. */
void sync_files_forget(void)
{
	while (sync_files.count)
		close(sync_files.items[--sync_files.count].sender);
}
