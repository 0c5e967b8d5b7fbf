/* SPDX-License-Identifier: MIT */
/* From a fuzzer's bytes to a file of rocket's and one SUBMIT, most of which is correct. */
#ifndef SALVO_FUZZ_ROCKET_CLIENT_H
#define SALVO_FUZZ_ROCKET_CLIENT_H

#include "../validator/recipe.h"
#include "rocket/tests/fake_file.h"

/* One for each slot of a recipe, and one of commands. */
#define CLIENT_BUFFERS	(SAMPLE_SLOTS + 1)
/* An edited word can close a further task. */
#define CLIENT_TASKS	(RECIPE_TASKS + 4)

struct client_job {
	struct rocket_job job;
	/* What a longer structure adds. */
	u64 tail;
	struct rocket_task *tasks;
	/* With room for a wrong handle. */
	u32 inputs[CLIENT_BUFFERS + 1], outputs[CLIENT_BUFFERS + 1];
};

/* It points into itself. */
struct client {
	struct fake_file file;
	struct fake_buffer buffers[CLIENT_BUFFERS];
	/* Of its exact size, so that ASan sees a read past it. */
	u64 *commands;
	struct rocket_task tasks[CLIENT_TASKS];
	struct client_job jobs[CLIENT_TASKS];
	struct rocket_submit submit;
	enum drm_salvo_dispatch dispatch;
	u32 repairs;
};

void client_from_bytes(struct client *client, const u8 *data, size_t size);
/* Mend the word that @refusal names, by as little as it asks. Returns false if it will not. */
bool client_give_way(struct client *client, const struct drm_salvo_refusal *refusal);
void client_free(struct client *client);

#endif
