// SPDX-License-Identifier: MIT
#include "stream.h"

#include <stdlib.h>

#include "access.h"
#include "buffer.h"
#include "decoder.h"
#include "feed.h"
#include "lock.h"
#include "products.h"
#include "registry.h"
#include "settings.h"

#define WEIGHTS_FORMAT	"(%s, %.1f MiB, cores %u"

struct stream {
	struct ggml_backend backend;
	ggml_backend_t cpu;	/* computes every node that the NPU does not */
	struct pattern pattern;
	char obstacle[OBSTACLE_SIZE];
	bool said_token;
	bool said_matmul;
};

static enum ggml_status run_on_cpu(struct stream *stream, const struct ggml_cgraph *graph,
				   int first, int end)
{
	struct ggml_cgraph part = *graph;
	bool any = false;

	part.nodes += first;
	part.n_nodes = end - first;
	part.uid = 0;
	for (int i = first; i < end; i++) {
		if (!node_is_computed(graph->nodes[i]))
			continue;
		if (access_node(graph->nodes[i]))
			return GGML_STATUS_FAILED;
		any = true;
	}
	return any ? ggml_backend_graph_compute(stream->cpu, &part) : GGML_STATUS_SUCCESS;
}

/* Runs the products among those nodes on the NPU, and the rest on the CPU. */
static enum ggml_status run_nodes(struct stream *stream, const struct ggml_cgraph *graph,
				  int first, int end, struct cost *cost)
{
	struct ggml_cgraph head = *graph;
	struct group group = {};
	enum ggml_status status;

	head.n_nodes = end;
	for (int i = first; i < end; i++) {
		const struct ggml_tensor *node = graph->nodes[i];

		if (!node_is_computed(node) || !node_is_product(node))
			continue;
		status = run_on_cpu(stream, graph, first, i);
		if (status != GGML_STATUS_SUCCESS)
			return status;
		if (!group_deliver(&group, node) && group_run(&group, &head, i, cost))
			return GGML_STATUS_FAILED;
		first = i + 1;
	}
	return run_on_cpu(stream, graph, first, end);
}

static struct weight *weight_of(const struct ggml_tensor *node)
{
	if (node->op != GGML_OP_MUL_MAT && node->op != GGML_OP_MUL_MAT_ID)
		return NULL;
	return registry_find(node->src[0]);
}

static bool uses_weights(const struct ggml_cgraph *graph)
{
	for (int i = 0; i < graph->n_nodes; i++)
		if (weight_of(graph->nodes[i]))
			return true;
	return false;
}

/* Holding the weights in both forms would double the memory, so the change is for good. */
static int leave_decoders(const struct ggml_cgraph *graph)
{
	for (int i = 0; i < graph->n_nodes; i++) {
		const struct weight *weight = weight_of(graph->nodes[i]);

		if (weight && weight->decoder && decoder_leave(weight->decoder))
			return -1;
	}
	return 0;
}

static unsigned int core_count(void)
{
	return salvo_device_get_info(handle_first()->device)->core_count;
}

static void say_matmul(const struct stream *stream)
{
	struct registry_totals totals = registry_totals();

	say("matmul placement: the NPU multiplies by %zu matrices " WEIGHTS_FORMAT
	    ", handles %u) and the CPU does the rest%s%s",
	    totals.packed_count, settings.fp16 ? "fp16" : "int8",
	    (double)totals.packed_bytes / MIB, core_count(), handles_in_use(),
	    settings.token ? "; not token, because " : "", stream->obstacle);
}

static enum ggml_status run_as_matmul(struct stream *stream, const struct ggml_cgraph *graph,
				      int first, struct cost *cost)
{
	enum ggml_status status;

	if (settings.token && leave_decoders(graph))
		return GGML_STATUS_FAILED;
	status = run_nodes(stream, graph, first, graph->n_nodes, cost);
	if (status == GGML_STATUS_SUCCESS && !stream->said_matmul && uses_weights(graph)) {
		stream->said_matmul = true;
		say_matmul(stream);
	}
	return status;
}

