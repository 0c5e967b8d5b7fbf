// SPDX-License-Identifier: MIT
#include <assert.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "tools/common/file_kind.h"
#include "tools/common/text.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct file_kind *kind = file_kind_of("input", data, size);
	size_t length;
	char *text = text_decode(data, size, &length);
	/* Jansson takes only valid UTF-8. */
	json_t *string = json_stringn(text, length);

	assert(string && !text[length] && !memchr(text, '\r', length));
	assert(!kind || (kind->name && kind->advice));
	json_decref(string);
	free(text);
	return 0;
}
