/* SPDX-License-Identifier: MIT */
/* The small files of /sys and /proc. One that is absent or unreadable is empty. */
#ifndef SALVO_SYSFS_H
#define SALVO_SYSFS_H

#include "kernel_shim.h"

#define DEVICE_TREE	"/sys/firmware/devicetree/base"

/* The start of a file, followed by NULs. */
struct attribute {
	char data[256];
	size_t size;
};

struct attribute read_attribute(const char *directory, const char *name);

/* The same, cut at the first newline. */
struct attribute read_attribute_line(const char *directory, const char *name);

u64 read_attribute_number(const char *directory, const char *name);

/* Whether any line of a text file, of any size, contains @text. */
bool file_mentions(const char *path, const char *text);

/* The directory under /sys/class/devfreq that scales salvo's clock, or "". */
struct attribute find_npu_devfreq(void);

#endif
