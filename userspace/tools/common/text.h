/* SPDX-License-Identifier: MIT */
/* What the readers of text files share. */
#ifndef SALVO_TEXT_H
#define SALVO_TEXT_H

/* Editors on Windows put it at the start of a file. */
#define UTF8_BOM	"\xef\xbb\xbf"

#endif
