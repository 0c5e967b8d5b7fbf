// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "fuses.h"
#include "sysfs.h"
#include "system.h"

static void print_distribution(FILE *out)
{
	static const char key[] = "PRETTY_NAME=";
	FILE *file = fopen("/etc/os-release", "re");
	const char *name = "unknown";
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, key, strlen(key))) {
			name = line + strlen(key) + strspn(line + strlen(key), "\"");
			break;
		}
	}
	fprintf(out, "system    %.*s\n", (int)strcspn(name, "\"\n"), name);
	if (file)
		fclose(file);
}

void print_system(FILE *out)
{
	const struct attribute model = read_attribute_line(DEVICE_TREE, "model");
	const struct attribute compatible = read_attribute_line(DEVICE_TREE, "compatible");
	struct utsname kernel = { 0 };

	uname(&kernel);
	fprintf(out, "salvo     %s\n", SALVO_VERSION);
	fprintf(out, "kernel    Linux %s on %s, with %ld KiB pages\n", kernel.release,
		kernel.machine, sysconf(_SC_PAGESIZE) >> 10);
	print_distribution(out);
	if (model.size)
		fprintf(out, "board     %s (%s)\n", model.data, compatible.data);
	else
		fprintf(out, "board     unknown: there is no device tree\n");
	fprintf(out, "chip      %s\n", chip_name(chip_from_fuses()));
	fprintf(out, "memory    %ld MiB\n", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20);
}
