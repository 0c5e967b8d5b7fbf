// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "model_folder.h"
#include "settings.h"
#include "tools/common/alloc.h"
#include "tools/common/file_kind.h"
#include "tools/common/files.h"
#include "tools/common/text.h"

#define WANTED		"the Hugging Face folder that --model takes"
#define MAX_REF_SIZE	1024

#define PATTERNS(...)	((const char * const []){ __VA_ARGS__, NULL })

bool folder_has(const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name);
	struct stat info;
	bool found = !lstat(path, &info);

	free(path);
	return found;
}

char *folder_match(const char *folder, const char * const *patterns,
		   bool (*except)(const void *context, const char *name), const void *context)
{
	DIR *directory = opendir(folder);
	const struct dirent *entry;
	char *first = NULL;

	if (!directory)
		return NULL;
	while ((entry = readdir(directory))) {
		const char *name = entry->d_name;

		if (*name == '.' || !matches_any(name, patterns) ||
		    (first && strcmp(first, name) < 0) || (except && except(context, name)))
			continue;
		free(first);
		first = xasprintf("%s", name);
	}
	closedir(directory);
	return first;
}

static bool lacks_config(const void *folder, const char *name)
{
	char *path = xasprintf("%s/%s", (const char *)folder, name);
	bool lacks = !folder_has(path, CONFIG_FILE);

	free(path);
	return lacks;
}

int fail_for_lack_of(const char *folder, const char *wanted)
{
	static const struct {
		const char *patterns[4];
		const char *advice;
	} others[] = {
		{ { "models--*" }, "this is the Hugging Face cache, so name a model in it" },
		{ { "*.gguf" }, "that is a GGUF file, which llama.cpp runs: see 'make chat'" },
		{ { "*.rkllm", "*.rknn" },
		  "that is for Rockchip's RKLLM or RKNN runtime, so get the original model" },
		{ { "params.json", "consolidated.*" },
		  "that is the maker's own layout, so get the Hugging Face version" },
		{ { "pytorch_model*", "*.pt", "*.pth" },
		  "convert PyTorch's files with from_pretrained() and save_pretrained()" },
		{ { "*.onnx", "onnx" }, "that is ONNX, so get the original model" },
		{ { "*.gz", "*.zip", "*.tar" }, "unpack it" },
		{ { "*.incomplete", "*.part", "*.crdownload" }, "the download did not finish" },
		{ { "*.safetensors" }, "get the model's other files, under their own names" },
	};
	const char *advice = "name that folder";
	char *name = folder_match(folder, PATTERNS("*"), lacks_config, folder);

	for (size_t i = 0; !name && i < ARRAY_SIZE(others); i++) {
		name = folder_match(folder, others[i].patterns, NULL, NULL);
		advice = others[i].advice;
	}
	if (name)
		fail("%s has no %s, but it has %s; %s", folder, wanted, name, advice);
	else
		fail("%s has no %s", folder, wanted);
	free(name);
	return STATUS_FAILED;
}

static bool is_same(const void *name, const char *other)
{
	return !strcmp(name, other);
}

static char *only_snapshot(const char *path)
{
	char *snapshots = xasprintf("%s/snapshots", path), *found = NULL;
	char *first = folder_match(snapshots, PATTERNS("*"), NULL, NULL);
	char *second = first ? folder_match(snapshots, PATTERNS("*"), is_same, first) : NULL;

	if (second)
		fail("%s has no refs/main; name one of its folders, such as %s/%s or %s/%s", path,
		     snapshots, first, snapshots, second);
	else if (first)
		found = xasprintf("%s/%s", snapshots, first);
	else
		fail("%s is empty; the download did not finish", snapshots);
	free(second);
	free(first);
	free(snapshots);
	return found;
}

static char *current_snapshot(const char *path)
{
	char *ref = xasprintf("%s/refs/main", path), *data, *found = NULL;
	size_t size;

	if (!read_file(ref, MAX_REF_SIZE, &data, &size)) {
		char *text = text_decode(data, size, &size);
		const char *name = text + strspn(text, " \t\n");

		found = xasprintf("%s/snapshots/%.*s", path, (int)strcspn(name, " \t\n"), name);
		free(text);
	}
	free(data);
	free(ref);
	return found;
}

/* As in "HuggingFaceTB/SmolLM2-135M". */
static bool looks_like_hub_name(const char *path)
{
	const char *slash = strchr(path, '/');
	char *owner = xasprintf("%.*s", slash ? (int)(slash - path) : 0, path);
	bool looks = *owner && slash && slash[1] && !strchr(slash + 1, '/') &&
		     !folder_has(".", owner);

	free(owner);
	return looks;
}

static int require_folder(const char *path)
{
	const char *slash = strrchr(path, '/');
	struct stat info;

	if (looks_like_hub_name(path))
		return fail("%s: no such folder; 'hf download %s' fetches a model and prints one",
			    path, path);
	if (stat(path, &info))
		return fail_to_read(path);
	if (S_ISDIR(info.st_mode))
		return STATUS_OK;
	if (!strcmp(slash ? slash + 1 : path, CONFIG_FILE))
		return fail("%s: --model takes the folder that holds this file", path);
	return fail_wrong_file(path, WANTED);
}

static int check_folder(const char *folder)
{
	char *adapter = folder_match(folder, PATTERNS("adapter_config.json", "adapter_model.*"),
				     NULL, NULL);
	int status = STATUS_OK;

	if (adapter)
		status = fail("%s/%s: an adapter, such as a LoRA, that changes the weights; %s",
			      folder, adapter,
			      "merge it with merge_and_unload() and save that in a new folder");
	else if (!folder_has(folder, CONFIG_FILE))
		status = errno == EACCES ? fail_to_read(folder) :
					   fail_for_lack_of(folder, CONFIG_FILE);
	free(adapter);
	return status;
}

char *model_folder_find(const char *path)
{
	char *folder;

	if (require_folder(path))
		return NULL;
	if (folder_has(path, CONFIG_FILE) || !folder_has(path, "snapshots"))
		folder = xasprintf("%s", path);
	else
		folder = folder_has(path, "refs/main") ? current_snapshot(path) :
							 only_snapshot(path);
	if (folder && !require_folder(folder) && !check_folder(folder))
		return folder;
	free(folder);
	return NULL;
}
