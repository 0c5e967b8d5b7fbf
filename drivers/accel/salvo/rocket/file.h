/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_ROCKET_FILE_H
#define SALVO_ROCKET_FILE_H

#include <linux/seq_file.h>

#include "cache.h"
#include "salvo_client.h"

/**
 * struct salvo_rocket_file - What a client of this node has besides its &struct salvo_client.
 * @queue: Its one queue.
 * @places: The handle of each buffer that it created, by the number of the buffer's last page.
 *	An entry stays after the handle is closed, until the addresses are used again.
 * @cache_lock: Guards @cache. Releasing a program under it can sleep.
 * @cache: Its latest programs, each with a reference.
 * @stats_lock: Guards the fields below.
 * @hits: SUBMITs whose program was in @cache.
 * @misses: SUBMITs whose program had to be validated.
 * @refusals: SUBMITs that failed.
 * @last_error: The errno of the latest of those.
 * @last_refusal: Its cause.
 */
struct salvo_rocket_file {
	struct salvo_queue *queue;
	struct xarray places;
	struct mutex cache_lock; /* see above */
	struct salvo_rocket_cache cache;
	spinlock_t stats_lock; /* see above */
	u64 hits;
	u64 misses;
	u64 refusals;
	int last_error;
	struct drm_salvo_refusal last_refusal;
};

static inline struct salvo_rocket_file *to_rocket_file(struct drm_file *file)
{
	return ((struct salvo_client *)file->driver_priv)->rocket;
}

int salvo_rocket_file_open(struct salvo_device *sdev, struct drm_file *file);
void salvo_rocket_file_close(struct drm_device *drm, struct drm_file *file);
void salvo_rocket_file_show_fdinfo(struct seq_file *seq, struct file *filp);

void salvo_rocket_file_count_lookup(struct drm_file *file, bool hit);
void salvo_rocket_file_note_refusal(struct drm_file *file, int error,
				    const struct drm_salvo_refusal *refusal);

#endif
