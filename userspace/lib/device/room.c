// SPDX-License-Identifier: MIT
/*
 * A buffer is pinned. One that does not fit calls in the OOM killer, which leaves the user no
 * message and may take another process, so the library asks first.
 */
#include "room.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "error.h"

#define MIB		(1ULL << 20)
/* Left for the caller's heap, page tables and neighbours: an eighth of the whole, up to this. */
#define MAX_HEADROOM	(32 * MIB)
/* Small buffers are checked together, because a check reads several files. */
#define CHECK_STEP	MIB

static const struct hierarchy {
	/* As in /proc/self/cgroup, between the colons. */
	const char *controller;
	const char *mount, *limit, *usage;
	/* What the keys of memory.stat start with when they include a group's children. */
	const char *total;
	const char *anonymous;
} hierarchies[] = {
	{ "", "/sys/fs/cgroup", "memory.max", "memory.current", "", "anon" },
	{ "memory", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
	  "total_", "rss" },
};

static FILE *open_in(const char *folder, const char *name)
{
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s/%s", folder, name) >= (int)sizeof(path))
		return NULL;
	return fopen(path, "re");
}

/* The number after "@prefix@key" at the start of a line, or else @absent. */
static u64 read_number(const char *folder, const char *name, const char *prefix, const char *key,
		       u64 absent)
{
	FILE *file = open_in(folder, name);
	char line[128], start[64], *end;
	size_t length = snprintf(start, sizeof(start), "%s%s", prefix, key);
	u64 value = absent;

	if (!file)
		return absent;
	while (fgets(line, sizeof(line), file)) {
		if (strncmp(line, start, length) != 0 || (length && line[length] != ' '))
			continue;
		value = strtoull(line + length, &end, 10);
		if (end == line + length)
			value = absent;
		break;
	}
	fclose(file);
	return value;
}

static u64 read_meminfo(const char *root, const char *key)
{
	return read_number(root, "proc/meminfo", "", key, 0) * 1024;
}

static u64 less(u64 a, u64 b)
{
	return a - min(a, b);
}

static void narrow(struct room *room, u64 free, u64 whole, const char *bound)
{
	free = less(free, min_t(u64, whole / 8, MAX_HEADROOM));
	if (free < room->bytes)
		*room = (struct room){ free, bound };
}

/* The kernel would drop file pages and swap out anonymous ones before it killed anything. */
static void narrow_to_group(struct room *room, const struct hierarchy *kind, const char *group,
			    u64 swap)
{
	u64 limit = read_number(group, kind->limit, "", "", U64_MAX), kept;

	/* The first version's word for no limit is a number near this. */
	if (limit >= BIT_ULL(62))
		return;
	swap = min(swap, less(read_number(group, "memory.swap.max", "", "", U64_MAX),
			      read_number(group, "memory.swap.current", "", "", 0)));
	swap = min(swap, read_number(group, "memory.stat", kind->total, kind->anonymous, 0));
	kept = less(read_number(group, kind->usage, "", "", 0),
		    swap + read_number(group, "memory.stat", kind->total, "active_file", 0) +
		    read_number(group, "memory.stat", kind->total, "inactive_file", 0) +
		    read_number(group, "memory.stat", kind->total, "slab_reclaimable", 0));
	narrow(room, less(limit, kept), limit, "this process's cgroup");
}

/* Any ancestor may set the limit. In a container, only the topmost of these paths may exist. */
static void narrow_to_ancestors(struct room *room, const struct hierarchy *kind, const char *root,
				const char *path, u64 swap)
{
	char group[PATH_MAX];
	size_t top = strlen(root) + strlen(kind->mount);

	if (snprintf(group, sizeof(group), "%s%s%s/", root, kind->mount,
		     strcmp(path, "/") ? path : "") >= (int)sizeof(group))
		return;
	for (char *slash; (slash = strrchr(group + top, '/'));) {
		*slash = '\0';
		narrow_to_group(room, kind, group, swap);
	}
}

static void narrow_to_groups(struct room *room, const char *root, u64 swap)
{
	FILE *file = open_in(root, "proc/self/cgroup");
	char line[PATH_MAX];

	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		char *path = line, *controller;

		line[strcspn(line, "\n")] = '\0';
		strsep(&path, ":");
		controller = strsep(&path, ":");
		for (size_t i = 0; path && i < ARRAY_SIZE(hierarchies); i++)
			if (!strcmp(controller, hierarchies[i].controller))
				narrow_to_ancestors(room, &hierarchies[i], root, path, swap);
	}
	fclose(file);
}

struct room room_find(const char *root)
{
	u64 whole = read_meminfo(root, "MemTotal:"), swap = read_meminfo(root, "SwapFree:");
	struct room room = { U64_MAX, "nothing" };

	if (whole)
		narrow(&room, read_meminfo(root, "MemAvailable:") +
		       min(swap, read_meminfo(root, "AnonPages:")), whole, "the system");
	narrow_to_groups(&room, root, swap);
	return room;
}

int room_check(u64 bytes, const char *what)
{
	static _Atomic u64 unchecked;
	const char *overcommit = secure_getenv("SALVO_OVERCOMMIT");
	struct room room;

	if (overcommit && !strcmp(overcommit, "1"))
		return 0;
	if (bytes < CHECK_STEP && atomic_fetch_add(&unchecked, bytes) + bytes < CHECK_STEP)
		return 0;
	room = room_find("");
	if (bytes > room.bytes)
		return fail(ENOMEM, "%s needs %.1f MiB of memory, and %s has %.1f MiB to spare",
			    what, (double)bytes / MIB, room.bound, (double)room.bytes / MIB);
	unchecked = 0;
	return 0;
}
