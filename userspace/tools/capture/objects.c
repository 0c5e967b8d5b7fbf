// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "objects.h"
#include "record.h"
#include "array.h"

/* Where a buffer starts: its address space above its IOVA. */
struct place {
	u64 start;
	struct object *object;
};

static DECLARE_ARRAY(struct node *, nodes_by_fd);
/* How many nodes' descriptors have each remainder, so that close() seldom needs the lock. */
static atomic_uint fd_filter[1024];
/* In ascending order, and shared by all nodes as the vendor driver's domains are. */
static DECLARE_ARRAY(struct place, places);
/* A tsearch() tree, and the last buffer found in it. */
static void *by_kernel_object;
static struct object *last_found;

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

static u64 start_of(u32 space, u32 address)
{
	return (u64)space << 32 | address;
}

/* How many places start at or below @start. Every task comes here, so the loop has no branch. */
static size_t places_up_to(u64 start)
{
	size_t first = 0, count = places.count;

	for (; count > 1; count -= count / 2)
		first += places.items[first + count / 2].start <= start ? count / 2 : 0;
	return first + (count && places.items[first].start <= start);
}

/* The last buffer that has a byte from @first to @last. */
static struct object *buffer_within(u64 first, u64 last)
{
	size_t count = places_up_to(last);
	const struct place *place = count ? &places.items[count - 1] : NULL;

	return place && place->start + place->object->buffer.size > first ? place->object : NULL;
}

static void add_place(struct object *object)
{
	u64 start = start_of(object->buffer.space, object->buffer.address);
	size_t index = places_up_to(start);

	if (!array_reserve(&places, places.count + 1)) {
		record_out_of_memory();
		return;
	}
	memmove(&places.items[index + 1], &places.items[index],
		(places.count++ - index) * sizeof(struct place));
	places.items[index] = (struct place){ start, object };
	object->buffer.placed = true;
}

static void remove_place(struct object *object)
{
	size_t next = places_up_to(start_of(object->buffer.space, object->buffer.address));

	memmove(&places.items[next - 1], &places.items[next],
		(places.count-- - next) * sizeof(struct place));
	object->buffer.placed = false;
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
	if (object->buffer.placed)
		remove_place(object);
	if (object->buffer.kernel_object)
		tdelete(object, &by_kernel_object, compare_kernel_objects);
	object->buffer.kernel_object = 0;
	last_found = NULL;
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
	/* Far above the vendor driver's 16 domains. */
	static u32 next_space = 0x10000;
	struct node *node;

	release_fd(fd);
	node = make_room_for(fd) ? calloc(1, sizeof(*node)) : NULL;
	if (!node) {
		record_out_of_memory();
		return NULL;
	}
	node->driver = driver;
	node->space = next_space++;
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

void buffer_place(struct object *object, u32 space, u32 address, u64 size, u64 kernel_object)
{
	struct buffer *buffer = &object->buffer;
	u64 start = start_of(space, address);
	struct object *stale;

	unplace(object);
	forget(object, true);
	buffer->space = space;
	buffer->address = address;
	buffer->size = ALIGN(min_t(u64, size, BIT_ULL(32) - address), TRACE_PAGE_SIZE);
	if (!buffer->size)
		return;

	/* Whatever had its place was freed out of our sight, as by another process. */
	while ((stale = buffer_within(start, start + buffer->size - 1)))
		unplace(stale);
	add_place(object);
	if (!kernel_object)
		return;
	stale = buffer_by_kernel_object(kernel_object);
	if (stale)
		unplace(stale);
	buffer->kernel_object = kernel_object;
	insert(object, &by_kernel_object, compare_kernel_objects);
}

struct object *buffer_at(u32 space, u32 address)
{
	return buffer_within(start_of(space, address), start_of(space, address));
}

static struct object *search_kernel_object(u64 kernel_object)
{
	struct object key = { .buffer.kernel_object = kernel_object };

	return find(&key, &by_kernel_object, compare_kernel_objects);
}

struct object *buffer_by_kernel_object(u64 kernel_object)
{
	if (!last_found || last_found->buffer.kernel_object != kernel_object)
		last_found = search_kernel_object(kernel_object);
	return last_found;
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
