// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "json_file.h"
#include "model_files.h"
#include "model_folder.h"
#include "tools/common/alloc.h"

#define LAYERS		"layers."
#define NESTED_HEAD	"language_model.lm_head.weight"
#define COMPARED_ROWS	256

/* Tensors through which no text passes, and those that transformers computes afresh. */
static const char * const harmless[] = {
	"*vision*", "*visual.*", "*audio*", "*connector.*", "*projector.*", "*image_newline",
	"mlp1.*", "v_head.*", "*rotary_emb.*inv_freq", "*rotary_emb.cos_cached",
	"*rotary_emb.sin_cached", NULL
};

/* What in a layer belongs to one half. Anything else may change both. */
static const char * const halves[][6] = {
	[PART_ATTENTION_FRONT] = { "input_layernorm.*", "self_attn.[qkv]_*", "self_attn.qkv_*" },
	[PART_FEED_FORWARD] = { "post_attention_layernorm.*", "self_attn.o_proj.*", "mlp.*" },
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static const char *find_prefix(const struct checkpoint *checkpoint)
{
	static const char * const prefixes[] = {
		"model.", "", "model.text_model.", "text_model.", "language_model.model.",
		"model.language_model.", "model.language_model.model.", "language_model.",
	};
	const char *name;
	json_t *file;

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		json_object_foreach(checkpoint->files, name, file)
			if (starts_with(name, prefixes[i]) &&
			    starts_with(name + strlen(prefixes[i]), LAYERS))
				return prefixes[i];
	return prefixes[0];
}

static char *own_name(const struct model_files *files, enum tensor_id id, u32 layer)
{
	const char *name = tensor_name(id);

	if (id < LAYER_TENSORS)
		return xasprintf("%s" LAYERS "%u.%s", files->prefix, layer, name);
	if (id != TENSOR_HEAD)
		return xasprintf("%s%s", files->prefix, name);
	if (checkpoint_has(&files->checkpoint, NESTED_HEAD))
		name = NESTED_HEAD;
	return xasprintf("%s", name);
}

static bool is_stored(const struct model_files *files, enum tensor_id id)
{
	char *name = own_name(files, id, 0);
	bool stored = checkpoint_has(&files->checkpoint, name);

	free(name);
	return stored;
}

static int find_fused(struct model_files *files, enum tensor_id id, u32 layer,
		      struct stored_matrix *stored)
{
	const bool attention = id <= TENSOR_V;
	char *name = xasprintf("%s" LAYERS "%u.%s.weight", files->prefix, layer,
			       attention ? "self_attn.qkv_proj" : "mlp.gate_up_proj");
	const struct tensor_shape shape = tensor_shape(&files->config, id);
	u32 before = 0, rows = 0;
	int status;

	for (enum tensor_id part = attention ? TENSOR_Q : TENSOR_GATE;
	     part <= (attention ? TENSOR_V : TENSOR_UP); part++) {
		if (part == id)
			before = rows;
		rows += tensor_shape(&files->config, part).rows;
	}
	status = checkpoint_find(&files->checkpoint, name, rows, shape.columns, stored);
	free(name);
	if (status)
		return status;
	stored->offset += (u64)before * shape.columns * element_size(stored->type);
	stored->rows = shape.rows;
	return STATUS_OK;
}

int model_files_find(struct model_files *files, enum tensor_id id, u32 layer,
		     struct stored_matrix *stored)
{
	const struct tensor_shape shape = tensor_shape(&files->config, id);
	char *name;
	int status;

	if (files->config.fused &&
	    ((id >= TENSOR_Q && id <= TENSOR_V) || id == TENSOR_GATE || id == TENSOR_UP))
		return find_fused(files, id, layer, stored);
	if (files->config.tied && id >= TENSOR_HEAD && !is_stored(files, id))
		id = is_stored(files, TENSOR_HEAD) ? TENSOR_HEAD : TENSOR_EMBEDDING;
	else if (id == TENSOR_HEAD && !is_stored(files, id))
		return fail("%s: no tensor named %s, and tie_word_embeddings is not set",
			    files->checkpoint.path, tensor_name(id));
	name = own_name(files, id, layer);
	status = checkpoint_find(&files->checkpoint, name, shape.rows, shape.columns, stored);
	free(name);
	return status;
}

static bool may_matter(const char *name, const struct model_use *use)
{
	const char *number = strstr(name, LAYERS);
	char *rest;

	if (matches_any(name, harmless) || matches_any(name, use->ignored))
		return false;
	if (use->part == PART_MODEL)
		return true;
	if (!number || strtoul(number + strlen(LAYERS), &rest, 10) != use->layer || *rest != '.')
		return false;
	return !matches_any(rest + 1, halves[use->part == PART_ATTENTION_FRONT ?
					     PART_FEED_FORWARD : PART_ATTENTION_FRONT]);
}

static int refuse_unused(const struct model_files *files, const struct model_use *use)
{
	const char *name;
	json_t *file;

	json_object_foreach(files->checkpoint.files, name, file)
		if (!json_object_get(files->checkpoint.found, name) && may_matter(name, use))
			return fail("%s: the weights have %s, and config.json has no use for it%s",
				    files->folder, name,
				    "\nIf you know that it changes nothing, pass --ignore NAME.");
	return STATUS_OK;
}

/* Quantized weights stand under other names, which say more than that the plain one is missing. */
static int refuse_quantized(const struct model_files *files, const struct model_use *use)
{
	static const char * const signs[] = {
		"*.qweight", "*.weight_packed", "*.weight_scale*", "*.scales", "*.absmax", "*.SCB",
		"*.W_q", NULL
	};
	const char *name;
	json_t *file;

	json_object_foreach(files->checkpoint.files, name, file)
		if (matches_any(name, signs) && may_matter(name, use))
			return fail("%s: %s belongs to quantized weights; use the original model",
				    files->folder, name);
	return STATUS_OK;
}

static int find_all(struct model_files *files, const struct model_use *use)
{
	const u32 last = use->part == PART_MODEL ? files->config.layers - 1 : use->layer;
	struct stored_matrix stored;

	for (u32 layer = use->layer; layer <= last; layer++)
		for (enum tensor_id id = 0; id < (layer ? LAYER_TENSORS : TENSOR_COUNT); id++)
			if ((use->part == PART_MODEL || use->part == tensor_part(id)) &&
			    tensor_shape(&files->config, id).columns &&
			    model_files_find(files, id, layer, &stored))
				return STATUS_FAILED;
	return STATUS_OK;
}

/* transformers 5 then keeps both, as salvo does, but earlier versions drop the head. */
static int mention_broken_tie(struct model_files *files)
{
	struct stored_matrix head = { 0 }, embedding = { 0 };
	int status = model_files_find(files, TENSOR_HEAD, 0, &head) ?:
		     model_files_find(files, TENSOR_EMBEDDING, 0, &embedding);
	bool same = true;

	for (u32 first = 0; !status && same && first < head.rows; first += COMPARED_ROWS) {
		const u32 count = min_t(u32, head.rows - first, COMPARED_ROWS);
		struct matrix a = { 0 }, b = { 0 };

		status = stored_matrix_read(&head, first, count, &a) ?:
			 stored_matrix_read(&embedding, first, count, &b);
		same = status || (a.type == b.type && matrix_equal(&a, &b));
		matrix_free(&a);
		matrix_free(&b);
	}
	if (!same) {
		print_warning("%s: %s differs from %s, so tie_word_embeddings does not count",
			      files->folder, tensor_name(TENSOR_HEAD),
			      tensor_name(TENSOR_EMBEDDING));
		files->config.tied = false;
	}
	return status;
}

static int open_weights(struct model_files *files, const char *name, const struct model_use *use)
{
	if (checkpoint_open(&files->checkpoint, files->folder, name))
		return STATUS_FAILED;
	files->prefix = find_prefix(&files->checkpoint);
	if (refuse_quantized(files, use) || find_all(files, use) || refuse_unused(files, use))
		return STATUS_FAILED;
	if (use->part == PART_MODEL && files->config.tied && is_stored(files, TENSOR_HEAD) &&
	    is_stored(files, TENSOR_EMBEDDING))
		return mention_broken_tie(files);
	return STATUS_OK;
}

int model_files_open(struct model_files *files, const char *path, const struct model_use *use)
{
	char *config_path;
	const char *name;
	json_t *root;
	int status;

	*files = (struct model_files){ .folder = model_folder_find(path) };
	if (!files->folder)
		return STATUS_FAILED;
	config_path = xasprintf("%s/" CONFIG_FILE, files->folder);
	root = json_file_read(config_path);
	status = root ? model_config_parse(config_path, root, use, &files->config) : STATUS_FAILED;
	name = json_string_value(json_object_get(root, "transformers_weights"));
	status = status ?: open_weights(files, name, use);
	json_decref(root);
	free(config_path);
	return status;
}

void model_files_close(struct model_files *files)
{
	checkpoint_close(&files->checkpoint);
	free(files->folder);
}
