// SPDX-License-Identifier: MIT
#include "memory.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util.h"

/* For programs, activations and whatever else the process has yet to touch. */
#define MARGIN		(64 * MIB)

struct cgroup_files {
	const char *controller;		/* as in /proc/self/cgroup */
	const char *root;
	const char *limit;
	const char *usage;
	const char *file_pages[2];	/* keys of memory.stat */
};

static const struct cgroup_files cgroup_versions[] = {
	{ "::", "/sys/fs/cgroup", "memory.max", "memory.current",
	  { "active_file ", "inactive_file " } },
	{ ":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
	  { "total_active_file ", "total_inactive_file " } },
};

/* The number after @key on the first line that starts with it, or else @absent. */
static uint64_t read_number(const char *folder, const char *name, const char *key, uint64_t absent)
{
	char path[PATH_MAX + 32], line[256], *end;
	uint64_t value = absent;
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	file = fopen(path, "re");
	if (!file)
		return absent;
	while (fgets(line, sizeof(line), file)) {
		if (strncmp(line, key, strlen(key)) != 0)
			continue;
		value = strtoull(line + strlen(key), &end, 10);
		if (end == line + strlen(key))
			value = absent;
		break;
	}
	fclose(file);
	return value;
}

static uint64_t room_in_group(const struct cgroup_files *files, const char *folder)
{
	uint64_t limit = read_number(folder, files->limit, "", UINT64_MAX), usage;

	if (limit >= memory_total())
		return UINT64_MAX;
	usage = read_number(folder, files->usage, "", 0);
	for (size_t i = 0; i < ARRAY_SIZE(files->file_pages); i++)
		limit += read_number(folder, "memory.stat", files->file_pages[i], 0);
	return limit - MIN(limit, usage);
}

static uint64_t room_in_ancestors(const struct cgroup_files *files, const char *line)
{
	const char *group = strstr(line, files->controller);
	uint64_t least = UINT64_MAX;
	char folder[PATH_MAX];

	if (!group)
		return least;
	group += strlen(files->controller);
	snprintf(folder, sizeof(folder), "%s%.*s", files->root, (int)strcspn(group, "\n"), group);
	for (; strlen(folder) >= strlen(files->root); *strrchr(folder, '/') = '\0') {
		uint64_t room = room_in_group(files, folder);

		least = MIN(least, room);
	}
	return least;
}

uint64_t memory_total(void)
{
	return (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

uint64_t memory_available(void)
{
	uint64_t least = read_number("/proc", "meminfo", "MemAvailable:", memory_total() / 1024);
	FILE *groups = fopen("/proc/self/cgroup", "re");
	char line[PATH_MAX];

	least *= 1024;
	while (groups && fgets(line, sizeof(line), groups)) {
		for (size_t i = 0; i < ARRAY_SIZE(cgroup_versions); i++) {
			uint64_t room = room_in_ancestors(&cgroup_versions[i], line);

			least = MIN(least, room);
		}
	}
	if (groups)
		fclose(groups);
	return least - MIN(least, MARGIN);
}

static size_t into_page(const void *address)
{
	return (uintptr_t)address % sysconf(_SC_PAGESIZE);
}

void memory_discard(void *start, size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE);
	size_t head = MIN(size, (page - into_page(start)) % page);
	size_t whole = (size - head) / page * page;
	char *bytes = start;

	memset(bytes, 0, head);
	/* Locked pages cannot be given back. */
	if (madvise(bytes + head, whole, MADV_DONTNEED))
		memset(bytes + head, 0, whole);
	memset(bytes + head + whole, 0, size - head - whole);
}

static bool is_shared_read_only(uintptr_t start, size_t size)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char *line = NULL, *rest;
	bool found = false;
	size_t capacity;

	if (!maps)
		return false;
	while (getline(&line, &capacity, maps) > 0) {
		uintptr_t first = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);

		if (end > start) {
			found = first <= start && start + size <= end && !strncmp(rest, " r--s", 5);
			break;
		}
	}
	free(line);
	fclose(maps);
	return found;
}

const void *memory_borrow(const void *data, size_t size)
{
	size_t offset = into_page(data);
	char *copy;

	if (!is_shared_read_only((uintptr_t)data, size))
		return NULL;
	/* An old size of zero asks for another mapping of the same pages. */
	copy = mremap((char *)data - offset, 0, offset + size, MREMAP_MAYMOVE);
	return copy == MAP_FAILED ? NULL : copy + offset;
}

void memory_give_back(const void *borrowed, size_t size)
{
	munmap((char *)borrowed - into_page(borrowed), into_page(borrowed) + size);
}

void memory_set_aside(const void *borrowed, size_t size)
{
	madvise((char *)borrowed - into_page(borrowed), into_page(borrowed) + size, MADV_DONTNEED);
}
