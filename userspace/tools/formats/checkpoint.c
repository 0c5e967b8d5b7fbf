// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "checkpoint.h"
#include "json_file.h"
#include "tools/common/alloc.h"

#define SINGLE_FILE	"model.safetensors"
#define INDEX_FILE	SINGLE_FILE ".index.json"

static bool folder_has(const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name);
	bool found = !access(path, F_OK);

	free(path);
	return found;
}

static int use_file(struct checkpoint *checkpoint, const char *name)
{
	char *path = xasprintf("%s/%s", checkpoint->folder, name);
	struct safetensors *current = &checkpoint->current;
	int status = STATUS_OK;

	if (!current->path || strcmp(current->path, path) != 0) {
		FILE *file;

		safetensors_close(current);
		file = fopen(path, "re");
		status = file ? safetensors_open(current, path, file) :
				fail("%s: %s", path, strerror(errno));
		if (status)
			safetensors_close(current);
	}
	free(path);
	return status;
}

static int read_index(struct checkpoint *checkpoint)
{
	char *path = xasprintf("%s/" INDEX_FILE, checkpoint->folder);
	json_t *index = json_file_read(path);
	int status = index ? STATUS_OK : STATUS_FAILED;

	checkpoint->weight_map = json_incref(json_object_get(index, "weight_map"));
	if (index && !json_is_object(checkpoint->weight_map))
		status = fail("%s: no weight_map", path);
	json_decref(index);
	free(path);
	return status;
}

int checkpoint_open(struct checkpoint *checkpoint, const char *folder)
{
	*checkpoint = (struct checkpoint){ .folder = folder };
	if (folder_has(folder, SINGLE_FILE))
		return use_file(checkpoint, SINGLE_FILE);
	if (folder_has(folder, INDEX_FILE))
		return read_index(checkpoint);
	return fail("%s: no " SINGLE_FILE " or " INDEX_FILE "; other formats are not supported",
		    folder);
}

void checkpoint_close(struct checkpoint *checkpoint)
{
	safetensors_close(&checkpoint->current);
	json_decref(checkpoint->weight_map);
}

bool checkpoint_has(const struct checkpoint *checkpoint, const char *name)
{
	return json_object_get(checkpoint->weight_map ?: checkpoint->current.header, name);
}

int checkpoint_load(struct checkpoint *checkpoint, const char *name, u32 rows, u32 columns,
		    struct matrix *matrix)
{
	if (checkpoint->weight_map) {
		json_t *shard = json_object_get(checkpoint->weight_map, name);

		if (!json_is_string(shard))
			return fail("%s/" INDEX_FILE ": no file is named for %s",
				    checkpoint->folder, name);
		if (use_file(checkpoint, json_string_value(shard)))
			return STATUS_FAILED;
	}
	return safetensors_load(&checkpoint->current, name, rows, columns, matrix);
}
