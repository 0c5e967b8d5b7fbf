// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc.h"
#include "file_kind.h"
#include "text.h"

#define RKNN_NAME	"an RKNN model for Rockchip's runtime"
#define USE_ORIGINAL	"get the model that it was converted from"
#define USE_PYTORCH	"load it in Python, and save a model with save_pretrained() or an array " \
			"with numpy.save()"
#define FETCH_AGAIN	"the download failed, so fetch the file again"

#define BYTES(string)	.bytes = (string), .size = sizeof(string) - 1

static const struct signature {
	struct file_kind kind;
	size_t offset;
	const char *bytes;
	size_t size;
} signatures[] = {
	{ { "a GGUF file", "llama.cpp runs it: see 'make chat'" }, BYTES("GGUF") },
	{ { "a TensorFlow Lite model", USE_ORIGINAL }, 4, BYTES("TFL3") },
	{ { "a file compressed with gzip", "unpack it with gunzip" }, BYTES("\x1f\x8b") },
	{ { "a file compressed with xz", "unpack it with unxz" }, BYTES("\3757zXZ") },
	{ { "a file compressed with zstd", "unpack it with unzstd" }, BYTES("\x28\xb5\x2f\xfd") },
	{ { "a file compressed with lz4", "unpack it with unlz4" }, BYTES("\x04\x22\x4d\x18") },
	{ { "a file compressed with bzip2", "unpack it with bunzip2" }, 4, BYTES("1AY&SY") },
	{ { "a 7-Zip archive", "unpack it with '7z x'" }, BYTES("7z\xbc\xaf\x27\x1c") },
	{ { "a tar archive", "unpack it with 'tar xf'" }, 257, BYTES("ustar\0") },
	{ { "a tar archive", "unpack it with 'tar xf'" }, 257, BYTES("ustar  \0") },
	{ { "a zip archive (.zip, .npz or PyTorch's)", "unzip it, or " USE_PYTORCH },
	  BYTES("PK\x03\x04") },
	{ { "a NumPy array", "'salvo run' takes one as --input or --ids" }, BYTES("\x93NUMPY") },
	{ { "a trace", "'salvo report' reads it, and 'salvo export' turns it into cases" },
	  BYTES("\x89SALVO") },
	{ { "an HDF5 file", USE_PYTORCH }, BYTES("\x89HDF") },
	{ { "a program or library", "check the order of the arguments" }, BYTES("\177ELF") },
	{ { "a PDF document", "give the file that it was made from" }, BYTES("%PDF-") },
	{ { "a PNG picture", "give the file that it shows" }, BYTES("\x89PNG") },
	{ { "a JPEG picture", "give the file that it shows" }, BYTES("\xff\xd8\xff") },
}, text_signatures[] = {
	{ { "a Git LFS pointer", "run 'git lfs pull'" }, BYTES("version https://git-lfs") },
	{ { "a git-annex pointer", "run 'git annex get'" }, BYTES("/annex/objects/") },
	{ { "a link into the Hugging Face cache that was copied as text",
	    "copy the folder again with 'cp -rL'" }, BYTES("../../blobs/") },
	{ { "a web page", FETCH_AGAIN " by its download link" }, BYTES("<!doctype html") },
	{ { "a web page", FETCH_AGAIN " by its download link" }, BYTES("<html") },
	{ { "an XML document", FETCH_AGAIN }, BYTES("<?xml") },
	{ { "a server's error message", FETCH_AGAIN }, BYTES("Entry not found") },
	{ { "a server's error message", FETCH_AGAIN }, BYTES("Repository not found") },
	{ { "a server's error message", "log in and fetch it again" }, BYTES("Access to model") },
	{ { "a server's error message", "log in and fetch it again" }, BYTES("Invalid username") },
	{ { "a rich text document", "save it as plain text" }, BYTES("{\\rtf") },
};

/* Formats with no published signature. */
static const struct {
	struct file_kind kind;
	const char *ending;
} endings[] = {
	{ { "an RKLLM model for Rockchip's runtime", USE_ORIGINAL }, ".rkllm" },
	{ { RKNN_NAME, USE_ORIGINAL }, ".rknn" },
	{ { "an ONNX model", USE_ORIGINAL }, ".onnx" },
};

