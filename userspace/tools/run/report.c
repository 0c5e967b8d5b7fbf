// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "report.h"
#include "tools/common/device.h"

int start_report(struct salvo_device *device, const struct request *request)
{
	print_device(device);
	if (salvo_device_set_dispatch(device, request->dispatch))
		return fail_in_library();
	return print_dispatch(device);
}

void print_source(const struct request *request)
{
	if (!request->model)
		print_field("model", "seeded weights in the shapes of %s", request->shape);
	else if (request->part == PART_MODEL)
		print_field("model", "%s", request->model);
	else
		print_field("model", "%s, layer %u", request->model, request->layer);
}

void print_shape(const struct model_config *config, enum model_part part)
{
	printf("%-10s%s: hidden %u", "shape", config->family, config->hidden);
	if (part != PART_ATTENTION_FRONT)
		printf(", intermediate %u", config->intermediate);
	if (part != PART_FEED_FORWARD) {
		printf(", %u query and %u key heads of %u%s%s", config->heads, config->kv_heads,
		       config->head_dim, config->head_norm ? ", head norms" : "",
		       config->qkv_bias ? ", bias" : "");
		if (config->rope.unturned)
			printf(", %u turned", config->head_dim - config->rope.unturned);
		if (config->rope.type != ROPE_DEFAULT)
			printf(", %s scaling", rope_type_name(config->rope.type));
	}
	if (part == PART_MODEL && config->window)
		printf(", window %u", config->window);
	putchar('\n');
}

void print_estimate(double microseconds, u32 tokens)
{
	print_field("estimate", "%.3f ms, %.1f tokens/s: from others' boards, not measured here",
		    microseconds / 1e3, tokens * 1e6 / microseconds);
}
