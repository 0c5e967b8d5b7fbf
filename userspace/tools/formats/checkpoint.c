// SPDX-License-Identifier: MIT
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "checkpoint.h"
#include "json_file.h"
#include "model_folder.h"
#include "tools/common/alloc.h"
#include "tools/common/file_kind.h"

#define SINGLE_FILE	"model.safetensors"
#define INDEX_FILE	SINGLE_FILE ".index.json"

struct shard {
	struct shard *next;
	char *name;
	struct safetensors tensors;
};

/* transformers loads all that a shard holds, whatever the index says. */
static int list_tensors(struct checkpoint *checkpoint, const struct shard *shard)
{
	const char *name;
	json_t *entry;

	json_object_foreach(shard->tensors.header, name, entry) {
		const char *listed = json_string_value(json_object_get(checkpoint->files, name));

		if (listed && strcmp(listed, shard->name) != 0)
			return fail("%s holds %s, which %s places in %s", shard->tensors.path, name,
				    checkpoint->path, listed);
		if (!listed &&
		    json_object_set_new(checkpoint->files, name, json_string_nocheck(shard->name)))
			return fail("out of memory");
	}
	return STATUS_OK;
}

static const struct safetensors *open_shard(struct checkpoint *checkpoint, const char *name)
{
	struct shard *shard;
	FILE *file;
	char *path;
	int status;

	for (shard = checkpoint->shards; shard; shard = shard->next)
		if (!strcmp(shard->name, name))
			return &shard->tensors;

	shard = xcalloc(1, sizeof(*shard));
	*shard = (struct shard){ .next = checkpoint->shards, .name = xasprintf("%s", name) };
	checkpoint->shards = shard;
	path = xasprintf("%s/%s", checkpoint->folder, name);
	file = fopen(path, "re");
	status = file ? safetensors_open(&shard->tensors, path, file) : fail_to_read(path);
	free(path);
	return status || list_tensors(checkpoint, shard) ? NULL : &shard->tensors;
}

static json_t *read_index(const char *path)
{
	json_t *index = json_file_read(path);
	json_t *files = json_object_get(index, "weight_map");

	if (index && !json_is_object(files))
		fail("%s: no weight_map", path);
	files = json_is_object(files) ? json_incref(files) : NULL;
	json_decref(index);
	return files;
}

static bool is_listed(const void *files, const char *file)
{
	const char *name;
	json_t *value;

	json_object_foreach((json_t *)files, name, value)
		if (json_is_string(value) && !strcmp(json_string_value(value), file))
			return true;
	return false;
}

static bool is_single(__maybe_unused const void *context, const char *file)
{
	return !strcmp(file, SINGLE_FILE);
}

static bool is_no_shard(const void *files, const char *file)
{
	return is_single(NULL, file) || !is_listed(files, file);
}

/* save_pretrained() leaves the files of the other layout behind, and nothing says which is new. */
static int refuse_two_sets(const char *folder)
{
	static const char * const patterns[] = { "*.safetensors", NULL };
	char *shard = folder_match(folder, patterns, is_single, NULL);
	char *path = xasprintf("%s/" INDEX_FILE, folder);
	json_t *files = shard ? read_index(path) : NULL;
	int status = shard && !files ? STATUS_FAILED : STATUS_OK;

	free(shard);
	shard = folder_match(folder, patterns, is_no_shard, files);
	if (shard)
		status = fail("%s has two sets of weights: %s, and %s with %s; remove the old one",
			      folder, SINGLE_FILE, INDEX_FILE, shard);
	json_decref(files);
	free(shard);
	free(path);
	return status;
}

/* The hub often has the same weights in two formats, so this is no reason to refuse. */
static void mention_other_weights(const struct checkpoint *checkpoint)
{
	static const char * const patterns[] = { "*.safetensors", "pytorch_model*.bin", NULL };
	char *other = folder_match(checkpoint->folder, patterns, is_listed, checkpoint->files);

	if (other)
		print_warning("the weights are those of %s, and not of %s beside it",
			      checkpoint->path, other);
	free(other);
}

int checkpoint_open(struct checkpoint *checkpoint, const char *folder, const char *name)
{
	const bool single = folder_has(folder, SINGLE_FILE), index = folder_has(folder, INDEX_FILE);

	*checkpoint = (struct checkpoint){ .folder = folder, .found = json_object() };
	if (!name && !single && !index)
		return fail_for_lack_of(folder, SINGLE_FILE " or " INDEX_FILE);
	if (!name && single && index && refuse_two_sets(folder))
		return STATUS_FAILED;

	name = name ?: single ? SINGLE_FILE : INDEX_FILE;
	checkpoint->path = xasprintf("%s/%s", folder, name);
	checkpoint->indexed = !fnmatch("*.json", name, 0);
	checkpoint->files = checkpoint->indexed ? read_index(checkpoint->path) : json_object();
	if (!checkpoint->files || (!checkpoint->indexed && !open_shard(checkpoint, name)))
		return STATUS_FAILED;
	mention_other_weights(checkpoint);
	return STATUS_OK;
}

void checkpoint_close(struct checkpoint *checkpoint)
{
	while (checkpoint->shards) {
		struct shard *shard = checkpoint->shards;

		checkpoint->shards = shard->next;
		safetensors_close(&shard->tensors);
		free(shard->name);
		free(shard);
	}
	json_decref(checkpoint->files);
	json_decref(checkpoint->found);
	free(checkpoint->path);
}

bool checkpoint_has(const struct checkpoint *checkpoint, const char *name)
{
	return json_object_get(checkpoint->files, name);
}

int checkpoint_find(struct checkpoint *checkpoint, const char *name, u32 rows, u32 columns,
		    struct stored_matrix *stored)
{
	const char *file = json_string_value(json_object_get(checkpoint->files, name));
	const struct safetensors *tensors;

	if (!file)
		return fail("%s: %s %s", checkpoint->path,
			    checkpoint->indexed ? "no file is named for" : "no tensor named", name);
	json_object_set_new(checkpoint->found, name, json_true());
	tensors = open_shard(checkpoint, file);
	return tensors ? safetensors_find(tensors, name, rows, columns, stored) : STATUS_FAILED;
}
