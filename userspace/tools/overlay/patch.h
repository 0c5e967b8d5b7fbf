/* SPDX-License-Identifier: MIT */
/*
 * Writing an overlay for one base tree, as dtc would.
 *
 * What has a label in the base is named by it, so that the overlay survives a rebuild of that tree.
 * The rest hangs below one fragment for "/" and uses the base's own phandles. Such a fragment
 * cannot fail to apply, which matters because a failure destroys the boot loader's tree.
 */
#ifndef SALVO_OVERLAY_PATCH_H
#define SALVO_OVERLAY_PATCH_H

#include "array.h"

/* A node of the base or a new one. It stays valid as the overlay grows. */
struct place {
	/* The node in the base, or a negative number. */
	int node;
	/* For a new node, its nearest ancestor in the base, and the path from there. */
	int anchor;
	char below[96];
};

struct patch {
	const void *base;
	void *overlay;
	/* The first of libfdt's errors. After one, the functions below do nothing. */
	int error;
	u32 last_phandle;
	/* The node of the base that each fragment changes. */
	DECLARE_ARRAY(int, targets);
};

void patch_init(struct patch *patch, const void *base);
void patch_fini(struct patch *patch);

struct place place_of(int node);

/* The child of that name, whether or not it exists yet. */
struct place place_below(const struct patch *patch, struct place parent, const char *name);

void patch_set(struct patch *patch, struct place at, const char *name, const void *value,
	       size_t size);
void patch_set_string(struct patch *patch, struct place at, const char *name, const char *value);

/* For a literal with NULs between its strings. */
#define patch_set_strings(patch, at, name, list) patch_set(patch, at, name, list, sizeof(list))

/* These extend the property, which starts empty whatever the base has. */
void patch_add_cell(struct patch *patch, struct place at, const char *name, u32 value);
void patch_add_phandle(struct patch *patch, struct place at, const char *name, struct place to);

#endif
