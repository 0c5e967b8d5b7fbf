// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "json_file.h"
#include "tools/common/files.h"
#include "tools/common/text.h"

#define MAX_FILE_SIZE	(100U << 20)

static bool starts_with(const char *data, size_t size, const char *prefix)
{
	return size >= strlen(prefix) && !memcmp(data, prefix, strlen(prefix));
}

json_t *json_file_parse(const char *path, const char *data, size_t size)
{
	size_t skip = starts_with(data, size, UTF8_BOM) ? strlen(UTF8_BOM) : 0;
	json_error_t error;
	json_t *root;

	if (starts_with(data, size, "\xff\xfe") || starts_with(data, size, "\xfe\xff") ||
	    (size >= 2 && !data[0] != !data[1])) {
		fail("%s: the text is UTF-16 or UTF-32; save it as UTF-8", path);
		return NULL;
	}
	root = json_loadb(data + skip, size - skip, JSON_REJECT_DUPLICATES, &error);
	if (json_is_object(root))
		return root;

	if (root)
		fail("%s: a JSON array where an object belongs", path);
	else if (json_error_code(&error) == json_error_premature_end_of_input)
		fail("%s: truncated: %s", path, error.text);
	else
		fail("%s: bad JSON at line %d, column %d: %s", path, error.line, error.column,
		     error.text);
	json_decref(root);
	return NULL;
}

json_t *json_file_read(const char *path)
{
	json_t *root;
	size_t size;
	char *data;

	if (read_file(path, MAX_FILE_SIZE, &data, &size))
		return NULL;
	root = json_file_parse(path, data, size);
	free(data);
	return root;
}
