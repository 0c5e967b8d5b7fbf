// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "patch.h"
#include "tools/common/alloc.h"
#include "tree.h"

#define OVERLAY_SIZE	(64 << 10)
/* What dtc leaves in a cell that a label will fill. */
#define UNRESOLVED	U32_MAX

void patch_init(struct patch *patch, const void *base)
{
	*patch = (struct patch){ .base = base, .overlay = xcalloc(1, OVERLAY_SIZE) };
	patch->error = fdt_create_empty_tree(patch->overlay, OVERLAY_SIZE);
}

void patch_fini(struct patch *patch)
{
	free(patch->overlay);
	free(patch->targets.items);
}

static void check(struct patch *patch, int result)
{
	if (result < 0 && !patch->error)
		patch->error = result;
}

struct place place_of(int node)
{
	return (struct place){ .node = node, .anchor = node };
}

struct place place_below(const struct patch *patch, struct place parent, const char *name)
{
	const int node = parent.node < 0 ? NO_NODE :
					   fdt_subnode_offset(patch->base, parent.node, name);
	const size_t length = strlen(parent.below);

	if (node >= 0)
		return place_of(node);
	parent.node = NO_NODE;
	snprintf(parent.below + length, sizeof(parent.below) - length, "/%s", name);
	return parent;
}

/* As mkdir -p. Any change to the overlay makes the offset stale. */
static int make_node(struct patch *patch, const char *path)
{
	int node = 0;

	while (node >= 0 && *(path += strspn(path, "/"))) {
		const int length = (int)strcspn(path, "/");
		const int child = fdt_subnode_offset_namelen(patch->overlay, node, path, length);

		node = child >= 0 ? child :
				    fdt_add_subnode_namelen(patch->overlay, node, path, length);
		path += length;
	}
	return node;
}

static void append(struct patch *patch, const char *path, const char *name, const void *value,
		   size_t size)
{
	if (!patch->error)
		check(patch, fdt_appendprop(patch->overlay, make_node(patch, path), name, value,
					    (int)size));
}

static void append_cell(struct patch *patch, const char *path, const char *name, u32 value)
{
	const fdt32_t cell = cpu_to_fdt32(value);

	append(patch, path, name, &cell, sizeof(cell));
}

static u32 size_so_far(struct patch *patch, const char *path, const char *name)
{
	return tree_cell_count(patch->overlay, make_node(patch, path), name) * sizeof(fdt32_t);
}

static void append_label(struct patch *patch, const char *path, const char *name, const char *label)
{
	char *fixup = xasprintf("%s:%s:%u", path, name, size_so_far(patch, path, name));

	append(patch, "/__fixups__", label, fixup, strlen(fixup) + 1);
	append_cell(patch, path, name, UNRESOLVED);
	free(fixup);
}

static size_t find_fragment(struct patch *patch, int target)
{
	size_t index = 0;
	char path[32];

	while (index < patch->targets.count && patch->targets.items[index] != target)
		index++;
	if (index < patch->targets.count)
		return index;

	if (!array_append(&patch->targets, target))
		check(patch, -FDT_ERR_NOSPACE);
	snprintf(path, sizeof(path), "/fragment@%zu", index);
	if (target)
		append_label(patch, path, "target", tree_label_of(patch->base, target));
	else
		append(patch, path, "target-path", "/", sizeof("/"));
	return index;
}

/* Where the place is in the overlay. Free the result. */
static char *locate(struct patch *patch, struct place at)
{
	const bool labelled = at.anchor && tree_label_of(patch->base, at.anchor);
	struct node_path path = { 0 };

	if (at.anchor && !labelled)
		check(patch, fdt_get_path(patch->base, at.anchor, path.text, sizeof(path.text)));
	return xasprintf("/fragment@%zu/__overlay__%s%s",
			 find_fragment(patch, labelled ? at.anchor : 0),
			 patch->error ? "" : path.text, at.below);
}

void patch_set(struct patch *patch, struct place at, const char *name, const void *value,
	       size_t size)
{
	char *path = locate(patch, at);

	if (!patch->error)
		check(patch, fdt_setprop(patch->overlay, make_node(patch, path), name, value,
					 (int)size));
	free(path);
}

void patch_set_string(struct patch *patch, struct place at, const char *name, const char *value)
{
	patch_set(patch, at, name, value, strlen(value) + 1);
}

void patch_add_cell(struct patch *patch, struct place at, const char *name, u32 value)
{
	char *path = locate(patch, at);

	append_cell(patch, path, name, value);
	free(path);
}

/* For a node that is new, or that nothing in the base refers to. Applying renumbers it. */
static u32 local_phandle(struct patch *patch, struct place at)
{
	char *path = locate(patch, at);
	u32 phandle = fdt_get_phandle(patch->overlay, make_node(patch, path));

	if (!phandle) {
		phandle = ++patch->last_phandle;
		append_cell(patch, path, "phandle", phandle);
	}
	free(path);
	return phandle;
}

void patch_add_phandle(struct patch *patch, struct place at, const char *name, struct place to)
{
	const u32 phandle = to.node < 0 ? 0 : fdt_get_phandle(patch->base, to.node);
	const char *label = phandle ? tree_label_of(patch->base, to.node) : NULL;
	char *path = locate(patch, at);

	/* The kernel would take the first node with that number. */
	if (phandle && fdt_node_offset_by_phandle(patch->base, phandle) != to.node)
		check(patch, -FDT_ERR_BADPHANDLE);

	if (label) {
		append_label(patch, path, name, label);
	} else if (phandle) {
		append_cell(patch, path, name, phandle);
	} else {
		char *fixup = xasprintf("/__local_fixups__%s", path);

		append_cell(patch, fixup, name, size_so_far(patch, path, name));
		append_cell(patch, path, name, local_phandle(patch, to));
		free(fixup);
	}
	free(path);
}
