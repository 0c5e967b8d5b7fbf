// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "objects.h"
#include "record.h"
#include "array.h"

#define RECENT_BUFFERS	8

static DECLARE_ARRAY(struct node *, nodes_by_fd);
/* How many nodes' descriptors have each remainder, so that close() seldom needs the lock. */
static atomic_uint fd_filter[1024];
/* Both are shared by all nodes, as the vendor driver's domains are. */
static void *by_address, *by_kernel_object;
/* One task after another names much the same buffers. */
static struct object *recently_found[RECENT_BUFFERS];
static size_t found_count;

#define COMPARE(a, b)	(((a) > (b)) - ((a) < (b)))

static int compare_handles(const void *left, const void *right)
{
	const struct object *a = left, *b = right;

	return COMPARE(a->kind, b->kind) ?: COMPARE(a->handle, b->handle);
}

static int compare_kernel_objects(const void *left, const void *right)
{
	const struct object *a = left, *b = right;

	return COMPARE(a->buffer.kernel_object, b->buffer.kernel_object);
}

/* Buffers that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
	const struct buffer *a = &((const struct object *)left)->buffer;
	const struct buffer *b = &((const struct object *)right)->buffer;

	return COMPARE(a->space, b->space) ?:
	       (a->address >= b->address + b->size) - (b->address >= a->address + a->size);
}

static struct object *find(const struct object *key, void *const *tree, __compar_fn_t compare)
{
	struct object **found = tfind(key, tree, compare);

	return found ? *found : NULL;
}

static void insert(struct object *object, void **tree, __compar_fn_t compare)
{
	if (!tsearch(object, tree, compare))
		record_out_of_memory();
}

static void forget(struct object *object, bool tell)
{
	bool reader_holds_it = object->kind == OBJECT_PROGRAM || recording_buffers();

	if (object->id && tell && reader_holds_it)
		record_write(TRACE_FORGET, &object->id, sizeof(object->id));
	object->id = 0;
	if (object->kind == OBJECT_BUFFER) {
		free(object->buffer.fingerprints);
		object->buffer.fingerprints = NULL;
	}
}

static void unplace(struct object *object)
{
	memset(recently_found, 0, sizeof(recently_found));
	if (object->buffer.placed)
		tdelete(object, &by_address, compare_ranges);
	if (object->buffer.kernel_object)
		tdelete(object, &by_kernel_object, compare_kernel_objects);
	object->buffer.placed = false;
	object->buffer.kernel_object = 0;
}

static void unmap(struct buffer *buffer)
{
	if (buffer->mapping)
		munmap((void *)buffer->mapping, buffer->mapping_size);
	buffer->mapping = NULL;
	buffer->mapping_size = 0;
}

static void free_object(void *pointer)
{
	struct object *object = pointer;

	forget(object, true);
	if (object->kind == OBJECT_BUFFER) {
		unplace(object);
		unmap(&object->buffer);
	} else if (object->kind == OBJECT_PROGRAM) {
		free(object->program.record);
	}
	free(object);
}

bool fd_may_be_node(int fd)
{
	return fd >= 0 && fd_filter[fd % ARRAY_SIZE(fd_filter)];
}

struct node *node_of(int fd)
{
	return fd >= 0 && (size_t)fd < nodes_by_fd.count ? nodes_by_fd.items[fd] : NULL;
}

static void release_fd(int fd)
{
	struct node *node = node_of(fd);

	if (!node)
		return;
	nodes_by_fd.items[fd] = NULL;
	fd_filter[fd % ARRAY_SIZE(fd_filter)]--;
	if (!--node->fd_count) {
		tdestroy(node->objects, free_object);
		free(node);
		return;
	}
	for (node->fd = 0; node_of(node->fd) != node;)
		node->fd++;
}

static bool make_room_for(int fd)
{
	while (nodes_by_fd.count <= (size_t)fd) {
		if (!array_append(&nodes_by_fd, NULL)) {
			record_out_of_memory();
			return false;
		}
	}
	return true;
}

static void take_fd(int fd, struct node *node)
{
	nodes_by_fd.items[fd] = node;
	fd_filter[fd % ARRAY_SIZE(fd_filter)]++;
	node->fd = fd;
	node->fd_count++;
}

void fd_assign(int fd, struct node *node)
{
	if (node_of(fd) == node)
		return;
	release_fd(fd);
	if (node && make_room_for(fd))
		take_fd(fd, node);
}

struct node *node_add(int fd, const struct driver *driver)
{
	struct node *node;

	release_fd(fd);
	node = make_room_for(fd) ? calloc(1, sizeof(*node)) : NULL;
	if (!node) {
		record_out_of_memory();
		return NULL;
	}
	node->driver = driver;
	take_fd(fd, node);
	return node;
}

struct object *object_find(const struct node *node, enum object_kind kind, u64 handle)
{
	return find(&(struct object){ .kind = kind, .handle = handle }, &node->objects,
		    compare_handles);
}

struct object *object_add(struct node *node, enum object_kind kind, u64 handle)
{
	struct object *object = calloc(1, sizeof(*object));

	if (!object) {
		record_out_of_memory();
		return NULL;
	}
	object_remove(object_find(node, kind, handle));
	object->node = node;
	object->kind = kind;
	object->handle = handle;
	insert(object, &node->objects, compare_handles);
	return object;
}

void object_remove(struct object *object)
{
	if (!object)
		return;
	tdelete(object, &object->node->objects, compare_handles);
	free_object(object);
}

static void forget_visited(const void *entry, VISIT visit, void *tell)
{
	if (visit == postorder || visit == leaf)
		forget(*(struct object *const *)entry, *(bool *)tell);
}

void objects_forget(bool tell)
{
	for (size_t fd = 0; fd < nodes_by_fd.count; fd++)
		if (nodes_by_fd.items[fd])
			twalk_r(nodes_by_fd.items[fd]->objects, forget_visited, &tell);
}

void buffer_place(struct object *object, u64 space, u32 address, u64 size, u64 kernel_object)
{
	struct buffer *buffer = &object->buffer;
	struct object *stale;

	unplace(object);
	forget(object, true);
	buffer->space = space;
	buffer->address = address;
	buffer->size = ALIGN(min_t(u64, size, BIT_ULL(32) - address), TRACE_PAGE_SIZE);
	if (!buffer->size)
		return;

	/* Whatever had its place was freed out of our sight, as by another process. */
	while ((stale = find(object, &by_address, compare_ranges)))
		unplace(stale);
	insert(object, &by_address, compare_ranges);
	buffer->placed = true;
	if (!kernel_object)
		return;
	stale = buffer_by_kernel_object(kernel_object);
	if (stale)
		unplace(stale);
	buffer->kernel_object = kernel_object;
	insert(object, &by_kernel_object, compare_kernel_objects);
}

