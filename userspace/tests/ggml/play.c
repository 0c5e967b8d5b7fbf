// SPDX-License-Identifier: MIT
/*
 * play MODEL LOGITS [OPTION=NUMBER]...: play the script on standard input through libllama, and
 * write every row of logits that it asks for. It knows nothing of salvo.
 *
 *   add SEQUENCE POSITION COUNT WANTED TEXT   put tokens of text number TEXT in the batch, and ask
 *                                             for the logits of the last WANTED
 *   token SEQUENCE POSITION ID                put that token in it, and ask for its logits
 *   decode                                    run the batch
 *   remove SEQUENCE FROM TO;  shift SEQUENCE FROM TO BY;  copy FROM TO;  clear
 *   save SEQUENCE;  restore SEQUENCE
 *   context NUMBER                            go on in another context of the same model
 *   lora PATH;  causal NUMBER
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <llama.h>

#define MAX_TOKENS	2048
#define MAX_CONTEXTS	2

static char **options;
static struct llama_model *model;
static struct llama_context *context, *contexts[MAX_CONTEXTS];
static struct llama_batch batch;
static uint8_t *saved;
static size_t saved_size;
static FILE *output;
static int failures;

static int option(const char *name, int usual)
{
	for (char **word = options; *word; word++)
		if (!strncmp(*word, name, strlen(name)) && (*word)[strlen(name)] == '=')
			return atoi(*word + strlen(name) + 1);
	return usual;
}

static void log_errors(enum ggml_log_level level, const char *text, void *unused)
{
	(void)unused;
	if (level == GGML_LOG_LEVEL_ERROR)
		fputs(text, stderr);
}

static void use_context(int number)
{
	struct llama_context_params params = llama_context_default_params();

	params.n_ctx = option("cells", 256);
	params.n_batch = MAX_TOKENS;
	params.n_ubatch = option("ubatch", 512);
	params.n_seq_max = option("sequences", 1);
	params.kv_unified = option("unified", 0);
	params.flash_attn_type = option("flash", LLAMA_FLASH_ATTN_TYPE_AUTO);
	params.type_k = option("quantised_cache", 0) ? GGML_TYPE_Q8_0 : GGML_TYPE_F16;
	params.embeddings = option("embeddings", 0);
	params.rope_freq_base = number * option("second_theta", 0);
	params.n_threads = option("threads", 1);
	params.n_threads_batch = params.n_threads;
	context = contexts[number] ?: llama_init_from_model(model, params);
	if (!context)
		errx(1, "no context");
	contexts[number] = context;
}

static void add_token(int sequence, int position, llama_token id, bool wanted)
{
	int at = batch.n_tokens++;

	if (at == MAX_TOKENS)
		errx(2, "the batch is too long");
	batch.token[at] = id;
	batch.pos[at] = position;
	batch.n_seq_id[at] = 1;
	batch.seq_id[at][0] = sequence;
	batch.logits[at] = wanted;
}

/* Token 0 is in no text. */
static void add(int sequence, int position, int count, int wanted, uint32_t text)
{
	uint32_t vocabulary = llama_vocab_n_tokens(llama_model_get_vocab(model));

	for (int i = 0; i < count; i++) {
		uint32_t hash = (position + i + 1 + 5000 * text) * 2654435761U;

		add_token(sequence, position + i, 1 + (hash ^ hash >> 13) % (vocabulary - 1),
			  i >= count - wanted);
	}
}

static void decode(void)
{
	bool embeddings = option("embeddings", 0);
	size_t width = embeddings ? llama_model_n_embd(model) :
				    llama_vocab_n_tokens(llama_model_get_vocab(model));
	int status = llama_decode(context, batch);

	if (status) {
		warnx("%s failed: %d", __func__, status);
		failures++;
	}
	for (int i = 0; !status && i < batch.n_tokens; i++)
		if (batch.logits[i])
			fwrite(embeddings ? llama_get_embeddings_ith(context, i) :
					    llama_get_logits_ith(context, i),
			       sizeof(float), width, output);
	batch.n_tokens = 0;
}

static bool save(int sequence)
{
	saved_size = llama_state_seq_get_size(context, sequence);
	free(saved);
	saved = malloc(saved_size);
	return saved && llama_state_seq_get_data(context, saved, saved_size, sequence);
}

static bool use_lora(const char *path)
{
	struct llama_adapter_lora *adapter = llama_adapter_lora_init(model, path);
	float scale = 1;

	return adapter && !llama_set_adapters_lora(context, &adapter, 1, &scale);
}

static bool play(const char *verb, const char *rest)
{
	llama_memory_t memory = llama_get_memory(context);
	int n[5] = {};

	if (sscanf(rest, "%d %d %d %d %d", &n[0], &n[1], &n[2], &n[3], &n[4]) < 1)
		n[0] = 0;
	if (!strcmp(verb, "add"))
		add(n[0], n[1], n[2], n[3], n[4]);
	else if (!strcmp(verb, "token"))
		add_token(n[0], n[1], n[2], true);
	else if (!strcmp(verb, "decode"))
		decode();
	else if (!strcmp(verb, "remove"))
		return llama_memory_seq_rm(memory, n[0], n[1], n[2]);
	else if (!strcmp(verb, "shift"))
		llama_memory_seq_add(memory, n[0], n[1], n[2], n[3]);
	else if (!strcmp(verb, "copy"))
		llama_memory_seq_cp(memory, n[0], n[1], -1, -1);
	else if (!strcmp(verb, "clear"))
		llama_memory_clear(memory, true);
	else if (!strcmp(verb, "save"))
		return save(n[0]);
	else if (!strcmp(verb, "restore"))
		return llama_state_seq_set_data(context, saved, saved_size, n[0]);
	else if (!strcmp(verb, "context"))
		use_context(n[0] % MAX_CONTEXTS);
	else if (!strcmp(verb, "causal"))
		llama_set_causal_attn(context, n[0]);
	else
		return !strcmp(verb, "lora") && use_lora(rest + 1);
	return true;
}

int main(int argc, char **argv)
{
	struct llama_model_params params = llama_model_default_params();
	char line[4096], verb[16];
	int length;

	if (argc < 3)
		errx(2, "usage: play MODEL LOGITS [OPTION=NUMBER]... <SCRIPT");
	options = argv + 3;
	llama_log_set(log_errors, NULL);
	ggml_backend_load_all();
	params.n_gpu_layers = option("layers", -1);
	params.load_mode = option("mmap", 1) ? LLAMA_LOAD_MODE_AUTO : LLAMA_LOAD_MODE_NONE;
	params.use_extra_bufts = option("repack", 1);
	model = llama_model_load_from_file(argv[1], params);
	output = fopen(argv[2], "w");
	if (!model || !output)
		errx(1, "no model");
	use_context(0);
	batch = llama_batch_init(MAX_TOKENS, 0, 1);

	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%15s%n", verb, &length) == 1 && !play(verb, line + length))
			errx(2, "cannot play: %s", line);
	}
	for (int i = 0; i < MAX_CONTEXTS; i++)
		llama_free(contexts[i]);
	llama_model_free(model);
	return fclose(output) || failures;
}
