// SPDX-License-Identifier: MIT
#include "report.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/common/alloc.h"
#include "tools/common/files.h"

#define CASES_SUFFIX ".cases"

/* There is one, because there is one standard output. */
static struct {
	const char *path;
	char *cases;
	int fd;
	/* The errno of the first write that failed. */
	int error;
	FILE *terminal;
	u32 case_count;
} report;

static void note_error(bool failed)
{
	/* A pipe or a terminal cannot be synchronised. */
	if (failed && errno != EINVAL && !report.error)
		report.error = errno;
}

static ssize_t write_both(void *cookie __maybe_unused, const char *text, size_t size)
{
	for (size_t done = 0; done < size && !report.error;) {
		ssize_t part = write(report.fd, text + done, size - done);

		if (part < 0 && errno != EINTR)
			report.error = errno;
		done += max_t(ssize_t, part, 0);
	}
	note_error(fdatasync(report.fd));
	fwrite(text, 1, size, report.terminal);
	fflush(report.terminal);
	return (ssize_t)size;
}

/* Without its entry in the folder, a new file would not survive a power cycle. */
static void save_folder(void)
{
	char *copy = xasprintf("%s", report.path);
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
	free(copy);
}

int report_open(const char *path)
{
	FILE *both;

	report.cases = xasprintf("%s" CASES_SUFFIX, path);
	if (!access(report.cases, F_OK))
		return fail("%s is there from an earlier report; move it, or name another file",
			    report.cases);
	report.fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (report.fd < 0)
		return fail("%s: %s", path, strerror(errno));
	both = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_both });
	if (!both)
		return fail("out of memory");
	report.path = path;
	save_folder();
	fflush(stdout);
	report.terminal = stdout;
	stdout = both;

	puts("salvo selftest report, saved line by line. If it has no result line, the board");
	puts("or the command stopped in the check that is named last.\n");
	fflush(stdout);
	return report.error ? report_close() : STATUS_OK;
}

int report_close(void)
{
	const char *path = report.path;

	if (!path)
		return STATUS_OK;
	fclose(stdout);
	stdout = report.terminal;
	note_error(close(report.fd));
	report.path = NULL;
	if (report.error)
		return fail("%s: %s", path, strerror(report.error));
	printf("\nPlease send %s", path);
	if (report.case_count)
		printf(" and the folder %s", report.cases);
	puts(".");
	return STATUS_OK;
}

/* Returns the command's exit status, or -1. Its output would only repeat the report. */
static int run_quietly(const char *const *argv)
{
	posix_spawn_file_actions_t actions;
	int status = -1;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	if (posix_spawn(&child, argv[0], &actions, NULL, (char *const *)argv, environ) ||
	    waitpid(child, &status, 0) != child)
		status = -1;
	posix_spawn_file_actions_destroy(&actions);
	return status >= 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Returns the status of the check's second run, or -1 if no case came of it. */
static int record(const char *self, const char *name, const char *mode, const char *folder)
{
	char *trace = xasprintf("%s.trace", folder);
	int status = run_quietly((const char *const[]){
		self, "trace", "--buffers", "-o", trace, "--",
		self, "selftest", "--only", name, "--dispatch", mode, NULL });

	if (run_quietly((const char *const[]){ self, "export", "--", trace, folder, NULL }) ||
	    access(folder, F_OK))
		status = -1;
	unlink(trace);
	free(trace);
	return status;
}

void report_keep_case(const char *name, enum salvo_dispatch dispatch)
{
	const char *mode = salvo_dispatch_name(dispatch);
	char *self, *folder;
	int status = -1;

	if (!report.path)
		return;
	printf("    case: ");
	fflush(stdout);
	self = realpath("/proc/self/exe", NULL);
	folder = xasprintf("%s/%s.%s", report.cases, name, mode);
	if (self && !make_directories(report.cases))
		status = record(self, name, mode, folder);

	if (status < 0) {
		puts("none could be recorded");
	} else {
		/* The rest of the path may name the user. */
		printf("%s/%s.%s", basename(report.cases), name, mode);
		if (status == STATUS_OK)
			fputs(", though this second run was right", stdout);
		putchar('\n');
		report.case_count++;
		note_error(syncfs(report.fd));
	}
	free(folder);
	free(self);
}
