// SPDX-License-Identifier: MIT
/* salvo check: the driver's own validator, with no device. */
#include <stdio.h>
#include <sys/stat.h>

#include "case_program.h"
#include "tools/common/options.h"
#include "refusal.h"

static const char usage[] =
	"usage: salvo check CASE...\n"
	"\n"
	"Run the driver's validator on each CASE, with no device, and print its verdict. A CASE is\n"
	"a folder with a case.txt, or a text file of command words in hexadecimal. The latter has\n"
	"no buffers, so its accesses are not bounded. A refusal names the word and the reason.\n";

static int judge(const struct case_program *program, const char *path)
{
	struct salvo_source source = {
		.words = program->words.items,
		.relocs = program->relocs.items,
		.slots = program->slots.items,
		.word_count = program->words.count,
		.reloc_count = program->relocs.count,
		.slot_count = program->slots.count,
		.dispatch = DRM_SALVO_DISPATCH_LINKED,
	};
	char text[SALVO_REFUSAL_TEXT_SIZE];
	struct drm_salvo_refusal refusal;
	struct salvo_image image;
	int error = salvo_image_build(&image, &source, &refusal);

	if (error && !refusal.reason)
		return fail("%s: %s", path, strerror(-error));
	if (error) {
		salvo_refusal_format(&refusal, text, sizeof(text));
		printf("%s: refused: %s\n", path, text);
		return STATUS_FAILED;
	}
	printf("%s: accepted: tasks=%u kicks=%u\n", path, image.task_count, image.kick_count);
	salvo_image_free(&image);
	return STATUS_OK;
}

static int check_case(const char *path)
{
	struct case_program program;
	struct case_error error;
	struct npu_case loaded;
	int status;

	if (!case_load(&loaded, path, &error))
		return fail("%s", error.text);
	status = case_program_from_case(&program, &loaded, path) ?: judge(&program, path);
	case_program_free(&program);
	case_free(&loaded);
	return status;
}

static int check_hexdump(const char *path)
{
	struct case_program program = { 0 };
	struct hexdump dump;
	int status = STATUS_FAILED;

	if (!hexdump_load(&dump, path))
		status = case_program_from_hexdump(&program, &dump, path) ?: judge(&program, path);
	case_program_free(&program);
	hexdump_free(&dump);
	return status;
}

static bool is_case(const char *path)
{
	struct stat info;

	return !strcmp(basename(path), "case.txt") || (!stat(path, &info) && S_ISDIR(info.st_mode));
}

int check_command(int argc, char **argv)
{
	static const struct option options[] = { { 0 } };
	static const struct option_parser parser = { usage, options, NULL };
	int count, status = parse_arguments(&parser, NULL, argc, argv, &count);

	if (status != OPTIONS_PARSED)
		return status;
	if (!count)
		return usage_error(usage, "name at least one case");

	status = STATUS_OK;
	for (int i = 1; i <= count; i++) {
		if (is_case(argv[i]) ? check_case(argv[i]) : check_hexdump(argv[i]))
			status = STATUS_FAILED;
		fflush(stdout);
	}
	return status;
}
