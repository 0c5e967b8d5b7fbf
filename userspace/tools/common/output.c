// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alloc.h"
#include "output.h"

#define DESCRIPTORS "/proc/self/fd"

static const int held_signals[] = {
	SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ,
};

static struct sigaction earlier_actions[ARRAY_SIZE(held_signals)];
static sig_atomic_t waiting_signal;
static unsigned int holds;

static void note_signal(int number)
{
	__atomic_store_n(&waiting_signal, number, __ATOMIC_RELAXED);
}

/* A mask would cover only this thread, and a preloaded library may have others. */
void hold_signals(void)
{
	const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };

	if (holds++)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(held_signals); i++)
		sigaction(held_signals[i], &action, &earlier_actions[i]);
}

void release_signals(void)
{
	int number;

	if (--holds)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(held_signals); i++)
		sigaction(held_signals[i], &earlier_actions[i], NULL);
	number = __atomic_exchange_n(&waiting_signal, 0, __ATOMIC_RELAXED);
	if (number)
		raise(number);
}

struct draft {
	FILE *file;
	char *path;
	bool named;
};

/* Where the file system allows it, a draft has no name, so that even SIGKILL leaves nothing. */
static int open_draft(struct draft *draft)
{
	char *copy = xasprintf("%s", draft->path);
	int file = access(DESCRIPTORS, X_OK) ? -1 :
		   open(dirname(copy), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);

	free(copy);
	unlink(draft->path);
	draft->named = file < 0;
	return file < 0 ? open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : file;
}

static bool write_draft(struct draft *draft, const struct output_file *output)
{
	struct stat info;
	int file;

	/* The one common reason for a rename to fail, which would be too late. */
	if (!lstat(output->path, &info) && S_ISDIR(info.st_mode)) {
		errno = EISDIR;
		return false;
	}
	draft->path = xasprintf("%s.%d.part", output->path, getpid());
	file = open_draft(draft);
	draft->file = file < 0 ? NULL : fdopen(file, "w");
	return draft->file &&
	       (!output->head_size || fwrite(output->head, output->head_size, 1, draft->file)) &&
	       (!output->body_size || fwrite(output->body, output->body_size, 1, draft->file)) &&
	       !fflush(draft->file);
}

static bool close_draft(struct draft *draft, __maybe_unused const struct output_file *output)
{
	char *link = xasprintf(DESCRIPTORS "/%d", fileno(draft->file));
	FILE *file = draft->file;

	draft->named = draft->named ||
		       !linkat(AT_FDCWD, link, AT_FDCWD, draft->path, AT_SYMLINK_FOLLOW);
	free(link);
	if (!draft->named)
		return false;
	draft->file = NULL;
	return !fclose(file);
}

static bool publish_draft(struct draft *draft, const struct output_file *output)
{
	draft->named = rename(draft->path, output->path) != 0;
	return !draft->named;
}

int write_files(const struct output_file *files, size_t count)
{
	static bool (*const steps[])(struct draft *draft, const struct output_file *output) = {
		write_draft, close_draft, publish_draft,
	};
	struct draft *drafts = xcalloc(count, sizeof(*drafts));
	int status = STATUS_OK;

	hold_signals();
	for (size_t step = 0; step < ARRAY_SIZE(steps); step++)
		for (size_t i = 0; !status && i < count; i++)
			if (!steps[step](&drafts[i], &files[i]))
				status = fail("%s: %s", files[i].path, strerror(errno));
	for (size_t i = 0; i < count; i++) {
		if (drafts[i].file)
			fclose(drafts[i].file);
		if (drafts[i].named)
			unlink(drafts[i].path);
		free(drafts[i].path);
	}
	free(drafts);
	release_signals();
	return status;
}
