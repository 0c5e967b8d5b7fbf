// SPDX-License-Identifier: MIT
#include <assert.h>

#include "fuzz.h"
#include "tools/formats/json_file.h"
#include "tools/formats/model_config.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	json_t *root = json_file_parse("input", (const char *)data, size);
	struct model_config config;

	if (root && !model_config_parse("input", root, &config)) {
		assert(config.hidden && config.heads && config.kv_heads && config.head_dim);
		assert((u64)max(config.heads, config.kv_heads) * config.head_dim <= UINT32_MAX);
		assert(config.eps > 0 && config.rope.theta > 0);
		assert(!config.rope.factor ||
		       config.rope.high_freq_factor > config.rope.low_freq_factor);
	}
	json_decref(root);
	return 0;
}
