// SPDX-License-Identifier: MIT
/* salvo-sim: run a command with the fake node preloaded. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/machine.h"
#include "shared.h"

#define LIBRARY		"../lib/salvo/libsalvo-sim.so"
#define EXIT_USAGE	2

static const char usage[] =
	"usage: salvo-sim [--npu KEY=VALUE]... [--param KEY=VALUE]... [--strands ORDER] [--stats]\n"
	"                 [--] COMMAND...\n"
	"\n"
	"Run COMMAND with a model of the RK3588's NPU in place of the driver and a board.\n"
	"\n"
	"  --npu KEY=VALUE    set up the model:\n"
	"                       task-ns=N|auto     how long each task takes\n"
	"                       log=FILE           append every access to FILE\n"
	"                       inject=KIND[,core=C][,task=K][,marker=V]\n"
	"                                          lost-irq, hang, iommu-fault, dma-error or\n"
	"                                          spurious-irq\n"
	"                       wait-chain, stale-chain, int8-hang, fault-irq, fault-replay=on|off\n"
	"                       NAME=off           deny an assumption that 'salvo info' lists\n"
	"                       zero-registers=on  bring the cores up with zeros, not noise\n"
	"  --param KEY=VALUE  as the module's: dispatch=linked|stepped, and unsafe_inline,\n"
	"                     rocket_node or rocket_linked=0|1\n"
	"  --strands ORDER    deal the strands of each phase to cores so that races show:\n"
	"                       written            as the driver does when it is idle (default)\n"
	"                       reverse            last first, one at a time, each on another core\n"
	"                       shuffle[:SEED]     in any order, on any cores, any number at once\n"
	"  --stats            print more counters\n"
	"\n"
	"The status is COMMAND's, or 1 if the model complained. The model's counters follow on\n"
	"standard error.\n";

static struct sim_shared shared;
static bool wants_stats;
static volatile sig_atomic_t child;

static __attribute__((__noreturn__)) __printf(2, 3) void die(int status, const char *format, ...)
{
	va_list args;

	fputs("salvo-sim: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputs(status == EXIT_USAGE ? "\nSee salvo-sim --help.\n" : "\n", stderr);
	exit(status);
}

/* Try it on a model now, so that a mistake stops the run before it starts. */
static void add_command(const char *command)
{
	static struct machine *machine;
	static size_t used;
	char reply[512];

	machine = machine ?: machine_create();
	if (!machine)
		die(EXIT_FAILURE, "out of memory");
	if (!strchr(command, '='))
		die(EXIT_USAGE, "--npu %s: expected KEY=VALUE", command);
	if (!npu_control(machine_npu(machine), command, reply, sizeof(reply)))
		die(EXIT_USAGE, "--npu %s: %s", command, reply);
	if (used + strlen(command) + 2 > sizeof(shared.commands))
		die(EXIT_USAGE, "the --npu options pass %zu bytes", sizeof(shared.commands));
	used += sprintf(shared.commands + used, "%s", command) + 1;
}

static void set_parameter(const char *setting)
{
	static const struct {
		const char *name, *off, *on;
		bool *flag;
	} known[] = {
		{ "dispatch=", "linked", "stepped", &shared.stepped },
		{ "unsafe_inline=", "0", "1", &shared.unsafe_inline },
		{ "unsafe_inline=", "N", "Y", &shared.unsafe_inline },
		{ "rocket_node=", "0", "1", &shared.rocket_node },
		{ "rocket_node=", "N", "Y", &shared.rocket_node },
		{ "rocket_linked=", "0", "1", &shared.rocket_linked },
		{ "rocket_linked=", "N", "Y", &shared.rocket_linked },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		size_t length = strlen(known[i].name);

		if (strncmp(setting, known[i].name, length) != 0)
			continue;
		*known[i].flag = !strcmp(setting + length, known[i].on);
		if (*known[i].flag || !strcmp(setting + length, known[i].off))
			return;
	}
	die(EXIT_USAGE, "--param %s: expected dispatch=linked|stepped, or %s=0|1", setting,
	    "unsafe_inline, rocket_node or rocket_linked");
}

