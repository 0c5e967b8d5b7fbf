# SPDX-License-Identifier: GPL-2.0-only
# The out-of-tree build. It stands in for Kconfig, and probes the kernel's interfaces first.

export CONFIG_DRM_ACCEL_SALVO := m
obj-m += drivers/accel/salvo/

subdir-ccflags-y += -I$(src)/uapi -I$(abspath $(obj)) -I$(srctree)/include/uapi/drm -DSALVO_PROBED

ifndef SALVO_NO_ROCKET
export CONFIG_DRM_ACCEL_SALVO_ROCKET := y
subdir-ccflags-y += -DCONFIG_DRM_ACCEL_SALVO_ROCKET=1
endif

ifdef SALVO_KUNIT
export CONFIG_DRM_ACCEL_SALVO_KUNIT_TEST := m
subdir-ccflags-y += -DCONFIG_DRM_ACCEL_SALVO_KUNIT_TEST_MODULE=1
endif

ifdef SALVO_GCOV
export GCOV_PROFILE := y
endif

quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CONFIG_SHELL) $(src)/compat/probe $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) \
		  -include $(srctree)/include/linux/compiler_types.h $(KBUILD_CPPFLAGS) \
		  $(KBUILD_CFLAGS) > $@

$(obj)/salvo_probes.h: $(src)/compat/probe $(src)/compat/probes.c \
		       $(objtree)/include/generated/autoconf.h FORCE
	$(call if_changed,probe)

$(obj)/drivers/accel/salvo: $(obj)/salvo_probes.h
targets += salvo_probes.h
