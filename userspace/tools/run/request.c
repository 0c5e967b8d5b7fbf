// SPDX-License-Identifier: MIT
#include <string.h>

#include "request.h"
#include "tools/common/device.h"
#include "tools/common/options.h"
#include "tools/formats/npy.h"

#define MAX_SEEDED_TOKENS 131072

static const char usage[] =
	"usage: salvo run [OPTION]...\n"
	"Run part of a layer, or a whole model, on the NPU, and compare it with float64.\n"
	"\n"
	"  --part PART       attention-front (default): RMSNorm -> MatMul -> RoPE as one job;\n"
	"                    feed-forward: the layer's other half; model: ids to logits\n"
	"  --model DIR       a Hugging Face folder of a Llama, Mistral, Qwen or Phi-3 model\n"
	"  --ignore NAME     a setting or tensor of it that changes nothing; may be repeated\n"
	"  --shape NAME      without --model, seeded weights in the shapes of\n"
	"                    " SHAPE_NAMES "\n"
	"  --tokens N        without --input or --ids, that many seeded tokens (default 16)\n"
	"  --seed N          for what is seeded (default 0)\n"
	"  --output DIR      write q.npy, k.npy and v.npy; or y.npy; or logits.npy\n"
	"  --dispatch MODE   auto (default), linked, stepped or inline\n"
	"  --core N          use this core; may be repeated (default: any)\n"
	"  --spread          divide each job among the cores\n"
	"  --repeat N        run N times, and require the same bytes each time\n"
	"  --check-tokens N  compare only N tokens with float64 (default: all)\n"
	"\n"
	"For half a layer:\n"
	"  --layer N         the model's layer (default 0)\n"
	"  --input X.npy     hidden states, [tokens, hidden]\n"
	"  --attention A.npy for feed-forward, the heads' output, [tokens, heads * head_dim]\n"
	"  --position P      the first token's position (default 0)\n"
	"\n"
	"For the model:\n"
	"  --ids IDS.npy     token ids\n"
	"  --prefill N       the first N are the prompt, and the rest go singly (default: all)\n"
	"  --generate N      go on greedily for N tokens, and write the whole sequence to ids.npy\n"
	"  --weights TYPE    fp16 (default) or int8\n";

enum {
	MODEL, LAYER, SHAPE, INPUT, TOKENS, SEED, POSITION, OUTPUT, PART, ATTENTION, DISPATCH, CORE,
	SPREAD, REPEAT, CHECK_TOKENS, IGNORE, IDS, PREFILL, GENERATE, WEIGHTS,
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
	{ "ids", required_argument, NULL, IDS },
	{ "prefill", required_argument, NULL, PREFILL },
	{ "generate", required_argument, NULL, GENERATE },
	{ "weights", required_argument, NULL, WEIGHTS },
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
	else if (!strcmp(value, "model"))
		request->part = PART_MODEL;
	else
		return usage_error("", "--part takes %s, not '%s'",
				   "attention-front, feed-forward or model", value);
	return STATUS_OK;
}

static int take_weights(struct request *request, const char *value)
{
	request->weights = strcmp(value, "int8") ? SALVO_F16 : SALVO_I8;
	if (request->weights == SALVO_F16 && strcmp(value, "fp16") != 0)
		return usage_error("", "--weights takes fp16 or int8, not '%s'", value);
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
	case IDS:
		return take_path(option, value, &request->ids);
	case PREFILL:
		return option_number(option, value, 1, NPY_MAX_IDS, &request->prefill);
	case GENERATE:
		return option_number(option, value, 0, NPY_MAX_IDS, &request->generate);
	case WEIGHTS:
		return take_weights(request, value);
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
	if (request->ids && given & BIT(TOKENS))
		return "--tokens and --ids exclude each other";
	if (!feed_forward && request->inputs[1])
		return "--attention needs --part feed-forward";
	if (feed_forward && !request->inputs[0] != !request->inputs[1])
		return "--part feed-forward takes --input and --attention together";
	return NULL;
}

static int check_options(const struct request *request)
{
	const bool whole = request->part == PART_MODEL;
	const u32 foreign = whole ? BIT(LAYER) | BIT(INPUT) | BIT(ATTENTION) | BIT(POSITION) :
				    BIT(IDS) | BIT(PREFILL) | BIT(GENERATE) | BIT(WEIGHTS);
	const char *conflict = find_conflict(request);

	for (const struct option *option = options; option->name; option++)
		if (request->given & foreign & BIT(option->val))
			return usage_error("", "--%s %s --part model", option->name,
					   whole ? "does not go with" : "needs");
	return conflict ? usage_error("", "%s", conflict) : OPTIONS_PARSED;
}

int request_parse(struct request *request, int argc, char **argv)
{
	static const struct option_parser parser = { usage, options, take };
	int status;

	*request = (struct request){
		.shape = DEFAULT_SHAPE,
		.tokens = 16,
		.placement.size = sizeof(request->placement),
		.weights = SALVO_F16,
		.repeat = 1,
		.check_tokens = UINT32_MAX,
	};
	status = parse_options(&parser, request, argc, argv);
	return status == OPTIONS_PARSED ? check_options(request) : status;
}
