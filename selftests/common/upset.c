// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "upset.h"

#define PM_TEST_DELAY	"/sys/module/suspend/parameters/pm_test_delay"

bool can_sleep(void)
{
	return !geteuid() && exists(DRIVER_SYSFS) && exists(PM_TEST_DELAY);
}

int sleep_and_wake(void)
{
	int ret;

	must(try_write_text(PM_TEST_DELAY, "0"));
	must(try_write_text("/sys/power/pm_test", "platform"));
	ret = try_write_text("/sys/power/state", "freeze");
	must(try_write_text("/sys/power/pm_test", "none"));
	return ret;
}

size_t list_cores(const char **names)
{
	glob_t found;

	must(glob(DRIVER_SYSFS "/fda*", 0, NULL, &found) ? -ENOENT : 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		names[i] = basename(found.gl_pathv[i]);
	return found.gl_pathc;
}

void set_bound(const char *core, bool bound)
{
	must(try_write_text(bound ? DRIVER_SYSFS "/bind" : DRIVER_SYSFS "/unbind", "%s", core));
}
