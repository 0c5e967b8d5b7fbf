// SPDX-License-Identifier: MIT
#include "assumptions.h"

#include <stdio.h>

#include "report.h"

#define NAME	"  %-23s"
#define ANSWER	"%-11s%s\n"

int print_assumption(struct salvo_device *device, enum salvo_assumption assumption)
{
	static const char *const answers[] = {
		[SALVO_FINDING_NONE] = "not tried", [SALVO_FINDING_HOLDS] = "yes",
		[SALVO_FINDING_WRONG] = "no", [SALVO_FINDING_HUNG] = "no",
	};
	const struct salvo_assumption_info *info = salvo_assumption_get_info(assumption);
	enum salvo_finding finding;
	const char *reason;
	int holds;

	printf(NAME, info->name);
	/* If this locks the board, the line says where. */
	fflush(stdout);
	holds = salvo_device_explain(device, assumption, &reason);
	finding = salvo_device_get_finding(device, assumption);
	printf(ANSWER, holds < 0 ? "FAILED" : answers[finding], info->text);
	if (holds != 1)
		printf("    %s\n", holds ? salvo_last_error() : reason);
	if (finding == SALVO_FINDING_WRONG)
		report_keep_case(info->name, SALVO_DISPATCH_LINKED);
	return holds;
}

unsigned int print_assumptions(struct salvo_device *device, bool risky)
{
	const struct salvo_assumption_info *info;
	unsigned int unanswered = 0;
	bool warned = false;

	printf("\n%-25s%s\n", "Assumptions", "hold");
	for (enum salvo_assumption i = 0; (info = salvo_assumption_get_info(i)); i++) {
		const bool may_hang = info->flags & SALVO_PROBE_MAY_HANG;

		if (may_hang && !warned)
			printf("The rest could hang the NPU. %s\n", risky ?
			       "If one does, power off and on, and set SALVO_AVOID to its name." :
			       "'salvo info --all' and 'salvo selftest' try them.");
		warned |= may_hang;
		if (may_hang && !risky)
			printf(NAME ANSWER, info->name, "not tried", info->text);
		else
			unanswered += print_assumption(device, i) < 0;
	}
	return unanswered;
}
