// SPDX-License-Identifier: MIT
/* The room for pinned memory, on made-up copies of proc and sys. */
#include <libgen.h>

#include "device/room.h"
#include "tests/lib/support.h"

#define MIB	(1ULL << 20)
#define V2	"sys/fs/cgroup/"
#define V1	"sys/fs/cgroup/memory/"

static char root[64];

static void put(const char *name, const char *text)
{
	char path[256], folder[256];

	snprintf(path, sizeof(path), "%s/%s", root, name);
	assert_int_equal(make_directories(dirname(strcpy(folder, path))), 0);
	assert_int_equal(write_file(path, NULL, 0, text, strlen(text)), 0);
}

static int make_root(void **state __maybe_unused)
{
	return !mkdtemp(strcpy(root, "/tmp/salvo-room-XXXXXX"));
}

static int remove_root(void **state __maybe_unused)
{
	char command[80];

	snprintf(command, sizeof(command), "rm -r %s", root);
	return system(command);
}

static void assert_room(u64 mib, const char *bound)
{
	assert_int_equal(room_find(root).bytes, mib * MIB);
	assert_non_null(strstr(room_find(root).bound, bound));
}

static void put_meminfo(bool swap)
{
	char text[256];

	snprintf(text, sizeof(text), "MemTotal:  4194304 kB\nMemFree: 1024 kB\n%s%s%s",
		 "MemAvailable:  1048576 kB\nSwapCached: 4 kB\n",
		 swap ? "SwapFree: 512000 kB\n" : "SwapFree: 0 kB\n", "AnonPages: 102400 kB\n");
	put("proc/meminfo", text);
}

static void the_system(void **state __maybe_unused)
{
	assert_int_equal(room_find(root).bytes, U64_MAX);
	put_meminfo(false);
	assert_room(1024 - 32, "system");
	put_meminfo(true);
	assert_room(1024 + 100 - 32, "system");
}

static void the_tightest_ancestor(void **state __maybe_unused)
{
	put_meminfo(false);
	put("proc/self/cgroup", "0::/a/b/c\n");
	put(V2 "a/b/c/memory.max", "max\n");
	assert_room(1024 - 32, "system");
	put(V2 "a/b/memory.max", "536870912\n");
	assert_room(512 - 32, "cgroup");
	put(V2 "a/memory.max", "134217728\n");
	put(V2 "a/memory.current", "104857600\n");
	put(V2 "a/memory.stat", "anon_thp 1\nanon 20971520\nfile 99\ninactive_file 10485760\n"
	    "active_file 5242880\n");
	assert_room(128 - 100 + 15 - 16, "cgroup");
	put_meminfo(true);
	assert_room(128 - 100 + 15 + 20 - 16, "cgroup");
	put(V2 "a/memory.swap.max", "0\n");
	assert_room(128 - 100 + 15 - 16, "cgroup");
	put(V2 "a/memory.current", "204857600\n");
	assert_room(0, "cgroup");
}

static void a_container_on_the_first_version(void **state __maybe_unused)
{
	put_meminfo(false);
	put("proc/self/cgroup", "5:cpu,cpuacct:/\n4:memory:/docker/0123\n0::/\n");
	put(V1 "memory.limit_in_bytes", "9223372036854771712\n");
	assert_room(1024 - 32, "system");
	put(V1 "memory.limit_in_bytes", "268435456\n");
	put(V1 "memory.usage_in_bytes", "104857600\n");
	put(V1 "memory.stat", "inactive_file 1\ntotal_inactive_file 52428800\n");
	assert_room(256 - 100 + 50 - 32, "cgroup");
}

static void the_check_can_be_left_out(void **state __maybe_unused)
{
	assert_refused(room_check(BIT_ULL(60), "the model"), ENOMEM, "the model needs");
	setenv("SALVO_OVERCOMMIT", "1", true);
	assert_ok(room_check(BIT_ULL(60), "the model"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(the_system, make_root, remove_root),
		cmocka_unit_test_setup_teardown(the_tightest_ancestor, make_root, remove_root),
		cmocka_unit_test_setup_teardown(a_container_on_the_first_version, make_root,
						remove_root),
		cmocka_unit_test(the_check_can_be_left_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
