// SPDX-License-Identifier: MIT
#include "chains.h"

#include <errno.h>
#include <stdlib.h>

#define BUCKETS			1021
#define FIRST_WORKSPACE		MIB

/* Below the driver's limit for a handle. Only a large mixture of experts wants more. */
#define MAX_PROGRAMS		3072

static struct chain *buckets[BUCKETS];
static unsigned int programs;
static uint64_t uses;

static void remove_chain(struct chain **link)
{
	struct chain *chain = *link;

	*link = chain->next;
	for (size_t i = 0; i < MAX_PRODUCTS && chain->matrices[i]; i++)
		chain->matrices[i]->chains--;
	programs -= salvo_chain_get_info(chain->compiled)->jobs;
	salvo_chain_destroy(chain->compiled);
	free(chain);
}

static void remove_oldest(void)
{
	struct chain **oldest = NULL;

	for (size_t i = 0; i < BUCKETS; i++)
		for (struct chain **link = &buckets[i]; *link; link = &(*link)->next)
			if (!oldest || (*link)->last_use < (*oldest)->last_use)
				oldest = link;
	if (oldest)
		remove_chain(oldest);
}

static int compile(struct chain *chain)
{
	const struct matrix *first = chain->matrices[0];
	struct salvo_chain_options options = {
		.size = sizeof(options),
		.flags = SALVO_CHAIN_SPREAD,
		.workspace = first->handle->workspace,
	};
	struct salvo_chain *compiled = salvo_chain_create(first->handle->device, chain->rows);

	chain->input = salvo_chain_input(compiled, first->integer ? SALVO_I8 : SALVO_F16,
					 first->inputs);
	for (size_t i = 0; i < MAX_PRODUCTS && chain->matrices[i]; i++) {
		struct salvo_tensor *product;

		product = salvo_chain_matmul(compiled, chain->input, chain->matrices[i]->packed);
		chain->outputs[i] = salvo_chain_output(compiled, product);
	}
	if (salvo_chain_compile(compiled, &options)) {
		int cause = errno;

		salvo_chain_destroy(compiled);
		errno = cause;
		return -1;
	}
	chain->compiled = compiled;
	return 0;
}

/* Older chains keep the workspace that they have, which at most doubles the memory. */
static int compile_with_room(struct chain *chain)
{
	struct handle *handle = chain->matrices[0]->handle;
	size_t size = FIRST_WORKSPACE;

	for (;;) {
		if (!handle->workspace)
			handle->workspace = salvo_buffer_create(handle->device, size);
		if (!handle->workspace)
			return -1;
		if (!compile(chain))
			return 0;
		if (errno != ENOBUFS)
			return -1;
		size = 2 * salvo_buffer_size(handle->workspace);
		salvo_buffer_destroy(handle->workspace);
		handle->workspace = NULL;
	}
}

static struct chain *create_chain(struct matrix *const matrices[MAX_PRODUCTS], uint32_t rows)
{
	struct chain *chain = allocate(1, sizeof(*chain));

	if (!chain)
		return NULL;
	memcpy(chain->matrices, matrices, sizeof(chain->matrices));
	chain->rows = rows;
	while (programs >= MAX_PROGRAMS)
		remove_oldest();
	if (compile_with_room(chain)) {
		fail("cannot compile the product with %s: %s", matrices[0]->name,
		     salvo_last_error());
		free(chain);
		return NULL;
	}
	for (size_t i = 0; i < MAX_PRODUCTS && matrices[i]; i++)
		matrices[i]->chains++;
	programs += salvo_chain_get_info(chain->compiled)->jobs;
	return chain;
}

struct chain *chains_get(struct matrix *const matrices[MAX_PRODUCTS], uint32_t rows)
{
	struct chain **bucket = &buckets[((uintptr_t)matrices[0] + rows) % BUCKETS];
	struct chain *chain = *bucket;

	while (chain && (chain->rows != rows ||
			 memcmp(chain->matrices, matrices, sizeof(chain->matrices)) != 0))
		chain = chain->next;
	if (!chain) {
		chain = create_chain(matrices, rows);
		if (!chain)
			return NULL;
		chain->next = *bucket;
		*bucket = chain;
	}
	chain->last_use = ++uses;
	return chain;
}

static bool chain_uses(const struct chain *chain, const struct matrix *matrix)
{
	for (size_t i = 0; i < MAX_PRODUCTS; i++)
		if (chain->matrices[i] == matrix)
			return true;
	return false;
}

void chains_forget(const struct matrix *matrix)
{
	for (size_t i = 0; i < BUCKETS && matrix->chains; i++) {
		for (struct chain **link = &buckets[i]; *link;) {
			if (chain_uses(*link, matrix))
				remove_chain(link);
			else
				link = &(*link)->next;
		}
	}
}
