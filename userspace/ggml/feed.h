/* SPDX-License-Identifier: MIT */
/* Running a batch of llama.cpp's through a decoder. */
#ifndef GGML_SALVO_FEED_H
#define GGML_SALVO_FEED_H

#include "cost.h"
#include "decoder.h"

enum feed_result {
	FEED_DONE,
	FEED_DECLINED,	/* for the reason in the obstacle; the graph's inputs are as they were */
	FEED_FAILED,	/* which has been printed */
};

enum feed_result feed_batch(struct decoder *decoder, const struct pattern *pattern,
			    struct cost *cost, char *obstacle);

#endif
