/* SPDX-License-Identifier: MIT */
/* The command line of salvo run. */
#ifndef SALVO_REQUEST_H
#define SALVO_REQUEST_H

#include "pass.h"

#define MAX_IGNORED 64

struct request {
	const char *model;
	u32 layer;
	/* A NULL ends it. */
	const char *ignored[MAX_IGNORED + 1];
	const char *shape;
	enum model_part part;
	const char *inputs[PASS_MAX_INPUTS];
	const char *ids;
	u32 tokens;
	/* Zero for all the ids. */
	u32 prefill;
	u32 generate;
	enum salvo_type weights;
	u32 position;
	u32 seed;
	const char *output;
	enum salvo_dispatch dispatch;
	struct salvo_chain_options placement;
	u32 repeat;
	u32 check_tokens;
	/* One bit for each option that was given. */
	u32 given;
};

/* Returns as parse_options() does. */
int request_parse(struct request *request, int argc, char **argv);

#endif
