/* SPDX-License-Identifier: MIT */
/* JSON documents whose top level is an object. Each function prints the cause of a NULL. */
#ifndef SALVO_JSON_FILE_H
#define SALVO_JSON_FILE_H

#include <jansson.h>

json_t *json_file_read(const char *path);

/* The same from memory; @path only names it in messages. */
json_t *json_file_parse(const char *path, const char *data, size_t size);

#endif
