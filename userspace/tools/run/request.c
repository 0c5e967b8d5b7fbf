// SPDX-License-Identifier: MIT
#include <string.h>

#include "request.h"
#include "tools/common/device.h"
#include "tools/common/options.h"

#define MAX_SEEDED_TOKENS 131072

static const char usage[] =
	"usage: salvo run [OPTION]...\n"
	"Run RMSNorm -> MatMul -> RoPE on the NPU as one job, and compare it with float64.\n"
	"\n"
	"  --model DIR       a Hugging Face folder of a Llama, Mistral, Qwen or Phi-3 model\n"
	"  --layer N         its layer (default 0)\n"
	"  --ignore NAME     a setting or tensor of it that changes nothing; may be repeated\n"
	"  --shape NAME      without --model, seeded weights in the shapes of\n"
	"                    " SHAPE_NAMES "\n"
	"  --input X.npy     hidden states, [tokens, hidden]\n"
	"  --tokens N        without --input, that many seeded tokens (default 16)\n"
	"  --seed N          for what is seeded (default 0)\n"
	"  --position P      the first token's position (default 0)\n"
	"  --output DIR      write q.npy, k.npy and v.npy, [tokens, heads, head_dim]\n"
	"  --part PART       attention-front (default), or feed-forward, which writes y.npy\n"
	"  --attention A.npy for feed-forward, the heads' output, [tokens, heads * head_dim]\n"
	"  --dispatch MODE   auto (default), linked, stepped or inline\n"
	"  --core N          use this core; may be repeated (default: any)\n"
	"  --spread          divide the work among the cores, as one job on each\n"
	"  --repeat N        run N times, and require the same bytes each time\n"
	"  --check-tokens N  compare only N tokens with float64 (default: all)\n";

enum {
	MODEL, LAYER, SHAPE, INPUT, TOKENS, SEED, POSITION, OUTPUT, PART, ATTENTION, DISPATCH, CORE,
	SPREAD, REPEAT, CHECK_TOKENS, IGNORE,
};

static const struct option options[] = {
	{ "model", required_argument, NULL, MODEL },
	{ "layer", required_argument, NULL, LAYER },
	{ "shape", required_argument, NULL, SHAPE },
	{ "input", required_argument, NULL, INPUT },
	{ "tokens", required_argument, NULL, TOKENS },
	{ "seed", required_argument, NULL, SEED },
	{ "position", required_argument, NULL, POSITION },
	{ "output", required_argument, NULL, OUTPUT },
	{ "part", required_argument, NULL, PART },
	{ "attention", required_argument, NULL, ATTENTION },
	{ "dispatch", required_argument, NULL, DISPATCH },
	{ "core", required_argument, NULL, CORE },
	{ "spread", no_argument, NULL, SPREAD },
	{ "repeat", required_argument, NULL, REPEAT },
	{ "check-tokens", required_argument, NULL, CHECK_TOKENS },
	{ "ignore", required_argument, NULL, IGNORE },
	{ 0 }
};

static int take_path(const struct option *option, const char *value, const char **path)
{
	*path = value;
	return *value ? STATUS_OK : usage_error("", "--%s takes a path, not ''", option->name);
}

static int take_part(struct request *request, const char *value)
{
	if (!strcmp(value, "attention-front"))
		request->part = PART_ATTENTION_FRONT;
	else if (!strcmp(value, "feed-forward"))
		request->part = PART_FEED_FORWARD;
	else
		return usage_error("", "--part takes attention-front or feed-forward, not '%s'",
				   value);
	return STATUS_OK;
}

static int take_core(struct request *request, const struct option *option, const char *value)
{
	u32 core = 0;
	int status = option_number(option, value, 0, SALVO_MAX_CORES - 1, &core);

	request->placement.core_mask |= BIT(core);
	return status;
}

static int take_ignored(struct request *request, const char *value)
{
	for (size_t i = 0; i < MAX_IGNORED; i++) {
		if (!request->ignored[i]) {
			request->ignored[i] = value;
			return STATUS_OK;
		}
	}
	return usage_error("", "--ignore can be given %d times; use * in a name", MAX_IGNORED);
}

static int take(void *context, const struct option *option, const char *value)
{
	struct request *request = context;

	request->given |= BIT(option->val);
	switch (option->val) {
	case MODEL:
		return take_path(option, value, &request->model);
	case LAYER:
		return option_number(option, value, 0, UINT32_MAX, &request->layer);
	case IGNORE:
		return take_ignored(request, value);
	case SHAPE:
		request->shape = value;
		if (!layer_shape(value))
			return usage_error("", "--shape '%s' is none of " SHAPE_NAMES, value);
		return STATUS_OK;
	case INPUT:
		return take_path(option, value, &request->inputs[0]);
	case ATTENTION:
		return take_path(option, value, &request->inputs[1]);
	case TOKENS:
		return option_number(option, value, 1, MAX_SEEDED_TOKENS, &request->tokens);
	case SEED:
		return option_number(option, value, 0, UINT32_MAX, &request->seed);
	case POSITION:
		return option_number(option, value, 0, SALVO_POSITION_LIMIT - 1,
				     &request->position);
	case OUTPUT:
		return take_path(option, value, &request->output);
	case PART:
		return take_part(request, value);
	case DISPATCH:
		return option_dispatch(value, &request->dispatch);
	case CORE:
		return take_core(request, option, value);
	case SPREAD:
		request->placement.flags |= SALVO_CHAIN_SPREAD;
		return STATUS_OK;
	case REPEAT:
		return option_number(option, value, 1, UINT32_MAX, &request->repeat);
	default:
		return option_number(option, value, 0, UINT32_MAX, &request->check_tokens);
	}
}

/* Options that contradict each other, or lack the one that they depend on. */
static const char *find_conflict(const struct request *request)
{
	const bool feed_forward = request->part == PART_FEED_FORWARD;
	const u32 given = request->given;

	if (request->model && given & BIT(SHAPE))
		return "--shape and --model exclude each other";
	if (!request->model && given & BIT(LAYER))
		return "--layer needs --model";
	if (!request->model && given & BIT(IGNORE))
		return "--ignore needs --model";
	if (request->inputs[0] && given & BIT(TOKENS))
		return "--tokens and --input exclude each other";
	if (!feed_forward && request->inputs[1])
		return "--attention needs --part feed-forward";
	if (feed_forward && !request->inputs[0] != !request->inputs[1])
		return "--part feed-forward takes --input and --attention together";
	return NULL;
}

int request_parse(struct request *request, int argc, char **argv)
{
	static const struct option_parser parser = { usage, options, take };
	const char *conflict;
	int status;

	*request = (struct request){
		.shape = DEFAULT_SHAPE,
		.tokens = 16,
		.placement.size = sizeof(request->placement),
		.repeat = 1,
		.check_tokens = UINT32_MAX,
	};
	status = parse_options(&parser, request, argc, argv);
	conflict = status == OPTIONS_PARSED ? find_conflict(request) : NULL;
	return conflict ? usage_error("", "%s", conflict) : status;
}
