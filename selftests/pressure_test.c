// SPDX-License-Identifier: MIT
/* Who pays for memory, who dies for it, and how soon. */

#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/fixture.h"

#define CGROUP	"/sys/fs/cgroup/salvo-test"
#define MIB	(1 << 20)

FIXTURE(pressure) { struct npu npu; };

static bool remove_cgroup(void)
{
	try_write_text(CGROUP "/cgroup.kill", "1");
	return eventually(!rmdir(CGROUP) || errno == ENOENT);
}

FIXTURE_SETUP(pressure)
{
	NEED_ROOT();
	NEED(!try_write_text("/sys/fs/cgroup/cgroup.subtree_control", "+memory"),
	     "the memory cgroup");
	npu_setup(&self->npu);
	ASSERT_TRUE(remove_cgroup());
	must(mkdir(CGROUP, 0755));
}

FIXTURE_TEARDOWN(pressure)
{
	must(try_write_text("/sys/fs/cgroup/cgroup.procs", "0"));
	EXPECT_TRUE(remove_cgroup());
	npu_teardown();
}

static void join_cgroup(void)
{
	must(try_write_text(CGROUP "/cgroup.procs", "0"));
}

static long long charged(void)
{
	return read_number(CGROUP "/memory.current");
}

/* The kernel charges in batches, so these allow half. */
TEST_F_TIMEOUT(pressure, programs_and_buffers_are_charged, 300)
{
	const u32 tasks = 2000, words_per_task = 73;
	struct source source;
	long long before;

	source_sum(&source, tasks);
	join_cgroup();
	before = charged();
	program_from(self->npu.fd, &source);
	EXPECT_LT(before + tasks * words_per_task * sizeof(u64) / 2, charged());
	before = charged();
	buffer_create(self->npu.fd, 4 * MIB);
	EXPECT_LT(before + 2 * MIB, charged());
}

/* Adding a point walks its timeline, so these are many and short. */
TEST_F_TIMEOUT(pressure, timeline_points_are_charged, 300)
{
	const u32 sets = 25, points = 10, per_job = 64, bytes_per_point = 128;
	struct drm_salvo_sync *outs = calloc(sets * per_job, sizeof(*outs));
	struct sum *sum = &self->npu.sum;
	long long before;

	NEED_GATE(&self->npu);
	ASSERT_NE(NULL, outs);
	for (u32 i = 0; i < sets * per_job; i++)
		outs[i].handle = syncobj_create(sum->fd);
	behind_gate(&self->npu, sum);
	join_cgroup();
	before = charged();
	for (u32 point = 1; point <= points; point++) {
		for (u32 i = 0; i < sets * per_job; i++)
			outs[i].point = point;
		for (u32 set = 0; set < sets; set++) {
			sum->job.out_syncs = ARRAY_OF(&outs[set * per_job], per_job);
			sum_submit(sum);
		}
	}
	EXPECT_LT(before + sets * points * per_job * bytes_per_point / 2, charged());
	gate_open(&self->npu.gate);
	EXPECT_TRUE(sum_completes(sum));
}

TEST_F_TIMEOUT(pressure, a_buffer_past_the_limit_is_refused_and_leaves_nothing, 300)
{
	struct buffer buffer;

	must(try_write_text(CGROUP "/memory.max", "%d", 32 * MIB));
	join_cgroup();
	EXPECT_EQ(-ENOMEM, try_buffer_create(self->npu.fd, 40 * MIB, &buffer));
	EXPECT_EQ(0, try_buffer_create(self->npu.fd, 24 * MIB, &buffer));
}

static void be_the_neighbour(void)
{
	must(mmap(NULL, 16 * MIB, PROT_READ | PROT_WRITE,
		  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED ? -1 : 0);
}

/* It never touches the buffer, which is no less pinned for that. */
static void be_the_client(void)
{
	buffer_create(must(try_open_npu()), 96 * MIB);
}

/* How much the OOM killer wants a child that has done @work. */
static long long oom_score_after(void (*work)(void))
{
	pid_t child = must(fork());
	char path[64];

	if (!child) {
		join_cgroup();
		work();
		publish_rss();
		raise(SIGSTOP);
		_exit(0);
	}
	must(waitpid(child, NULL, WUNTRACED));
	snprintf(path, sizeof(path), "/proc/%d/oom_score", child);
	return read_number(path);
}

TEST_F_TIMEOUT(pressure, the_oom_killer_prefers_the_client_to_its_neighbour, 300)
{
	EXPECT_GT(oom_score_after(be_the_client), oom_score_after(be_the_neighbour));
}

TEST_F_TIMEOUT(pressure, a_kill_stops_a_large_allocation, 300)
{
	const long long size = 512LL * MIB;
	long long at_kill;
	pid_t client;

	NEED(number_after(read_text("/proc/meminfo"), "MemAvailable:") * 1024 > size,
	     "512 MiB of free memory");
	client = must(fork());
	if (!client) {
		join_cgroup();
		buffer_create(self->npu.fd, size);
		_exit(0);
	}
	ASSERT_TRUE(eventually(charged() > 4 * MIB));
	must(kill(client, SIGKILL));
	at_kill = read_number(CGROUP "/memory.peak");
	must(waitpid(client, NULL, 0));

	ASSERT_GT(size - 64 * MIB, at_kill);
	EXPECT_GT(at_kill + 16 * MIB, read_number(CGROUP "/memory.peak"));
	EXPECT_TRUE(eventually(charged() < 4 * MIB));
}

TEST_HARNESS_MAIN
