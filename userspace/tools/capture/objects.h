/* SPDX-License-Identifier: MIT */
/* The open NPU files of this process, and what they hold. All under the capture lock. */
#ifndef SALVO_CAPTURE_OBJECTS_H
#define SALVO_CAPTURE_OBJECTS_H

#include "tools/trace/format.h"

/* An open file, which several descriptors may share. */
struct node {
	const struct driver *driver;
	u32 driver_version;
	bool version_read;
	/* For a driver that gives each file an address space of its own. */
	u32 space;
	/* One of its descriptors, and how many there are. */
	int fd;
	unsigned int fd_count;
	/* A tsearch() tree, by kind and handle. */
	void *objects;
};

enum object_kind { OBJECT_BUFFER, OBJECT_PROGRAM, OBJECT_QUEUE };

struct buffer {
	u64 size;
	/* Where the NPU sees it: the vendor's IOMMU domain, or a file's own space, and an IOVA. */
	u32 space;
	u32 address;
	bool placed;
	/* The vendor driver's name for it, and whether that driver is older than domains. */
	u64 kernel_object;
	bool predates_domains;

	/* Our own mapping, which the program can neither unmap nor protect under us. */
	const u8 *mapping;
	u64 mapping_size;
	u64 mmap_offset;

	/* A fingerprint of each page as the trace last had it; zero for a page of zeroes. */
	u64 *fingerprints;
	/* Where it may be among the current submit's bindings: as read, and as written. */
	size_t binding_index[2];
};

struct program {
	/* The payload of its TRACE_PROGRAM record. */
	struct trace_program *record;
	size_t record_size;
	u64 timeout_ns;
};

struct object {
	struct node *node;
	enum object_kind kind;
	u64 handle;
	/* Its name in the trace, or zero if this process has not yet given it one. */
	u64 id;
	union {
		struct buffer buffer;
		struct program program;
		/* What each of its jobs starts from. */
		struct trace_job queue;
	};
};

/* False only if @fd is surely no NPU file. This alone needs no lock. */
bool fd_may_be_node(int fd);
struct node *node_of(int fd);
struct node *node_add(int fd, const struct driver *driver);
/* Let @fd name @node, or nothing. A node that loses its last descriptor is freed. */
void fd_assign(int fd, struct node *node);

/* A zeroed object, in place of any with that handle; or NULL. */
struct object *object_add(struct node *node, enum object_kind kind, u64 handle);
struct object *object_find(const struct node *node, enum object_kind kind, u64 handle);
/* Accepts NULL. */
void object_remove(struct object *object);

/* Take every object's id away. If @tell, the trace learns that it may drop them. */
void objects_forget(bool tell);

/* Make @object findable by address, and by its kernel object if it has one. */
void buffer_place(struct object *object, u32 space, u32 address, u64 size, u64 kernel_object);
struct object *buffer_at(u32 space, u32 address);
struct object *buffer_by_kernel_object(u64 kernel_object);

/* Map the first @size bytes of the buffer from @fd, unless they are mapped already. */
void buffer_map(struct object *object, int fd, u64 offset, u64 size);

#endif