static void say_token(const struct stream *stream, const struct decoder *decoder)
{
	const struct salvo_decoder_info *info = salvo_decoder_get_info(decoder->compiled);

	say("token placement: the NPU runs %u layers and the head as one job " WEIGHTS_FORMAT ")",
	    stream->pattern.shape.layers, settings.fp16 ? "fp16" : "int8",
	    (double)info->weight_bytes / MIB, core_count());
}

static enum ggml_status run_as_token(struct stream *stream, const struct ggml_cgraph *graph,
				     struct cost *cost)
{
	struct pattern *pattern = &stream->pattern;
	struct decoder *decoder;
	enum ggml_status status;

	if (!pattern_match(pattern, graph, stream->obstacle))
		return run_as_matmul(stream, graph, 0, cost);
	decoder = decoder_get(pattern, stream->obstacle);
	if (!decoder)
		return run_as_matmul(stream, graph, 0, cost);

	status = run_nodes(stream, graph, 0, pattern->first, cost);
	if (status != GGML_STATUS_SUCCESS)
		return status;
	switch (feed_batch(decoder, pattern, cost, stream->obstacle)) {
	case FEED_FAILED:
		return GGML_STATUS_FAILED;
	case FEED_DECLINED:
		return run_as_matmul(stream, graph, pattern->first, cost);
	case FEED_DONE:
		break;
	}
	if (!stream->said_token)
		say_token(stream, decoder);
	stream->said_token = true;
	return run_nodes(stream, graph, pattern->end, graph->n_nodes, cost);
}

static enum ggml_status graph_compute(ggml_backend_t backend, struct ggml_cgraph *graph)
{
	struct stream *stream = backend->context;
	enum ggml_status status;
	struct cost cost = {};

	backend_lock();
	if (buffers_check(graph))
		status = GGML_STATUS_FAILED;
	else if (settings.token)
		status = run_as_token(stream, graph, &cost);
	else
		status = run_as_matmul(stream, graph, 0, &cost);
	backend_unlock();
	if (settings.stats && cost.jobs)
		say("graph: jobs=%u tasks=%u estimate_us=%.0f", cost.jobs, cost.tasks,
		    cost.estimate_us);
	return status;
}

static const char *get_name(ggml_backend_t backend)
{
	return ggml_backend_dev_name(backend->device);
}

static void stream_free(ggml_backend_t backend)
{
	struct stream *stream = backend->context;

	ggml_backend_free(stream->cpu);
	pattern_release(&stream->pattern);
	free(stream);
}

ggml_backend_t stream_create(ggml_backend_dev_t device)
{
	static ggml_guid guid = { 0x5a, 0x17, 0x0c, 0x3e, 0x91, 0x6b, 0x4d, 0x28,
				  0xb4, 0x35, 0x88, 0xe2, 0x7f, 0x09, 0xd1, 0xc6 };
	struct stream *stream = allocate(1, sizeof(*stream));

	if (!stream)
		return NULL;
	stream->cpu = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL);
	if (!stream->cpu) {
		fail("ggml's CPU back end is not loaded");
		free(stream);
		return NULL;
	}
	stream->backend = (struct ggml_backend){
		.guid = &guid,
		.iface = {
			.get_name = get_name,
			.free = stream_free,
			.graph_compute = graph_compute,
		},
		.device = device,
		.context = stream,
	};
	return &stream->backend;
}

static void *cpu_function(const struct stream *stream, const char *name)
{
	ggml_backend_reg_t reg = ggml_backend_dev_backend_reg(ggml_backend_get_device(stream->cpu));

	return ggml_backend_reg_get_proc_address(reg, name);
}

void stream_set_threads(ggml_backend_t backend, int threads)
{
	const struct stream *stream = backend->context;
	ggml_backend_set_n_threads_t set = cpu_function(stream, "ggml_backend_set_n_threads");

	if (set)
		set(stream->cpu, threads);
}

void stream_set_abort_callback(ggml_backend_t backend, ggml_abort_callback callback, void *data)
{
	const struct stream *stream = backend->context;
	ggml_backend_set_abort_callback_t set;

	set = cpu_function(stream, "ggml_backend_set_abort_callback");
	if (set)
		set(stream->cpu, callback, data);
}
