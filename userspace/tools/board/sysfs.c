// SPDX-License-Identifier: MIT
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sysfs.h"
#include "tools/common/alloc.h"

struct attribute read_attribute(const char *directory, const char *name)
{
	char *path = xasprintf("%s/%s", directory, name);
	struct attribute attribute = { 0 };
	FILE *file = fopen(path, "re");

	free(path);
	if (file) {
		attribute.size = fread(attribute.data, 1, sizeof(attribute.data) - 1, file);
		fclose(file);
	}
	return attribute;
}

struct attribute read_attribute_line(const char *directory, const char *name)
{
	struct attribute line = read_attribute(directory, name);

	line.size = strcspn(line.data, "\n");
	line.data[line.size] = '\0';
	return line;
}

u64 read_attribute_number(const char *directory, const char *name)
{
	return strtoull(read_attribute(directory, name).data, NULL, 10);
}

bool file_mentions(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return false;
	while (!found && getline(&line, &size, file) > 0)
		found = strstr(line, text);
	free(line);
	fclose(file);
	return found;
}

/* By its driver, because the device's name depends on the tree. */
struct attribute find_npu_devfreq(void)
{
	struct attribute path = { 0 };
	glob_t found;

	if (glob("/sys/bus/platform/drivers/salvo/*/devfreq/*", 0, NULL, &found))
		return path;
	snprintf(path.data, sizeof(path.data), "/sys/class/devfreq/%s",
		 basename(found.gl_pathv[0]));
	path.size = strlen(path.data);
	globfree(&found);
	return path;
}
