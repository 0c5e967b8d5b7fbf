/* SPDX-License-Identifier: MIT */
/* The Python dictionary at the start of a .npy file. */
#ifndef SALVO_NPY_HEADER_H
#define SALVO_NPY_HEADER_H

#include "kernel_shim.h"

#define NPY_MAGIC	"\x93NUMPY"
#define NPY_MAX_AXES	8

struct npy_header {
	char descr[16];
	bool has_order;
	bool fortran_order;
	bool has_shape;
	u32 axes;
	u32 shape[NPY_MAX_AXES];
	/* Bytes before the array. */
	size_t size;
};

/* Returns STATUS_OK, or says what is wrong, or what else the file is, and fails. */
int npy_header_parse(const char *path, const char *data, size_t size, struct npy_header *header);

#endif
