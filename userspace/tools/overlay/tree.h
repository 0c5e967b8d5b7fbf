/* SPDX-License-Identifier: MIT */
/*
 * Reading a flattened device tree. A node is libfdt's offset, and a negative one is a node that
 * does not exist, which has no properties.
 */
#ifndef SALVO_OVERLAY_TREE_H
#define SALVO_OVERLAY_TREE_H

#include <libfdt.h>

#include "kernel_shim.h"

#define for_each_node(node, tree) \
	for (int node = 0; node >= 0; node = fdt_next_node(tree, node, NULL))

#define NO_NODE (-FDT_ERR_NOTFOUND)

/* A node's path, or its name if the path is too long. */
struct node_path {
	char text[256];
};

struct node_path tree_path(const void *tree, int node);

bool tree_has(const void *tree, int node, const char *property);

/* The first string of a property, or "". */
const char *tree_string(const void *tree, int node, const char *property);

/* Whether any string of a property contains @text, in either case. */
bool tree_mentions(const void *tree, int node, const char *property, const char *text);

u32 tree_cell_count(const void *tree, int node, const char *property);

/* Zero past the property's end. */
u32 tree_cell(const void *tree, int node, const char *property, u32 index);

/* The node to which a cell of a property refers. */
int tree_follow(const void *tree, int node, const char *property, u32 index);

/* Its status, and that of every node above it, allows a driver to bind. */
bool tree_is_enabled(const void *tree, int node);

/* By /__symbols__, which few shipped trees have. The first returns NULL without a label. */
const char *tree_label_of(const void *tree, int node);
int tree_find_label(const void *tree, const char *label);

#endif
