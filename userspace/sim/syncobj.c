// SPDX-License-Identifier: MIT
/* DRM's syncobjs, binary and timeline. */
#include <string.h>

#include "sim.h"

#define WAIT_FLAGS	(DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL | \
			 DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT | \
			 DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE)

struct point {
	u64 value;
	struct fence *fence;
};

/* Points ascend, and each signals after those before it. A binary syncobj has only point 0. */
struct syncobj {
	DECLARE_ARRAY(struct point, points);
};

static void drop_points(struct syncobj *syncobj, size_t count)
{
	struct point *points = syncobj->points.items;

	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		fence_put(points[i].fence);
	syncobj->points.count -= count;
	memmove(points, points + count, syncobj->points.count * sizeof(*points));
}

void syncobj_free(struct syncobj *syncobj)
{
	if (!syncobj)
		return;
	drop_points(syncobj, syncobj->points.count);
	free(syncobj->points.items);
	free(syncobj);
}

struct fence *syncobj_find(const struct syncobj *syncobj, u64 point)
{
	size_t count = syncobj->points.count;

	for (size_t i = 0; i < count; i++)
		if (point ? syncobj->points.items[i].value >= point : i + 1 == count)
			return syncobj->points.items[i].fence;
	return NULL;
}

static size_t signalled_points(const struct syncobj *syncobj)
{
	size_t count = 0;

	while (count < syncobj->points.count && syncobj->points.items[count].fence->signalled)
		count++;
	return count;
}

void syncobj_set(struct syncobj *syncobj, u64 point, struct fence *fence)
{
	size_t count = syncobj->points.count;
	struct point added = { .value = point };

	if (point && count) {
		added.value = max(point, syncobj->points.items[count - 1].value);
		added.fence = fence_join(syncobj->points.items[count - 1].fence, fence, false);
		drop_points(syncobj, max_t(size_t, signalled_points(syncobj), 1) - 1);
	} else {
		added.fence = fence_get(fence);
		drop_points(syncobj, count);
	}
	require_memory(array_append(&syncobj->points, added));
	sim_wake();
}

static void signal_point(struct syncobj *syncobj, u64 point)
{
	struct fence *fence = fence_create();

	fence->signalled = true;
	syncobj_set(syncobj, point, fence);
	fence_put(fence);
}

int syncobj_create(struct client *client, void *argument)
{
	struct drm_syncobj_create *args = argument;
	struct syncobj *syncobj;

	if (args->flags & ~DRM_SYNCOBJ_CREATE_SIGNALED)
		return -EINVAL;
	syncobj = calloc(1, sizeof(*syncobj));
	if (!syncobj || table_add(&client->syncobjs, syncobj, &args->handle)) {
		free(syncobj);
		return -ENOMEM;
	}
	if (args->flags)
		signal_point(syncobj, 0);
	return 0;
}

int syncobj_destroy(struct client *client, void *argument)
{
	const struct drm_syncobj_destroy *args = argument;
	struct syncobj *syncobj = args->pad ? NULL : table_remove(&client->syncobjs, args->handle);

	if (!syncobj)
		return -EINVAL;
	syncobj_free(syncobj);
	return 0;
}

static int find_for_sync_file(const struct client *client, const struct drm_syncobj_handle *args,
			      struct syncobj **syncobj)
{
	if (!args->flags) {
		report("the fake node shares a syncobj only as a sync file");
		return -EOPNOTSUPP;
	}
	/* The flag for import has the same value. */
	if (args->pad || args->flags != DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE)
		return -EINVAL;
	*syncobj = table_get(&client->syncobjs, args->handle);
	return *syncobj ? 0 : -ENOENT;
}

int syncobj_export(struct client *client, void *argument)
{
	struct drm_syncobj_handle *args = argument;
	struct syncobj *syncobj;
	struct fence *fence;
	int error = find_for_sync_file(client, args, &syncobj);

	if (error)
		return error;
	fence = syncobj_find(syncobj, 0);
	return fence ? fence_export(fence, &args->fd) : -EINVAL;
}

int syncobj_import(struct client *client, void *argument)
{
	const struct drm_syncobj_handle *args = argument;
	struct syncobj *syncobj;
	struct fence *fence;
	int error = find_for_sync_file(client, args, &syncobj);

	if (error)
		return error;
	fence = fence_import(args->fd);
	if (!fence)
		return -EINVAL;
	syncobj_set(syncobj, 0, fence);
	fence_put(fence);
	return 0;
}

int syncobj_transfer(struct client *client, void *argument)
{
	const struct drm_syncobj_transfer *args = argument;
	struct syncobj *from = table_get(&client->syncobjs, args->src_handle);
	struct syncobj *to = table_get(&client->syncobjs, args->dst_handle);
	struct fence *fence;

	if (!from || !to)
		return -ENOENT;
	fence = syncobj_find(from, args->src_point);
	if (args->pad || !fence)
		return -EINVAL;
	syncobj_set(to, args->dst_point, fence);
	return 0;
}