static char **parse(int argc, char **argv)
{
	static const struct option options[] = {
		{ "npu", required_argument, NULL, 'n' },
		{ "param", required_argument, NULL, 'p' },
		{ "strands", required_argument, NULL, 'o' },
		{ "stats", no_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
		{}
	};

	for (;;) {
		/* Inside a cluster of short options, getopt_long() does not advance. */
		const char *word = argv[optind];

		switch (getopt_long(argc, argv, "+:h", options, NULL)) {
		case 'n':
			add_command(optarg);
			break;
		case 'p':
			set_parameter(optarg);
			break;
		case 'o':
			if (!sim_order_parse(optarg, &shared.order))
				die(EXIT_USAGE, "--strands %s: expected " SIM_ORDERS, optarg);
			break;
		case 's':
			wants_stats = true;
			break;
		case 'h':
			exit(fputs(usage, stdout) < 0);
		case 'v':
			exit(puts("salvo-sim " SALVO_VERSION) < 0);
		case ':':
			die(EXIT_USAGE, "%s needs a value", word);
		case '?':
			die(EXIT_USAGE, "unknown option %s", word);
		default:
			if (optind == argc)
				die(EXIT_USAGE, "no command to run");
			return argv + optind;
		}
	}
}

static __printf(2, 3) void set_variable(const char *name, const char *format, ...)
{
	va_list args;
	char *value;

	va_start(args, format);
	if (vasprintf(&value, format, args) < 0 || setenv(name, value, 1))
		die(EXIT_FAILURE, "out of memory");
	va_end(args);
	free(value);
}

/* Or else the command might open the node as one, and then print into it. */
static void hold_standard_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			die(EXIT_FAILURE, "cannot open /dev/null: %s", strerror(errno));
}

/* Ours goes last, so that a tracer which is already there sees the program's calls first. */
static void preload_library(void)
{
	const char *others = getenv("LD_PRELOAD") ?: "";
	char self[PATH_MAX], path[PATH_MAX + sizeof(LIBRARY)];
	int fd;

	if (!realpath("/proc/self/exe", self))
		die(EXIT_FAILURE, "cannot find /proc/self/exe: %s", strerror(errno));
	snprintf(path, sizeof(path), "%s/" LIBRARY, dirname(self));
	fd = open(path, O_RDONLY);
	if (fd < 0)
		die(EXIT_FAILURE, "cannot open %s: %s", path, strerror(errno));
	/* LD_PRELOAD has no way to quote these two. */
	if (strpbrk(path, " :"))
		snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	set_variable("LD_PRELOAD", "%s%s%s", others, *others ? ":" : "", path);
}

static int create_node(char *path, size_t size)
{
	const char *wanted = getenv("TMPDIR");
	char directory[PATH_MAX];
	int fd;

	wanted = wanted && *wanted ? wanted : "/tmp";
	if (!realpath(wanted, directory))
		die(EXIT_FAILURE, "cannot make the fake node in %s: %s", wanted, strerror(errno));
	snprintf(path, size, "%s/salvo-sim-XXXXXX", directory);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		die(EXIT_FAILURE, "cannot make the fake node in %s: %s", wanted, strerror(errno));
	if (write(fd, &shared, sizeof(shared)) != sizeof(shared)) {
		unlink(path);
		die(EXIT_FAILURE, "no room for the fake node in %s", wanted);
	}
	set_variable(SIM_NODE_VARIABLE, "%s", path);
	set_variable("SALVO_DEVICE", "%s", path);
	if (shared.rocket_node)
		set_variable(SIM_ROCKET_VARIABLE, "1");
	else
		unsetenv(SIM_ROCKET_VARIABLE);
	return fd;
}

/* What the terminal sends reaches the child by itself. */
static void forward_signal(int number, siginfo_t *info, void *context __maybe_unused)
{
	if (info->si_code != SI_KERNEL)
		kill(child, number);
}

/* Returns the status as a shell would give it. */
static int supervise(char **command)
{
	static const int forwarded[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action = { .sa_sigaction = forward_signal, .sa_flags = SA_SIGINFO };
	sigset_t all, old;
	int status;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	child = fork();
	for (size_t i = 0; child > 0 && i < ARRAY_SIZE(forwarded); i++)
		sigaction(forwarded[i], &action, NULL);
	sigprocmask(SIG_SETMASK, &old, NULL);
	if (!child) {
		execvp(*command, command);
		die(errno == ENOENT ? 127 : 126, "cannot run %s: %s", *command, strerror(errno));
	}
	while (child < 0 || waitpid(child, &status, 0) < 0) {
		if (errno != EINTR) {
			perror("salvo-sim: cannot run the command");
			return EXIT_FAILURE;
		}
	}
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	fprintf(stderr, "salvo-sim: %s: %s\n", *command, strsignal(WTERMSIG(status)));
	return 128 + WTERMSIG(status);
}

int main(int argc, char **argv)
{
	char **command = parse(argc, argv), path[PATH_MAX + 32], text[512];
	int fd, status;

	hold_standard_descriptors();
	preload_library();
	fd = create_node(path, sizeof(path));
	status = supervise(command);
	unlink(path);
	if (pread(fd, &shared, sizeof(shared), 0) != sizeof(shared))
		die(EXIT_FAILURE, "the command has overwritten the fake node");
	if (shared.complaints)
		fprintf(stderr, "salvo-sim: failed by %" PRIu64 " complaint%s from the model\n",
			shared.complaints, shared.complaints == 1 ? "" : "s");
	if (wants_stats) {
		npu_format_stats(&shared.counters, text, sizeof(text));
		fprintf(stderr, "npu: %s\n", text);
	}
	npu_format_counters(&shared.counters, text, sizeof(text));
	fprintf(stderr, "npu: %s\n", text);
	return status ?: !!shared.complaints;
}
