// SPDX-License-Identifier: MIT
/* Files, buffers, programs, cores and the module may each go away while jobs are queued. */

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "common/fixture.h"
#include "common/upset.h"

NPU_FIXTURE(lifetime, false)
NPU_FIXTURE(lifetime_as_root, true)

static void close_client(struct sum *sum)
{
	/* A mapping would keep the file open. */
	for (int slot = 0; slot < SUM_SLOTS; slot++)
		must(munmap(sum->buffers[slot].data, sum->buffers[slot].size));
	must(close(sum->fd));
}

static void slow_down(void)
{
	if (lab_present())
		lab_task_ns(100 * MS);
}

static bool a_new_client_works(void)
{
	struct sum sum;
	bool works;

	sum_init(&sum, must(try_open_npu()), TASKS, 0);
	works = sum_runs(&sum);
	close_client(&sum);
	return works;
}

TEST_F(lifetime, a_job_keeps_its_buffers_and_its_program)
{
	struct sum *sum = &self->npu.sum, successor;

	NEED_GATE(&self->npu);
	behind_gate(&self->npu, sum);
	sum_submit(sum);
	buffer_close(sum->fd, &sum->buffers[SLOT_A]);
	buffer_close(sum->fd, &sum->buffers[SLOT_B]);
	must(try_program_destroy(sum->fd, sum->job.program));

	/* These would take the freed addresses. */
	sum_init(&successor, sum->fd, TASKS, 0);
	gate_open(&self->npu.gate);
	EXPECT_TRUE(sum_completes(sum));
	EXPECT_TRUE(sum_runs(&successor));
}

TEST_F(lifetime, closing_cancels_what_has_not_started)
{
	struct sum *sum = &self->npu.sum;
	int fence;

	NEED_GATE(&self->npu);
	behind_gate(&self->npu, sum);
	fence = sum_submit_fenced(sum);
	close_client(sum);
	/* A fence must not end before those that it depends on. */
	EXPECT_EQ(0, sync_file_status(fence, SETTLE_NS));
	gate_open(&self->npu.gate);
	EXPECT_EQ(-ECANCELED, sync_file_status(fence, PATIENCE_NS));
	if (!node_is_fake())
		EXPECT_TRUE(eventually(npu_is_asleep()));
}

TEST_F(lifetime, a_running_job_and_an_export_outlive_their_file)
{
	struct sum *sum = &self->npu.sum, heir;
	size_t size = sum->buffers[SLOT_OUT].size;
	int dma_buf, fence;
	u32 handle;

	NEED_KERNEL("PRIME");
	dma_buf = buffer_export(sum->fd, sum->buffers[SLOT_OUT].handle);
	slow_down();
	fence = sum_submit_fenced(sum);
	ASSERT_TRUE(eventually(sync_file_status(fence, 0) || (lab_present() && lab_count("busy"))));
	close_client(sum);
	ASSERT_EQ(1, sync_file_status(fence, PATIENCE_NS));

	sum_init(&heir, self->npu.other_fd, TASKS, 0);
	must(try_buffer_import(heir.fd, dma_buf, &handle));
	must(try_buffer_sync(heir.fd, handle, 0, size, DRM_SALVO_CACHE_INVALIDATE));
	EXPECT_TRUE(sum_matches(sum, mmap(NULL, size, PROT_READ, MAP_SHARED, dma_buf, 0)));
}

TEST_F(lifetime_as_root, a_killed_client_costs_nobody_else)
{
	int ready[2];
	pid_t victim;

	NEED_KERNEL("an NPU that processes share");
	slow_down();
	must(pipe(ready));
	victim = must(fork());
	if (!victim) {
		struct sum sum;

		sum_init(&sum, must(try_open_npu()), 1, self->npu.first_core);
		for (int i = 0; i < 200; i++)
			sum_submit(&sum);
		close(ready[1]);
		verdict_of(sum.fd, &sum.job);
		_exit(0);
	}
	close(ready[1]);
	ASSERT_EQ(0, read(ready[0], &(char){ 0 }, 1));
	must(kill(victim, SIGKILL));
	must(waitpid(victim, NULL, 0));

	EXPECT_TRUE(sum_runs(&self->npu.sum));
	EXPECT_TRUE(eventually(npu_is_asleep()));
	if (lab_present())
		EXPECT_GT(200, lab_count("kicks"));
}

TEST(opening_and_closing_leaves_nothing)
{
	NEED_KERNEL("sysfs");
	for (int i = 0; i < 50; i++)
		ASSERT_TRUE(a_new_client_works());
	EXPECT_TRUE(eventually(npu_is_unused()));
}

TEST(a_refused_job_holds_nothing)
{
	struct drm_salvo_sync no_such_syncobj = { .handle = 12345 };
	struct drm_salvo_job jobs[2];
	struct sum sum;

	NEED_KERNEL("sysfs");
	sum_init(&sum, must(try_open_npu()), TASKS, 0);
	jobs[0] = sum.job;
	jobs[1] = sum.job;
	jobs[1].out_syncs = ARRAY_OF(&no_such_syncobj, 1);
	EXPECT_EQ(-ENOENT, try_submit(sum.fd, jobs, 2));
	close_client(&sum);
	EXPECT_TRUE(eventually(npu_is_unused()));
}

