// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "npy_header.h"
#include "npy_write.h"
#include "tools/common/alloc.h"
#include "tools/common/output.h"

/* Version 1.0 and 118 bytes of text, which keeps the array aligned. */
#define PREAMBLE	NPY_MAGIC "\x01\x00\x76\x00"
#define HEADER_SIZE	128

static struct output_file describe(const char *folder, const struct npy_output *output,
				   char *header)
{
	size_t used = sizeof(PREAMBLE) - 1, bytes = output->size, axes = 0;

	memcpy(header, PREAMBLE, used);
	used += sprintf(header + used, "{'descr': '<%c%u', 'fortran_order': False, 'shape': (",
			output->kind, output->size);
	for (; axes < ARRAY_SIZE(output->shape) && output->shape[axes]; axes++) {
		used += sprintf(header + used, "%s%u", axes ? ", " : "", output->shape[axes]);
		bytes *= output->shape[axes];
	}
	used += sprintf(header + used, "%s), }", axes == 1 ? "," : "");
	memset(header + used, ' ', HEADER_SIZE - used);
	header[HEADER_SIZE - 1] = '\n';
	return (struct output_file){
		xasprintf("%s/%s.npy", folder, output->name), header, HEADER_SIZE, output->data,
		bytes
	};
}

int npy_write_all(const char *folder, const struct npy_output *outputs, size_t count)
{
	struct output_file *files = xcalloc(count, sizeof(*files));
	char *headers = xcalloc(count, HEADER_SIZE);
	int status;

	for (size_t i = 0; i < count; i++)
		files[i] = describe(folder, &outputs[i], headers + i * HEADER_SIZE);
	status = write_files(files, count);
	for (size_t i = 0; i < count; i++)
		free((char *)files[i].path);
	free(headers);
	free(files);
	return status;
}