static struct syncobj *syncobj_at(const struct client *client, u64 handles, u32 index)
{
	return table_get(&client->syncobjs, ((const u32 *)user_memory(handles))[index]);
}

static u64 point_at(u64 points, u32 index)
{
	return points ? ((const u64 *)user_memory(points))[index] : 0;
}

static int check_handles(const struct client *client, u64 handles, u32 count)
{
	if (!count)
		return -EINVAL;
	if (!handles)
		return -EFAULT;
	for (u32 i = 0; i < count; i++)
		if (!syncobj_at(client, handles, i))
			return -ENOENT;
	return 0;
}

/* Look at each fence once. Those not yet in @fences are fetched as they appear. */
static int poll_fences(const struct client *client, struct drm_syncobj_timeline_wait *args,
		       struct fence **fences)
{
	bool available = args->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE;
	u32 done = 0;

	for (u32 i = args->count_handles; i--;) {
		const struct syncobj *syncobj = syncobj_at(client, args->handles, i);

		if (!fences[i] && syncobj) {
			fences[i] = syncobj_find(syncobj, point_at(args->points, i));
			if (fences[i])
				fence_get(fences[i]);
		}
		if (!fences[i] && !(args->flags & ~DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL))
			return -EINVAL;
		if (fences[i] && (available || fences[i]->signalled)) {
			args->first_signaled = i;
			done++;
		}
	}
	if (args->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL)
		return done == args->count_handles ? 0 : -ETIME;
	return done ? 0 : -ETIME;
}

int syncobj_timeline_wait(struct client *client, void *argument)
{
	struct drm_syncobj_timeline_wait *args = argument;
	int error = check_handles(client, args->handles, args->count_handles);
	struct fence **fences;

	if (error || (args->flags & ~WAIT_FLAGS))
		return error ?: -EINVAL;
	fences = calloc(args->count_handles, sizeof(struct fence *));
	if (!fences)
		return -ENOMEM;
	do
		error = poll_fences(client, args, fences);
	while (error == -ETIME && sim_wait(args->timeout_nsec));
	for (u32 i = 0; i < args->count_handles; i++)
		fence_put(fences[i]);
	free(fences);
	return error;
}

int syncobj_wait(struct client *client, void *argument)
{
	struct drm_syncobj_wait *args = argument;
	struct drm_syncobj_timeline_wait wait = {
		.handles = args->handles,
		.timeout_nsec = args->timeout_nsec,
		.count_handles = args->count_handles,
		.flags = args->flags,
	};
	int error = syncobj_timeline_wait(client, &wait);

	args->first_signaled = wait.first_signaled;
	return error;
}

int syncobj_reset(struct client *client, void *argument)
{
	const struct drm_syncobj_array *args = argument;
	int error = args->pad ? -EINVAL : check_handles(client, args->handles, args->count_handles);

	for (u32 i = 0; !error && i < args->count_handles; i++) {
		struct syncobj *syncobj = syncobj_at(client, args->handles, i);

		drop_points(syncobj, syncobj->points.count);
	}
	return error;
}

int syncobj_timeline_signal(struct client *client, void *argument)
{
	const struct drm_syncobj_timeline_array *args = argument;
	int error = check_handles(client, args->handles, args->count_handles);

	if (args->flags)
		return -EINVAL;
	for (u32 i = 0; !error && i < args->count_handles; i++)
		signal_point(syncobj_at(client, args->handles, i), point_at(args->points, i));
	return error;
}

int syncobj_signal(struct client *client, void *argument)
{
	const struct drm_syncobj_array *args = argument;
	struct drm_syncobj_timeline_array array = {
		args->handles, 0, args->count_handles, args->pad
	};

	return syncobj_timeline_signal(client, &array);
}

int syncobj_query(struct client *client, void *argument)
{
	const struct drm_syncobj_timeline_array *args = argument;
	int error = check_handles(client, args->handles, args->count_handles);
	u64 *values = user_memory(args->points);

	if (args->flags & ~DRM_SYNCOBJ_QUERY_FLAGS_LAST_SUBMITTED)
		return -EINVAL;
	if (error || !values)
		return error ?: -EFAULT;
	for (u32 i = 0; i < args->count_handles; i++) {
		const struct syncobj *syncobj = syncobj_at(client, args->handles, i);
		size_t count = args->flags ? syncobj->points.count : signalled_points(syncobj);

		values[i] = count ? syncobj->points.items[count - 1].value : 0;
	}
	return 0;
}
