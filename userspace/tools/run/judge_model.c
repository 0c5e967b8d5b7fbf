// SPDX-License-Identifier: MIT
#include "judge_model.h"
#include "reference_model.h"
#include "report.h"
#include "tools/common/device.h"
#include "whole.h"

struct bound {
	double mean_divergence;
	double error;
};

/* For the NPU's arithmetic, and for that together with the rounding of the weights to int8. */
static const struct bound arithmetic = { 0.002, 0.05 };
static const struct bound rounding = { 0.05, 0.25 };

struct source {
	struct model *model;
	/* Not NULL to take the matrices from it. */
	struct salvo_decoder *decoder;
};

static int find(void *context, enum tensor_id id, u32 layer, struct model_tensor *tensor)
{
	const struct source *source = context;

	if (source->decoder)
		return whole_find(source->decoder, source->model, id, layer, tensor);
	return model_find(source->model, id, layer, tensor);
}

static int compare(struct source source, const struct tokens *tokens, u32 rows, struct bound bound)
{
	const struct reference_weights weights = { &source.model->config, find, &source };
	struct divergence found;

	if (reference_model_compare(&weights, tokens, rows, &found))
		return STATUS_FAILED;
	print_field(source.decoder ? "as int8" : "logits",
		    "KL %.2e, error %.2e; worst KL %.2e; the same choice in %u of %u",
		    found.sum / rows, found.error, found.worst, found.same_choice, rows);
	print_field("bound", "KL %.2e, error %.2e", bound.mean_divergence, bound.error);
	if (found.sum / rows <= bound.mean_divergence && found.error <= bound.error)
		return STATUS_OK;
	return fail("the logits are past the bound, furthest after token %u",
		    tokens->prompt - 1 + found.worst_row);
}

int judge_model(struct model *model, struct salvo_decoder *quantized, const struct tokens *tokens,
		u32 most)
{
	const u32 all = tokens_logit_rows(tokens), rows = min(most, all);

	if (!rows) {
		print_field("result", "not compared");
		return STATUS_OK;
	}
	if (compare((struct source){ model, quantized }, tokens, rows, arithmetic) ||
	    (quantized && compare((struct source){ model, NULL }, tokens, rows, rounding)))
		return STATUS_FAILED;
	print_field("result", "ok: %u of %u token%s compared with float64", rows, all, plural(all));
	return STATUS_OK;
}
