// SPDX-License-Identifier: MIT
/* salvo trace: start a command with the capture library, and write what it sends. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/common/alloc.h"
#include "tools/common/options.h"
#include "writer.h"

#define LIBRARY	"../lib/salvo/libsalvo-trace.so"

/* As a shell has them. */
#define STATUS_CANNOT_RUN	126
#define STATUS_NOT_FOUND	127

static const char usage[] =
	"usage: salvo trace -o FILE [--buffers] -- COMMAND [ARGUMENT]...\n"
	"Record what COMMAND and its children send to the NPU, through the vendor's driver,\n"
	"rocket or salvo. Exits as COMMAND does.\n"
	"  -o, --output FILE  the trace to write\n"
	"  --buffers          also record the data before and after each submit\n";

struct settings {
	const char *output;
	bool with_buffers;
};

/* The first two we ignore, so that a failed write is only an error. The rest we catch. */
static const int taken_signals[] = {
	SIGPIPE, SIGXFSZ, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
};

static struct sigaction inherited_actions[ARRAY_SIZE(taken_signals)];
static sigset_t inherited_mask;
static struct writer writer;
/* Zero once it has ended. */
static volatile sig_atomic_t command_pid;
static volatile sig_atomic_t stop_waiting;

static int take_option(void *context, const struct option *option, const char *value)
{
	struct settings *settings = context;

	if (option->val == 'o')
		settings->output = value;
	else
		settings->with_buffers = true;
	return STATUS_OK;
}

static const struct option_parser parser = {
	.usage = usage,
	.options = (const struct option[]){
		{ "output", required_argument, NULL, 'o' },
		{ "buffers", no_argument, NULL, 'b' },
		{ 0 }
	},
	.take = take_option,
};

/* Returns the number of words before the command or the "--" in front of it. */
static int count_own_words(int argc, char **argv)
{
	int count = 1;

	while (count < argc && argv[count][0] == '-' && strcmp(argv[count], "--") != 0) {
		if (!strcmp(argv[count], "-o"))
			argv[count] = (char *)"--output";
		count += strcmp(argv[count], "--output") ? 1 : 2;
	}
	return min(count, argc);
}

static char *find_library(void)
{
	char *self = realpath("/proc/self/exe", NULL), *path, *library;

	if (!self) {
		fail("/proc/self/exe: %s", strerror(errno));
		return NULL;
	}
	path = xasprintf("%s/" LIBRARY, dirname(self));
	library = realpath(path, NULL);
	if (!library) {
		fail("%s: %s", path, strerror(errno));
	} else if (strpbrk(library, " :")) {
		fail("%s: LD_PRELOAD cannot hold a path with a space or a colon", library);
		free(library);
		library = NULL;
	}
	free(path);
	free(self);
	return library;
}

static void on_signal(int number, siginfo_t *info, __maybe_unused void *context)
{
	/* The terminal has already sent these to the whole process group. */
	bool from_keyboard = info->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
	int error = errno;

	if (number != SIGCHLD && !command_pid)
		stop_waiting = true;
	else if (number != SIGCHLD && !from_keyboard)
		kill(command_pid, number);
	if (writer.ring)
		sem_post(&writer.ring->wake_writer);
	errno = error;
}

/* Leaves them blocked. */
static void take_signals(sigset_t *taken)
{
	sigemptyset(taken);
	for (size_t i = 0; i < ARRAY_SIZE(taken_signals); i++)
		sigaddset(taken, taken_signals[i]);
	sigprocmask(SIG_BLOCK, taken, &inherited_mask);

	for (size_t i = 0; i < ARRAY_SIZE(taken_signals); i++) {
		struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };

		if (taken_signals[i] == SIGPIPE || taken_signals[i] == SIGXFSZ)
			action = (struct sigaction){ .sa_handler = SIG_IGN };
		sigaction(taken_signals[i], &action, &inherited_actions[i]);
	}
}

