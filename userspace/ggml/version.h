/* SPDX-License-Identifier: MIT */
/* ggml's interface for back ends is private, and changes without a change of its number. */
#ifndef GGML_SALVO_VERSION_H
#define GGML_SALVO_VERSION_H

/* Returns -1, with a message, unless the ggml that is running is the one this was built for. */
int version_check(void);

#endif
