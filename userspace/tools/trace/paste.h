/* SPDX-License-Identifier: MIT */
/* Undoing what terminals, loggers, browsers and Markdown add to a line of text. */
#ifndef SALVO_TRACE_PASTE_H
#define SALVO_TRACE_PASTE_H

#include "kernel_shim.h"

/* Whether a reader would take the character for a space, or not see it at all. */
bool is_wide_blank(u32 code);

/* In place: control sequences and escapes go, and so do the blanks at the ends. Returns @line. */
char *clean_line(char *line);

#endif
