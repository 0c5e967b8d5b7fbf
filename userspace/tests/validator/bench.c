// SPDX-License-Identifier: MIT
/* The cost of salvo_image_build(), which validates and links, in CPU time. */
#include <malloc.h>
#include <stdio.h>
#include <time.h>

#include "tests/salvo_sample.h"

#define ROUNDS			21
#define WORDS_PER_ROUND		2000000
#define TARGET_NS_PER_WORD	20

/* The mix of a transformer's front: about one matmul to two element-wise passes. */
static const struct sample_task tasks[] = {
	{ .channels = 1024, .kernels = 128, .y = { .size = 4 } },
	{ .kind = SAMPLE_STANDALONE, .ew = SAMPLE_MUL, .channels = 8, .x = { .size = 512 } },
	{ .kind = SAMPLE_STANDALONE, .ew = SAMPLE_DIV, .channels = 8, .x = { .size = 512 } },
};

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

static double time_builds(const struct salvo_source *source, u32 count)
{
	struct drm_salvo_refusal refusal;
	struct salvo_image image;
	double start = cpu_ns();

	for (u32 i = 0; i < count; i++) {
		if (salvo_image_build(&image, source, &refusal)) {
			fprintf(stderr, "bench-validator: not accepted, reason %u\n",
				refusal.reason);
			exit(1);
		}
		salvo_image_free(&image);
	}
	return (cpu_ns() - start) / count;
}

static int compare(const void *a, const void *b)
{
	double left = *(const double *)a, right = *(const double *)b;

	return (left > right) - (left < right);
}

/* Returns the median nanoseconds per word. */
static double measure(const char *name, const struct salvo_source *source, u32 count)
{
	double ns[ROUNDS];

	for (int i = 0; i < ROUNDS; i++)
		ns[i] = time_builds(source, count) / source->word_count;
	qsort(ns, ROUNDS, sizeof(*ns), compare);
	printf("%-12s %8u words: %6.1f ns a word (median of %d; %.1f to %.1f)\n", name,
	       source->word_count, ns[ROUNDS / 2], ROUNDS, ns[0], ns[ROUNDS - 1]);
	return ns[ROUNDS / 2];
}

int main(void)
{
	static struct drm_salvo_reloc relocs[SALVO_MAX_RELOCS];
	static u64 words[SALVO_MAX_WORDS];
	static struct sample sample;
	bool met = true;

	/* The kernel takes no page faults on an image, so keep freed memory in the process. */
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, -1);

	for (u32 size = 10000; size <= 1000000; size *= 100) {
		sample_init(&sample, words, relocs);
		for (u32 i = 0; sample.source.word_count < size; i++)
			sample_add(&sample, &tasks[i % ARRAY_SIZE(tasks)]);
		met &= measure("whole tasks", &sample.source, WORDS_PER_ROUND / size) <=
		       TARGET_NS_PER_WORD;
	}

	/* The dearest word there is: an enable that repeats a task, judged and emitted in full. */
	sample_init(&sample, words, relocs);
	sample_add(&sample, &(struct sample_task){ .ew = SAMPLE_ADD });
	for (u32 i = 1; i < SALVO_MAX_TASKS; i++)
		sample_word(&sample,
			    salvo_word(NPU_TARGET_ENABLE, PC_OPERATION_ENABLE, sample.enable));
	measure("bare enables", &sample.source, 1);

	printf("whole tasks %s the target of %d ns a word\n", met ? "meet" : "MISS",
	       TARGET_NS_PER_WORD);
	return !met;
}
