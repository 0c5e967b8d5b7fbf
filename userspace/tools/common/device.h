/* SPDX-License-Identifier: MIT */
/* The NPU as the commands present it. */
#ifndef SALVO_TOOLS_DEVICE_H
#define SALVO_TOOLS_DEVICE_H

#include "command.h"
#include "salvo.h"

/* Open the NPU, or print why not and return NULL. */
struct salvo_device *open_npu(void);

/* Call @work with the NPU open. Returns its enum exit_status. */
int with_npu(int (*work)(struct salvo_device *device));

/* Print libsalvo's latest error. Returns STATUS_FAILED. */
int fail_in_library(void);

/* One line of a report: a label, and text in the column after it. */
__printf(2, 3) void print_field(const char *label, const char *format, ...);

/* Name the device and its board, which is how a modelled NPU is told from a real one. */
void print_device(struct salvo_device *device);

/* These return STATUS_OK, or fail with the cause. The first prints versions, cores and clock. */
int print_hardware(struct salvo_device *device);
int print_dispatch(struct salvo_device *device);

/* Zero if the driver does not say. */
u32 clock_mhz(struct salvo_device *device);

bool dispatch_allowed(struct salvo_device *device, enum salvo_dispatch dispatch);

/* Read the @value of --dispatch. Returns STATUS_OK, or STATUS_USAGE with a message. */
int option_dispatch(const char *value, enum salvo_dispatch *dispatch);

#endif
