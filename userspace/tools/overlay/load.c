// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "load.h"
#include "tools/board/sysfs.h"
#include "tools/common/alloc.h"
#include "tools/common/files.h"
#include "tree.h"

/* What arm64 Linux accepts at boot. */
#define MAX_TREE_SIZE (2 << 20)

static int check_tree(const char *path, const void *tree, size_t size)
{
	int error;

	if (size < sizeof(fdt32_t) || fdt_magic(tree) != FDT_MAGIC)
		return fail("%s: not a compiled device tree (.dtb)", path);
	if (size < sizeof(struct fdt_header) || fdt_totalsize(tree) > size)
		return fail("%s: the device tree is cut short, at %zu bytes", path, size);
	error = fdt_version(tree) < 17 ? -FDT_ERR_BADVERSION : fdt_check_full(tree, size);
	if (!error && !fdt_get_name(tree, 0, NULL))
		error = -FDT_ERR_BADSTRUCTURE;
	if (error)
		return fail("%s: the device tree is damaged (%s)", path, fdt_strerror(error));
	if (fdt_subnode_offset(tree, 0, "fragment") >= 0 && !tree_has(tree, 0, "model"))
		return fail("%s: this is an overlay, not a board's device tree", path);
	return STATUS_OK;
}

void *load_tree_file(const char *path)
{
	size_t size;
	char *tree;

	if (read_file(path, MAX_TREE_SIZE, &tree, &size))
		return NULL;
	if (!check_tree(path, tree, size))
		return tree;
	free(tree);
	return NULL;
}

static int check_room(int error)
{
	return error ? fail("the running device tree: %s", fdt_strerror(error)) : STATUS_OK;
}

/* The kernel adds "name" to each node, and shows a few secrets to root alone. */
static int copy_property(void *tree, const char *path, const char *name)
{
	size_t size;
	char *value;
	int status;

	if (!strcmp(name, "name") || (access(path, R_OK) && errno == EACCES))
		return STATUS_OK;
	if (read_file(path, MAX_TREE_SIZE, &value, &size))
		return STATUS_FAILED;
	status = check_room(fdt_property(tree, name, value, (int)size));
	free(value);
	return status;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the kernel's own tree */
static int copy_node(void *tree, const char *directory, const char *name)
{
	DIR *entries = opendir(directory);
	const struct dirent *entry;
	int status;

	if (!entries)
		return fail("%s: %s", directory, strerror(errno));
	status = check_room(fdt_begin_node(tree, name));
	/* Properties come before nodes. */
	for (int nodes = 0; nodes < 2; nodes++, rewinddir(entries)) {
		while (!status && (entry = readdir(entries))) {
			const int is_node = entry->d_type == DT_DIR;
			char *path;

			if (*entry->d_name == '.' || is_node != nodes)
				continue;
			path = xasprintf("%s/%s", directory, entry->d_name);
			status = (nodes ? copy_node : copy_property)(tree, path, entry->d_name);
			free(path);
		}
	}
	closedir(entries);
	return status ?: check_room(fdt_end_node(tree));
}

void *load_running_tree(void)
{
	void *tree;

	if (access(DEVICE_TREE, F_OK)) {
		fail("this machine shows no device tree; name a board's with --dtb");
		return NULL;
	}
	tree = xcalloc(1, MAX_TREE_SIZE);
	if (!check_room(fdt_create(tree, MAX_TREE_SIZE) ?: fdt_finish_reservemap(tree)) &&
	    !copy_node(tree, DEVICE_TREE, "") && !check_room(fdt_finish(tree)))
		return tree;
	free(tree);
	return NULL;
}