static void become_command(char **command, const char *library, const char *address)
{
	const char *others = getenv("LD_PRELOAD");
	int error;

	for (size_t i = 0; i < ARRAY_SIZE(taken_signals); i++)
		sigaction(taken_signals[i], &inherited_actions[i], NULL);
	sigprocmask(SIG_SETMASK, &inherited_mask, NULL);

	/* In front, so that it sees the calls that another preloaded library answers. */
	if (!setenv("LD_PRELOAD", others ? xasprintf("%s:%s", library, others) : library, true) &&
	    !setenv(RING_VARIABLE, address, true))
		execvp(command[0], command);
	error = errno;
	fail("%s: %s", command[0], strerror(error));
	_exit(error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

/* Write records until every descendant has ended. Returns false if a signal cut that short. */
static bool follow(int *command_status)
{
	bool told = false;

	for (;;) {
		int status;
		pid_t ended = waitpid(-1, &status, WNOHANG);

		if (ended < 0)
			return true;
		if (ended && ended == command_pid) {
			*command_status = status;
			command_pid = 0;
		}
		if (ended)
			continue;
		if (stop_waiting)
			return false;
		if (!command_pid && !told) {
			fail("the command has ended; tracing the processes that it left running");
			told = true;
		}
		writer_poll(&writer);
	}
}

static int exit_like(int status)
{
	if (WIFEXITED(status))
		return WEXITSTATUS(status);

	/* A core dump of ours would overwrite the command's. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	signal(WTERMSIG(status), SIG_DFL);
	raise(WTERMSIG(status));
	return 128 + WTERMSIG(status);
}

static int supervise(char **command, const char *library, const sigset_t *taken)
{
	char *address = writer_address(&writer);
	struct trace_end end = { 0 };
	int status = 0;
	bool whole;

	/* Orphans come to us, so a program that turns itself into a daemon stays traced. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	command_pid = fork();
	if (!command_pid)
		become_command(command, library, address);
	free(address);
	if (command_pid < 0)
		return fail("cannot start %s: %s", command[0], strerror(errno));

	sigprocmask(SIG_UNBLOCK, taken, NULL);
	whole = follow(&status);
	if (WIFEXITED(status))
		end.exit_status = WEXITSTATUS(status);
	else
		end.signal = WTERMSIG(status);
	writer_close(&writer, whole ? &end : NULL);
	if (!writer.ring->submits && !writer.failed && WIFEXITED(status) && !end.exit_status)
		fail("no submit was seen; static programs and those behind sudo cannot be traced");
	return exit_like(status);
}

static bool has_children(void)
{
	siginfo_t info;

	return !waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT);
}

/* Pass signals on to the tracer, whose pid is in command_pid, and exit as it does. */
static int stand_in(const sigset_t *taken)
{
	int status = 0;

	if (command_pid < 0)
		return fail("cannot start the tracer: %s", strerror(errno));
	sigprocmask(SIG_UNBLOCK, taken, NULL);
	while (wait(&status) != command_pid)
		;
	return exit_like(status);
}

/* The ring or the file would otherwise take a closed one's number, and get our messages. */
static void occupy_standard_descriptors(void)
{
	int fd;

	do
		fd = open("/", O_PATH | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

static int trace(const struct settings *settings, char **command, const char *library)
{
	sigset_t taken;

	take_signals(&taken);
	/* Children from before our exec may be waiting for us, so trace in a new process. */
	if (has_children()) {
		command_pid = fork();
		if (command_pid)
			return stand_in(&taken);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	}
	occupy_standard_descriptors();
	return writer_open(&writer, settings->output, settings->with_buffers) ?:
	       supervise(command, library, &taken);
}

int trace_command(int argc, char **argv)
{
	int own = count_own_words(argc, argv), status;
	struct settings settings = { 0 };
	char *library;

	status = parse_options(&parser, &settings, own, argv);
	if (status != OPTIONS_PARSED)
		return status;
	own += own < argc && !strcmp(argv[own], "--");
	if (!settings.output)
		return usage_error(usage, "name the trace with -o FILE");
	if (own == argc)
		return usage_error(usage, "name a command to trace");

	library = find_library();
	if (!library)
		return STATUS_FAILED;
	status = trace(&settings, argv + own, library);
	free(library);
	return status;
}
