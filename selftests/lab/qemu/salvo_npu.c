// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The NPU model as a device of QEMU's virt machine, at the RK3588's addresses and interrupts.
 * The model is loaded at run time, so that a change to it does not rebuild QEMU.
 */
#include "qemu/osdep.h"

#include <dlfcn.h>

#include "exec/address-spaces.h"
#include "hw/irq.h"
#include "hw/qdev-properties.h"
#include "hw/sysbus.h"
#include "qapi/error.h"
#include "qemu/timer.h"
#include "sysemu/cpu-timers.h"

#include "npu.h"
#include "salvo_npu.h"

#define TYPE_SALVO_NPU	"salvo-npu"
#define FIRST_SPI	110

struct salvo_npu {
	SysBusDevice parent;
	MemoryRegion mmio;
	qemu_irq irq[NPU_CORES];
	QEMUTimer *timer;
	char *model_path;
	struct npu_host host;
	struct npu *npu;
	typeof(npu_mmio_read) *mmio_read;
	typeof(npu_mmio_write) *mmio_write;
	typeof(npu_advance) *advance;
};

static bool access_ram(uint64_t address, void *data, size_t size, bool write)
{
	MemTxAttrs ram_only = { .memory = 1 };

	return address_space_rw(&address_space_memory, address, ram_only, data, size, write) ==
	       MEMTX_OK;
}

static bool host_read(void *opaque, uint64_t address, void *data, size_t size)
{
	return access_ram(address, data, size, false);
}

static bool host_write(void *opaque, uint64_t address, const void *data, size_t size)
{
	return access_ram(address, (void *)data, size, true);
}

static void host_set_irq(void *opaque, unsigned int core, bool level)
{
	struct salvo_npu *device = opaque;

	qemu_set_irq(device->irq[core], level);
}

static void host_complain(void *opaque, const char *message)
{
	fprintf(stderr, "model complaint: %s\n", message);
}

static void advance(struct salvo_npu *device)
{
	uint64_t next = device->advance(device->npu, qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL));

	if (next == NPU_NEVER)
		timer_del(device->timer);
	else
		timer_mod(device->timer, next);
}

/* The guest's clock stands still meanwhile, or a slow host would trip the driver's watchdog. */
static void run_due_tasks(void *opaque)
{
	if (icount_enabled()) {
		advance(opaque);
		return;
	}
	cpu_disable_ticks();
	advance(opaque);
	cpu_enable_ticks();
}

static uint64_t device_read(void *opaque, hwaddr offset, unsigned int size)
{
	struct salvo_npu *device = opaque;

	return device->mmio_read(device->npu, NPU_MMIO_BASE + offset);
}

static void device_write(void *opaque, hwaddr offset, uint64_t value, unsigned int size)
{
	struct salvo_npu *device = opaque;

	device->mmio_write(device->npu, NPU_MMIO_BASE + offset, value);
	run_due_tasks(device);
}

static const MemoryRegionOps mmio_ops = {
	.read = device_read,
	.write = device_write,
	.endianness = DEVICE_LITTLE_ENDIAN,
	.valid = { .min_access_size = 4, .max_access_size = 4 },
};

static void realize(DeviceState *state, Error **error)
{
	struct salvo_npu *device = (struct salvo_npu *)state;
	void *model = dlopen(device->model_path, RTLD_NOW);
	typeof(npu_create) *create = model ? dlsym(model, "npu_create") : NULL;

	if (!create) {
		error_setg(error, "cannot load the NPU model: %s", dlerror());
		return;
	}
	device->mmio_read = dlsym(model, "npu_mmio_read");
	device->mmio_write = dlsym(model, "npu_mmio_write");
	device->advance = dlsym(model, "npu_advance");
	device->host = (struct npu_host){
		.opaque = device,
		.read = host_read,
		.write = host_write,
		.set_irq = host_set_irq,
		.complain = host_complain,
	};
	device->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, run_due_tasks, device);
	memory_region_init_io(&device->mmio, OBJECT(state), &mmio_ops, device, TYPE_SALVO_NPU,
			      NPU_MMIO_SIZE);
	sysbus_init_mmio(&device->parent, &device->mmio);
	for (int core = 0; core < NPU_CORES; core++)
		sysbus_init_irq(&device->parent, &device->irq[core]);

	device->npu = create(&device->host);
	if (!device->npu)
		error_setg(error, "cannot create the NPU model");
}

static Property properties[] = {
	DEFINE_PROP_STRING("model", struct salvo_npu, model_path),
	DEFINE_PROP_END_OF_LIST(),
};

static void class_init(ObjectClass *class, void *data)
{
	DEVICE_CLASS(class)->realize = realize;
	device_class_set_props(DEVICE_CLASS(class), properties);
}

static const TypeInfo type_info = {
	.name = TYPE_SALVO_NPU,
	.parent = TYPE_SYS_BUS_DEVICE,
	.instance_size = sizeof(struct salvo_npu),
	.class_init = class_init,
};

static void register_type(void)
{
	type_register_static(&type_info);
}

type_init(register_type)

void salvo_npu_add(DeviceState *gic)
{
	SysBusDevice *device = SYS_BUS_DEVICE(qdev_new(TYPE_SALVO_NPU));

	sysbus_realize_and_unref(device, &error_fatal);
	/* virt has RAM here; the device tree keeps the guest out of it. */
	sysbus_mmio_map_overlap(device, 0, NPU_MMIO_BASE, 1);
	for (int core = 0; core < NPU_CORES; core++)
		sysbus_connect_irq(device, core, qdev_get_gpio_in(gic, FIRST_SPI + core));
}
