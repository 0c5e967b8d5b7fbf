/* SPDX-License-Identifier: MIT */
/* JSON documents whose top level is an object. Each function prints the cause of a NULL. */
#ifndef SALVO_JSON_FILE_H
#define SALVO_JSON_FILE_H

#include <jansson.h>

/*
 * Read a file as Python would: the last of two equal keys counts, and every number is a real. One
 * that is not finite becomes the string "?", which no setting that needs a number accepts.
 */
json_t *json_file_read(const char *path);

/* The same from memory; @path only names it in messages. */
json_t *json_file_parse(const char *path, const char *data, size_t size);

/* Parse what only programs write: strict JSON in UTF-8, with each key once. */
json_t *json_parse_strictly(const char *path, const char *data, size_t size);

#endif
