/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_DECODER_GRAPH_H
#define SALVO_LIB_DECODER_GRAPH_H

#include "decoder.h"

int decoder_build(struct runner *runner, const struct shape *shape, struct graph *graph,
		  struct ports *ports);

#endif
