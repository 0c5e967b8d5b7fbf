// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <linux/dma-buf.h>
#include <linux/udmabuf.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "system.h"

#define NOBODY		65534
#define LAB_CONTROL	"/dev/salvo-lab"

/* Neither interface has a header among those that distributions install. */
struct sw_sync_fence {
	u32 value;
	char name[32];
	s32 fd;
};

#define SW_SYNC_CREATE		_IOWR('W', 0, struct sw_sync_fence)
#define SW_SYNC_ADVANCE		_IOW('W', 1, u32)
#define VGEM_FENCE_ATTACH	DRM_IOWR(DRM_COMMAND_BASE + 1, u32[4])
#define VGEM_FENCE_SIGNAL	DRM_IOW(DRM_COMMAND_BASE + 2, u32[2])
#define VGEM_FENCE_WRITE	1

static const char *first_match(const char *pattern)
{
	static char path[256];
	glob_t matches;

	if (glob(pattern, 0, NULL, &matches))
		return NULL;
	snprintf(path, sizeof(path), "%s", matches.gl_pathv[0]);
	globfree(&matches);
	return path;
}

static int try_open(const char *pattern, int flags)
{
	int fd = open(first_match(pattern) ?: pattern, flags | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

bool exists(const char *path)
{
	return first_match(path);
}

static const char *read_and_close(int fd)
{
	static char text[1 << 18];
	size_t used = 0, got;

	while ((got = must(read(fd, text + used, sizeof(text) - 1 - used))))
		used += got;
	text[used] = '\0';
	close(fd);
	return text;
}

const char *read_text(const char *path)
{
	return read_and_close(must_succeed(try_open(path, O_RDONLY), path, __FILE__, __LINE__));
}

long long read_number(const char *path)
{
	return strtoll(read_text(path), NULL, 0);
}

int try_write_text(const char *path, const char *format, ...)
{
	int fd = try_open(path, O_WRONLY | O_TRUNC), ret;
	va_list args;

	if (fd < 0)
		return fd;
	va_start(args, format);
	ret = vdprintf(fd, format, args) < 0 ? -errno : 0;
	va_end(args);
	close(fd);
	return ret;
}

long long number_after(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	must_succeed(found ? 0 : -ENOKEY, key, __FILE__, __LINE__);
	return strtoll(found + strlen(key), NULL, 0);
}

/* Before 6.2, a thread keeps changes of its RSS to itself until it has had 64 page faults. */
void publish_rss(void)
{
	size_t page = getpagesize();
	char *scratch = mmap(NULL, page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(scratch == MAP_FAILED ? -errno : 0);
	for (int i = 0; i < 128; i++) {
		*scratch = 1;
		madvise(scratch, page, MADV_DONTNEED);
	}
	munmap(scratch, page);
}

void drop_privileges(void)
{
	if (geteuid() || node_is_fake())
		return;
	must(setgroups(0, NULL));
	must(setgid(NOBODY));
	must(setuid(NOBODY));
	/* Or /proc/self would stay root's. */
	must(prctl(PR_SET_DUMPABLE, 1));
}

bool npu_is_asleep(void)
{
	return !strcmp(read_text(NPU_SYSFS "/power/runtime_status"), "suspended\n") &&
	       (!lab_present() || !lab_count("powered"));
}

bool npu_is_unused(void)
{
	const char *usage = NPU_SYSFS "/power/runtime_usage", *users = "/sys/module/salvo/refcnt";

	return npu_is_asleep() && !(exists(usage) && read_number(usage)) &&
	       !(exists(users) && read_number(users));
}

static void close_with_sw_sync(struct gate *gate)
{
	struct sw_sync_fence fence = { .value = 1, .name = "gate" };

	must(try_ioctl(gate->fd, SW_SYNC_CREATE, &fence));
	gate->sync_file = fence.fd;
}

/* vgem gives up and signals after ten seconds, which is long enough. */
static void close_with_vgem(struct gate *gate)
{
	struct drm_mode_create_dumb buffer = { .width = 1, .height = 1, .bpp = 32 };
	struct dma_buf_export_sync_file export = { .flags = DMA_BUF_SYNC_READ };
	u32 attach[4] = { 0, VGEM_FENCE_WRITE };
	int dma_buf;

	must(try_ioctl(gate->fd, DRM_IOCTL_MODE_CREATE_DUMB, &buffer));
	dma_buf = buffer_export(gate->fd, buffer.handle);
	attach[0] = buffer.handle;
	must(try_ioctl(gate->fd, VGEM_FENCE_ATTACH, attach));
	must(try_ioctl(dma_buf, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &export));
	close(dma_buf);
	gate->vgem_fence = attach[2];
	gate->sync_file = export.fd;
}

bool gate_close(struct gate *gate)
{
	const char *card;
	char node[64];

	if (node_is_fake()) {
		*gate = (struct gate){ .fd = -1, .sync_file = atoi(lab("gate=new")) };
		return true;
	}

	*gate = (struct gate){ .fd = try_open("/sys/kernel/debug/sync/sw_sync", O_RDWR) };
	if (gate->fd >= 0) {
		close_with_sw_sync(gate);
		return true;
	}

	card = first_match("/sys/devices/*/vgem/drm/card*");
	if (!card)
		return false;
	snprintf(node, sizeof(node), "/dev/dri/%s", basename(card));
	gate->fd = try_open(node, O_RDWR);
	if (gate->fd >= 0)
		close_with_vgem(gate);
	return gate->fd >= 0;
}

void gate_open(struct gate *gate)
{
	u32 signal[2] = { gate->vgem_fence };

	if (node_is_fake())
		lab("gate=%d", gate->sync_file);
	else if (gate->vgem_fence)
		must(try_ioctl(gate->fd, VGEM_FENCE_SIGNAL, signal));
	else
		must(try_ioctl(gate->fd, SW_SYNC_ADVANCE, &(u32){ 1 }));
}

int try_udmabuf_create(size_t size, void **data)
{
	struct udmabuf_create args = { .flags = UDMABUF_FLAGS_CLOEXEC, .size = size };
	int fd = try_open("/dev/udmabuf", O_RDWR), dma_buf;

	if (fd < 0)
		return fd;
	args.memfd = must(memfd_create("udmabuf", MFD_CLOEXEC | MFD_ALLOW_SEALING));
	must(ftruncate(args.memfd, size));
	must(fcntl(args.memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	dma_buf = must(ioctl(fd, UDMABUF_CREATE, &args));
	*data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, args.memfd, 0);
	close(args.memfd);
	close(fd);
	return *data == MAP_FAILED ? -ENOMEM : dma_buf;
}

bool trace_start(const char *events)
{
	if (!exists(TRACING "/trace"))
		mount("tracefs", TRACING, "tracefs", 0, NULL);
	return !try_write_text(TRACING "/trace", "\n") &&
	       !try_write_text(TRACING "/set_event", "%s\n", events);
}

const char *trace_stop(void)
{
	must(try_write_text(TRACING "/set_event", "\n"));
	return read_text(TRACING "/trace");
}

bool lab_present(void)
{
	return exists(LAB_CONTROL);
}

static void *fake_node_control(void)
{
	return dlsym(RTLD_DEFAULT, "salvo_sim_control");
}

bool node_is_fake(void)
{
	return fake_node_control();
}

bool model_present(void)
{
	return node_is_fake() || lab_present();
}

static const char *tell_fake_node(const char *command)
{
	bool (*control)(const char *command, char *reply, size_t size) = fake_node_control();
	static char reply[1024];
	size_t length;

	must_succeed(control(command, reply, sizeof(reply) - 1) ? 0 : -EINVAL, command, __FILE__,
		     __LINE__);
	/* As the lab's replies end. */
	length = strlen(reply);
	memcpy(reply + length, "\n", sizeof("\n"));
	return reply;
}

const char *lab(const char *format, ...)
{
	char command[256];
	va_list args;
	int fd;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	if (node_is_fake())
		return tell_fake_node(command);

	fd = must(try_open(LAB_CONTROL, O_RDWR));
	must_succeed(dprintf(fd, "%s", command), command, __FILE__, __LINE__);
	return read_and_close(fd);
}

void lab_task_ns(s64 ns)
{
	lab("task-ns=%lld", (long long)ns);
}

long long lab_count(const char *name)
{
	char all[1024], key[32];
	int used = snprintf(all, sizeof(all), " %s", lab("counters"));

	snprintf(all + used - 1, sizeof(all) - used, " %s", lab("stats"));
	snprintf(key, sizeof(key), " %s=", name);
	return number_after(all, key);
}

void lab_reset(void)
{
	lab("inject=none");
	lab("task-ns=auto");
	lab("fault-replay=on");
	lab("fault-irq=on");
	lab("clear");
}