static struct object *search_address(u64 space, u32 address)
{
	struct object key = { .buffer = { .space = space, .address = address, .size = 1 } };
	struct object *object = find(&key, &by_address, compare_ranges);

	if (object)
		recently_found[found_count++ % RECENT_BUFFERS] = object;
	return object;
}

struct object *buffer_at(u64 space, u32 address)
{
	for (size_t i = 0; i < RECENT_BUFFERS; i++) {
		struct object *object = recently_found[i];

		if (object && object->buffer.space == space && address >= object->buffer.address &&
		    address - object->buffer.address < object->buffer.size)
			return object;
	}
	return search_address(space, address);
}

struct object *buffer_by_kernel_object(u64 kernel_object)
{
	struct object key = { .buffer.kernel_object = kernel_object };

	return find(&key, &by_kernel_object, compare_kernel_objects);
}

void buffer_map(struct object *object, int fd, u64 offset, u64 size)
{
	struct buffer *buffer = &object->buffer;
	void *mapping;

	if (buffer->mapping_size >= size)
		return;
	mapping = mmap64(NULL, size, PROT_READ, MAP_SHARED, fd, offset);
	if (mapping == MAP_FAILED)
		return;
	unmap(buffer);
	buffer->mapping = mapping;
	buffer->mapping_size = size;
}