TEST_F(lifetime_as_root, unbinding_ends_every_job_with_enodev)
{
	struct sum *gated = &self->npu.sum, running;
	int gated_fence, running_fence, status;
	struct buffer buffer;
	const char *cores[3];

	NEED_ROOT();
	NEED_GATE(&self->npu);
	list_cores(cores);
	sum_init(&running, self->npu.other_fd, TASKS, 0);
	behind_gate(&self->npu, gated);
	gated_fence = sum_submit_fenced(gated);
	if (lab_present())
		lab("inject=hang");
	running_fence = sum_submit_fenced(&running);
	set_bound(cores[0], false);

	/* On a board the job may have won the race, and on a slow host the watchdog. */
	status = sync_file_status(running_fence, PATIENCE_NS);
	EXPECT_TRUE(status == -ENODEV || status == (lab_present() ? -ETIMEDOUT : 1));
	EXPECT_EQ(-ENODEV, try_buffer_create(gated->fd, 1, &buffer));
	EXPECT_EQ(-ENODEV, try_submit(gated->fd, &gated->job, 1));
	EXPECT_GT(0, try_open_npu());
	EXPECT_EQ(0, *(u16 *)gated->buffers[SLOT_OUT].data);
	if (lab_present()) {
		EXPECT_TRUE(eventually(!lab_count("powered")));
		lab_reset();
	}

	/* The old device's last job ends beside the new device. */
	set_bound(cores[0], true);
	gate_open(&self->npu.gate);
	EXPECT_EQ(-ENODEV, sync_file_status(gated_fence, PATIENCE_NS));
	EXPECT_TRUE(a_new_client_works());
	EXPECT_TRUE(eventually(npu_is_asleep()));
}

TEST(cores_bind_in_any_order)
{
	const char *cores[3];
	struct sum sum;
	size_t count;

	NEED_ROOT();
	count = list_cores(cores);
	for (size_t first = 0; first < count; first++) {
		for (size_t i = 0; i < count; i++)
			set_bound(cores[(first + i) % count], false);
		for (size_t i = count; i--;) {
			EXPECT_GT(0, try_open_npu());
			set_bound(cores[(first + i) % count], true);
		}
		for (u32 core = 1; core < 8; core <<= 1) {
			int fd = must(try_open_npu());

			sum_init(&sum, fd, TASKS, core & get_param(fd, DRM_SALVO_PARAM_CORE_MASK));
			EXPECT_TRUE(sum_runs(&sum));
			close_client(&sum);
		}
	}
	EXPECT_TRUE(eventually(npu_is_unused()));
}

TEST(only_cores_with_an_iommu_are_bound)
{
	int fd = must(try_open_npu());
	const char *cores[3];
	char path[128];
	size_t count;

	NEED_KERNEL("sysfs");
	count = list_cores(cores);
	EXPECT_EQ(count, __builtin_popcount(get_param(fd, DRM_SALVO_PARAM_CORE_MASK)));
	for (size_t i = 0; i < count; i++) {
		snprintf(path, sizeof(path), DRIVER_SYSFS "/%s/iommu_group", cores[i]);
		EXPECT_TRUE(exists(path));
	}
}

static int try_unload(void)
{
	return syscall(SYS_delete_module, "salvo", O_NONBLOCK) ? -errno : 0;
}

TEST(a_sync_file_outlives_its_file_and_device_and_pins_the_module)
{
	const char *cores[3];
	struct sum sum;
	int fence;

	NEED_ROOT();
	NEED(exists("/sys/module/salvo/refcnt"), "salvo as a module");
	list_cores(cores);
	sum_init(&sum, must(try_open_npu()), TASKS, 0);
	fence = sum_submit_fenced(&sum);
	ASSERT_TRUE(sum_completes(&sum));
	close_client(&sum);
	set_bound(cores[0], false);

	sleep_ns(SETTLE_NS);
	EXPECT_EQ(-EWOULDBLOCK, try_unload());
	EXPECT_EQ(1, sync_file_status(fence, 0));
	close(fence);
	EXPECT_TRUE(eventually(!try_unload()));

	ASSERT_EQ(0, system("modprobe salvo"));
	EXPECT_TRUE(a_new_client_works());
}

TEST(the_module_reloads_straight_after_a_job)
{
	NEED_ROOT();
	NEED(exists("/sys/module/salvo/refcnt"), "salvo as a module");
	for (int round = 0; round < 3; round++) {
		ASSERT_TRUE(a_new_client_works());
		ASSERT_TRUE(eventually(!try_unload()));
		if (lab_present())
			EXPECT_TRUE(eventually(!lab_count("powered")));
		ASSERT_EQ(0, system("modprobe salvo"));
	}
	EXPECT_TRUE(a_new_client_works());
}

TEST_HARNESS_MAIN
