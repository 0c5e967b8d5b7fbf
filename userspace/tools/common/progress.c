// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <unistd.h>

#include "clock.h"
#include "progress.h"

#define QUIET_SECONDS		2
#define TERMINAL_SECONDS	0.2
#define LOG_SECONDS		10

struct progress progress_start(const char *what, u64 total)
{
	fflush(stdout);
	return (struct progress){
		.what = what, .total = total, .due = clock_seconds(CLOCK_MONOTONIC) + QUIET_SECONDS,
	};
}

void progress_add(struct progress *progress, u64 amount)
{
	const double now = clock_seconds(CLOCK_MONOTONIC);
	bool terminal;

	progress->done += amount;
	if (now < progress->due || progress->done >= progress->total)
		return;
	terminal = isatty(STDERR_FILENO);
	fprintf(stderr, "%s: %u%%%c", progress->what,
		(u32)(100 * progress->done / progress->total), terminal ? '\r' : '\n');
	progress->shown = terminal;
	progress->due = now + (terminal ? TERMINAL_SECONDS : LOG_SECONDS);
}

void progress_end(struct progress *progress)
{
	if (progress->shown)
		fputs("\033[K", stderr);
	progress->shown = false;
}