static const struct file_kind *binary_kind(const u8 *head, size_t size)
{
	static const struct file_kind pickle = { "a Python pickle", USE_PYTORCH };
	static const struct file_kind rknn = { RKNN_NAME, USE_ORIGINAL };
	static const struct file_kind safetensors = {
		"a safetensors file", "'salvo run --model' takes the folder with its config.json"
	};

	/* Its length comes first, and may look like any short signature. */
	if (size >= 10 && !memcmp(head + 4, "\0\0\0\0{\"", 6))
		return &safetensors;
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++) {
		const struct signature *known = &signatures[i];

		if (size >= known->offset + known->size &&
		    !memcmp(head + known->offset, known->bytes, known->size))
			return &known->kind;
	}
	if (size >= 3 && head[0] == 0x80 && head[1] >= 2 && head[1] <= 5 && head[2])
		return &pickle;
	/* A version follows. The vendor's logs may start with the same four letters. */
	if (size >= 8 && !memcmp(head, "RKNN", 4) && !head[7])
		return &rknn;
	return NULL;
}

static const struct file_kind *text_kind(const void *head, size_t size)
{
	char *text = text_decode(head, min_t(size_t, size, FILE_KIND_HEAD), &size);
	const char *start = text + strspn(text, " \t\n");
	const struct file_kind *kind = NULL;

	for (size_t i = 0; !kind && i < ARRAY_SIZE(text_signatures); i++)
		if (!strncasecmp(start, text_signatures[i].bytes, text_signatures[i].size))
			kind = &text_signatures[i].kind;
	free(text);
	return kind;
}

const struct file_kind *file_kind_of(const char *path, const void *head, size_t size)
{
	const struct file_kind *kind = binary_kind(head, size) ?: text_kind(head, size);
	const char *ending = strrchr(path, '.');

	for (size_t i = 0; !kind && ending && i < ARRAY_SIZE(endings); i++)
		if (!strcasecmp(ending, endings[i].ending))
			kind = &endings[i].kind;
	return kind;
}

int fail_wrong_kind(const char *path, const void *head, size_t size, const char *wanted)
{
	const struct file_kind *kind = file_kind_of(path, head, size);

	if (kind)
		return fail("%s: %s, not %s; %s", path, kind->name, wanted, kind->advice);
	return fail("%s: %snot %s", path, size ? "" : "the file is empty, ", wanted);
}

int fail_wrong_file(const char *path, const char *wanted)
{
	/* A pipe with no writer must not hold up the message. */
	int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), status;
	char head[FILE_KIND_HEAD];
	ssize_t size;

	if (file < 0)
		return fail_to_read(path);
	size = read(file, head, sizeof(head));
	if (size >= 0)
		status = fail_wrong_kind(path, head, size, wanted);
	else
		status = fail("%s: %snot %s", path, errno == EISDIR ? "a folder, " : "", wanted);
	close(file);
	return status;
}

/* Any folder on the way may be the link. */
static bool report_broken_link(const char *path)
{
	char *part = xasprintf("%s", path), *slash;
	char target[PATH_MAX];
	ssize_t length;

	while ((length = readlink(part, target, sizeof(target) - 1)) < 0 && errno == ENOENT &&
	       (slash = strrchr(part, '/')))
		*slash = '\0';
	if (length > 0 && !access(part, F_OK))
		length = -1;
	if (length > 0) {
		target[length] = '\0';
		fail("%s: a broken link to %s; %s", part, target, strstr(target, "blobs/") ?
		     "copy a folder out of the Hugging Face cache with 'cp -rL'" :
		     "put the file there, or in the link's place");
	}
	free(part);
	return length > 0;
}

int fail_to_read(const char *path)
{
	const int error = errno;

	if (error == ENOENT && report_broken_link(path))
		return STATUS_FAILED;
	return fail("%s: %s", path, strerror(error));
}
