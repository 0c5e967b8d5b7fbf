// SPDX-License-Identifier: MIT
/*
 * A client of rocket's that ignores errors, as real ones do, for the tools to explain. It makes one
 * good submit and three bad ones, prints a line, and keeps the node open until it reads one.
 */
#include <stdio.h>

#include "common/rocket.h"
#include "salvo_regs.h"

int main(void)
{
	struct addition addition;

	addition_init(&addition, must(try_open_rocket()), 2);
	if (!addition_runs(&addition))
		return 1;

	addition_rewrite(&addition, 1, DPU_DST_BASE_ADDR, addition.a.address);
	try_addition_submit(&addition);
	try_addition_submit(&addition);
	addition_rewrite(&addition, 0, DPU_DST_BASE_ADDR, 0xabcde000);
	try_addition_submit(&addition);

	puts("submitted");
	fflush(stdout);
	getchar();
	return 0;
}
