// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "device.h"

struct salvo_device *open_npu(void)
{
	struct salvo_device *device = salvo_device_open(NULL);

	/* The library gives that advice only when it has searched. */
	if (!device && strstr(salvo_last_error(), "salvo doctor"))
		fail_in_library();
	else if (!device)
		fail("%s\n'salvo doctor' says why; 'salvo-sim salvo ...' uses a model of the NPU.",
		     salvo_last_error());
	return device;
}

int with_npu(int (*work)(struct salvo_device *device))
{
	struct salvo_device *device = open_npu();
	int status = device ? work(device) : STATUS_FAILED;

	salvo_device_close(device);
	return status;
}

int fail_in_library(void)
{
	return fail("%s", salvo_last_error());
}

void print_field(const char *label, const char *format, ...)
{
	va_list args;

	printf("%-10s", label);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

void print_device(struct salvo_device *device)
{
	const struct salvo_device_info *info = salvo_device_get_info(device);
	FILE *file = fopen("/proc/device-tree/model", "re");
	char board[128];

	print_field("device", "%s: %s", info->path, info->description);
	if (!file)
		return;
	if (fgets(board, sizeof(board), file))
		print_field("board", "%s", board);
	fclose(file);
}

int print_hardware(struct salvo_device *device)
{
	const struct salvo_device_info *info = salvo_device_get_info(device);
	struct utsname kernel = { 0 };
	u64 version;

	if (salvo_device_query(device, SALVO_PARAM_HW_VERSION, &version))
		return fail_in_library();
	uname(&kernel);
	print_field("software", "libsalvo %s, driver %s, Linux %s on %s", salvo_version(),
		    info->driver_version, kernel.release, kernel.machine);
	print_field("hardware", "version %#x, %u of %u cores (mask %#x)", (u32)version,
		    info->core_count, SALVO_MAX_CORES, info->core_mask);
	print_field("clock", "%u MHz", clock_mhz(device));
	return STATUS_OK;
}

int print_dispatch(struct salvo_device *device)
{
	enum salvo_dispatch dispatch;
	const char *reason;

	if (salvo_device_get_dispatch(device, &dispatch, &reason))
		return fail_in_library();
	print_field("dispatch", "%s: %s", salvo_dispatch_name(dispatch), reason);
	return STATUS_OK;
}

u32 clock_mhz(struct salvo_device *device)
{
	u64 rate;

	if (salvo_device_query(device, SALVO_PARAM_CLOCK_HZ, &rate))
		return 0;
	return (rate + 500000) / 1000000;
}

bool dispatch_allowed(struct salvo_device *device, enum salvo_dispatch dispatch)
{
	u64 modes;

	return !salvo_device_query(device, SALVO_PARAM_DISPATCH_MODES, &modes) &&
	       modes & BIT(dispatch);
}

int option_dispatch(const char *value, enum salvo_dispatch *dispatch)
{
	for (*dispatch = SALVO_DISPATCH_AUTO; *dispatch <= SALVO_DISPATCH_INLINE; ++*dispatch)
		if (!strcmp(value, salvo_dispatch_name(*dispatch)))
			return STATUS_OK;
	return usage_error("", "--dispatch takes auto, linked, stepped or inline, not '%s'", value);
}
