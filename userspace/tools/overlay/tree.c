// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "tree.h"

struct node_path tree_path(const void *tree, int node)
{
	struct node_path path;

	if (fdt_get_path(tree, node, path.text, sizeof(path.text)))
		snprintf(path.text, sizeof(path.text), "%s", fdt_get_name(tree, node, NULL) ?: "");
	return path;
}

bool tree_has(const void *tree, int node, const char *property)
{
	return fdt_getprop(tree, node, property, NULL);
}

const char *tree_string(const void *tree, int node, const char *property)
{
	return fdt_stringlist_get(tree, node, property, 0, NULL) ?: "";
}

bool tree_mentions(const void *tree, int node, const char *property, const char *text)
{
	const int count = fdt_stringlist_count(tree, node, property);

	for (int i = 0; i < count; i++)
		if (strcasestr(fdt_stringlist_get(tree, node, property, i, NULL), text))
			return true;
	return false;
}

u32 tree_cell_count(const void *tree, int node, const char *property)
{
	int size;

	return fdt_getprop(tree, node, property, &size) ? size / sizeof(fdt32_t) : 0;
}

u32 tree_cell(const void *tree, int node, const char *property, u32 index)
{
	const fdt32_t *cells = fdt_getprop(tree, node, property, NULL);

	return index < tree_cell_count(tree, node, property) ? fdt32_ld(&cells[index]) : 0;
}

int tree_follow(const void *tree, int node, const char *property, u32 index)
{
	return fdt_node_offset_by_phandle(tree, tree_cell(tree, node, property, index));
}

bool tree_is_enabled(const void *tree, int node)
{
	if (node < 0)
		return false;
	for (; node > 0; node = fdt_parent_offset(tree, node)) {
		const char *status = tree_string(tree, node, "status");

		if (tree_has(tree, node, "status") && strcmp(status, "okay") != 0 &&
		    strcmp(status, "ok") != 0)
			return false;
	}
	return true;
}

const char *tree_label_of(const void *tree, int node)
{
	const int symbols = fdt_path_offset(tree, "/__symbols__");
	const struct node_path path = tree_path(tree, node);
	const char *label;
	int property, size;

	if (symbols < 0 || !fdt_get_phandle(tree, node))
		return NULL;
	fdt_for_each_property_offset(property, tree, symbols) {
		const char *value = fdt_getprop_by_offset(tree, property, &label, &size);

		if (value && size == (int)strlen(path.text) + 1 && !memcmp(value, path.text, size))
			return label;
	}
	return NULL;
}

int tree_find_label(const void *tree, const char *label)
{
	const char *path = tree_string(tree, fdt_path_offset(tree, "/__symbols__"), label);

	return *path == '/' ? fdt_path_offset(tree, path) : NO_NODE;
}
