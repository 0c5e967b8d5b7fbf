// SPDX-License-Identifier: MIT
#include <assert.h>
#include <math.h>

#include "fuzz.h"
#include "tools/formats/json_file.h"
#include "tools/formats/rope_angles.h"
#include "tools/formats/tensors.h"

static void check_rope(struct rope_config *rope, u32 head_dim)
{
	const u32 turned = head_dim - rope->unturned;

	assert(turned && turned <= head_dim && head_dim <= MAX_HEAD_SIZE && !(turned % 2));
	assert(rope->theta > 0 && isfinite(rope->magnitude));
	assert(rope->type == ROPE_DEFAULT || (rope->factor > 0 && rope->original_positions));
	rope->length = 100000;
	assert(!(rope_frequency(rope, head_dim, turned / 2 - 1) < 0));
}

static void check_part(json_t *root, enum model_part part)
{
	const struct model_use use = { .part = part };
	struct model_config config;

	if (model_config_parse("input", root, &use, &config))
		return;
	assert(config.hidden && config.heads && config.kv_heads && config.head_dim);
	assert(((u64)config.heads + 2 * config.kv_heads) * config.head_dim <= UINT32_MAX);
	assert(config.eps > 0);
	if (part != PART_FEED_FORWARD)
		check_rope(&config.rope, config.head_dim);
	if (part == PART_MODEL)
		assert(config.vocabulary && config.intermediate &&
		       !(config.heads % config.kv_heads));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	json_t *root = json_file_parse("input", (const char *)data, size);

	for (enum model_part part = 0; root && part <= PART_MODEL; part++)
		check_part(root, part);
	json_decref(root);
	return 0;
}
