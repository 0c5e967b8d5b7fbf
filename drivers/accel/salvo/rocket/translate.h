/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From one SUBMIT of rocket's to one program of salvo's. A pure function of what its host shows. */
#ifndef SALVO_ROCKET_TRANSLATE_H
#define SALVO_ROCKET_TRANSLATE_H

#include "../salvo_image.h"
#include "abi.h"

/* In one SUBMIT: distinct buffers, those of commands too, and entries of all lists of handles. */
#define ROCKET_MAX_BUFFERS	4096U
#define ROCKET_MAX_HANDLES	524288U
/* What the PC can fetch at once. */
#define ROCKET_MAX_TASK_WORDS	131072U

/**
 * struct salvo_rocket_buffer - A buffer of the file that submits.
 * @owner: The host's reference to it, which keeps its addresses taken.
 * @handle: Its name in a refusal.
 * @address: Where the client was told that it lies.
 * @size: Its bytes.
 */
struct salvo_rocket_buffer {
	void *owner;
	u32 handle;
	u32 address;
	u32 size;
};

/**
 * struct salvo_rocket_host - How the translator sees the client. No byte is asked for twice.
 * @read: Copy from the client's memory. Returns 0 or a negative errno.
 * @find_handle: Take a reference to the buffer with that handle, if there is one.
 * @find_address: The same for the buffer in which that address lies.
 * @copy: Copy bytes that lie inside a buffer.
 * @release: Drop a reference.
 */
struct salvo_rocket_host {
	int (*read)(void *file, void *to, u64 from, size_t size);
	bool (*find_handle)(void *file, u32 handle, struct salvo_rocket_buffer *buffer);
	bool (*find_address)(void *file, u32 address, struct salvo_rocket_buffer *buffer);
	void (*copy)(void *owner, u32 offset, void *to, size_t size);
	void (*release)(void *owner);
};

/**
 * struct salvo_rocket_use - What a SUBMIT does with a buffer.
 * @buffer: The buffer.
 * @fenced: A job lists it or a register points into it. Otherwise it only held commands.
 * @output_of: The last job that lists it as an output, or DRM_SALVO_NONE.
 * @slot: Its slot, or DRM_SALVO_NONE.
 * @read_only_slot: Its slot as the destination of a job that does not list it as an output, or
 *	DRM_SALVO_NONE. The validator refuses that unless the unit is idle.
 */
struct salvo_rocket_use {
	struct salvo_rocket_buffer buffer;
	bool fenced;
	u32 output_of;
	u32 slot;
	u32 read_only_slot;
};

/**
 * struct salvo_translation - A SUBMIT as a program, and the buffers to run it on.
 * @source: The program. It holds no address of a buffer, and is not validated yet.
 * @uses: Each buffer once, in order of address.
 * @addresses: The address to bind each slot to.
 * @host: What it was made with.
 * @words: The array behind @source.
 * @relocs: Likewise.
 * @slots: Likewise.
 * @restarts: Likewise.
 * @task_starts: The first word of each of the client's tasks.
 */
struct salvo_translation {
	struct salvo_source source;
	struct { struct salvo_rocket_use *items; u32 count, room; } uses;
	struct { u32 *items; u32 count, room; } addresses;
	const struct salvo_rocket_host *host;
	struct { u64 *items; u32 count, room; } words;
	struct { struct drm_salvo_reloc *items; u32 count, room; } relocs;
	struct { struct drm_salvo_slot *items; u32 count, room; } slots;
	struct { u32 *items; u32 count, room; } restarts;
	struct { u32 *items; u32 count, room; } task_starts;
};

/*
 * @submit has at least one job. Returns 0, -EINVAL (with @refusal filled, unless an argument is
 * malformed), -ENOENT, -ENOMEM, -EINTR or the host's error. Free @translation in every case.
 */
int salvo_rocket_translate(struct salvo_translation *translation,
			   const struct salvo_rocket_host *host, void *file,
			   const struct rocket_submit *submit, struct drm_salvo_refusal *refusal);

/*
 * Restate the validator's refusal of the program in the client's terms: a task of the SUBMIT, a
 * word of that task, and handles for slots. Returns the errno for @error.
 */
int salvo_rocket_restate(const struct salvo_translation *translation, int error,
			 struct drm_salvo_refusal *refusal);

/* The use of the buffer behind @slot. */
const struct salvo_rocket_use *salvo_rocket_slot_use(const struct salvo_translation *translation,
						     u32 slot);

void salvo_translation_free(struct salvo_translation *translation);

#endif
