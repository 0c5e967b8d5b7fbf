# SPDX-License-Identifier: GPL-2.0-only

obj-$(CONFIG_DRM_ACCEL_SALVO) += salvo.o
obj-$(CONFIG_DRM_ACCEL_SALVO_KUNIT_TEST) += salvo_kunit.o

salvo-y := \
	salvo_arbiter.o \
	salvo_array.o \
	salvo_bo.o \
	salvo_cache.o \
	salvo_client.o \
	salvo_copy.o \
	salvo_core.o \
	salvo_deps.o \
	salvo_devfreq.o \
	salvo_device.o \
	salvo_drv.o \
	salvo_dump.o \
	salvo_fence.o \
	salvo_hw.o \
	salvo_job.o \
	salvo_latency.o \
	salvo_mmap.o \
	salvo_power.o \
	salvo_prime.o \
	salvo_probe.o \
	salvo_program.o \
	salvo_queue.o \
	salvo_submit.o \
	salvo_turns.o \
	salvo_vm.o \
	salvo_wait.o

include $(src)/image/Makefile.objects
include $(src)/rocket/Makefile.objects
include $(src)/tests/Makefile.objects

ccflags-y += -I$(src)
