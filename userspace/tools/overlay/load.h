/* SPDX-License-Identifier: MIT */
/* Getting a device tree whose structure is sound. Free it with free(). */
#ifndef SALVO_OVERLAY_LOAD_H
#define SALVO_OVERLAY_LOAD_H

/* Both print the cause and return NULL if they fail. The second needs no root. */
void *load_tree_file(const char *path);
void *load_running_tree(void);

#endif
