// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "alloc.h"
#include "file_kind.h"
#include "files.h"
#include "output.h"

static int read_stream(FILE *file, size_t limit, char **data, size_t *size)
{
	size_t capacity = 4096;
	struct stat info;

	if (!fstat(fileno(file), &info) && S_ISREG(info.st_mode)) {
		if ((u64)info.st_size > limit)
			return -EFBIG;
		capacity += info.st_size;
	}
	for (;; capacity *= 2) {
		*data = xrealloc(*data, capacity + 1);
		*size += fread(*data + *size, 1, capacity - *size, file);
		(*data)[*size] = '\0';
		if (ferror(file))
			return -errno;
		if (*size > limit)
			return -EFBIG;
		if (feof(file))
			return 0;
	}
}

int read_file(const char *path, size_t limit, char **data, size_t *size)
{
	FILE *file = fopen(path, "re");
	int error;

	*data = NULL;
	*size = 0;
	if (!file)
		return fail_to_read(path);
	error = read_stream(file, limit, data, size);
	fclose(file);
	if (!error)
		return STATUS_OK;

	free(*data);
	*data = NULL;
	if (error == -EISDIR)
		return fail("%s: a folder, not a file", path);
	if (error == -EFBIG)
		return fail("%s: larger than the limit of %zu bytes", path, limit);
	return fail("%s: %s", path, strerror(-error));
}

int write_file(const char *path, const void *head, size_t head_size, const void *body,
	       size_t body_size)
{
	return write_files(&(struct output_file){ path, head, head_size, body, body_size }, 1);
}

static bool make_directory(const char *path)
{
	struct stat info;

	if (stat(path, &info))
		return !mkdir(path, 0777) || errno == EEXIST;
	errno = ENOTDIR;
	return S_ISDIR(info.st_mode);
}

int make_directories(const char *path)
{
	char *parent = xasprintf("%s", path);
	bool made = true;
	int status;

	for (size_t i = 0; made && path[i]; i++) {
		if (i && path[i] == '/') {
			parent[i] = '\0';
			made = make_directory(parent);
			parent[i] = '/';
		}
	}
	status = made && make_directory(path) ? STATUS_OK : fail("%s: %s", path, strerror(errno));
	free(parent);
	return status;
}
