/* SPDX-License-Identifier: MIT */
/* Writing NumPy's .npy files. */
#ifndef SALVO_NPY_WRITE_H
#define SALVO_NPY_WRITE_H

#include "kernel_shim.h"

struct npy_output {
	/* Without ".npy". */
	const char *name;
	/* NumPy's letter for the type, and the bytes of an element. */
	char kind;
	u32 size;
	/* A zero ends it early. */
	u32 shape[3];
	const void *data;
};

/* Replace all of these files in @folder, or none. Returns STATUS_OK, or prints the cause. */
int npy_write_all(const char *folder, const struct npy_output *outputs, size_t count);

#endif
