// SPDX-License-Identifier: GPL-2.0-only
/* A linked program in the NPU's memory, and the patching of its addresses for each job. */

#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "salvo_bo.h"
#include "salvo_copy.h"
#include "salvo_image.h"

/* How many words may be patched with interrupts off. */
#define QUICK_PATCHES	1024

/* From @original, or if that is NULL from the image's own words. */
struct salvo_copy *salvo_copy_create(struct salvo_client *client, const struct salvo_image *image,
				     const struct salvo_copy *original)
{
	/* The PC may prefetch past the last task, so a zeroed page follows. */
	size_t size = PAGE_ALIGN(image->word_count * sizeof(u64)) + PAGE_SIZE;
	struct salvo_copy *copy;
	int ret;

	copy = kzalloc(struct_size(copy, bound, image->slot_count), GFP_KERNEL_ACCOUNT);
	if (!copy)
		return ERR_PTR(-ENOMEM);

	copy->memory = salvo_mapping_create_private(client, size);
	ret = PTR_ERR_OR_ZERO(copy->memory);
	if (ret)
		goto err_free;

	/* Write-combined, so that patching an address needs no cache maintenance. */
	copy->words = vmap(copy->memory->bo->shmem.pages, size >> PAGE_SHIFT, VM_MAP,
			   pgprot_writecombine(PAGE_KERNEL));
	if (!copy->words) {
		ret = -ENOMEM;
		goto err_memory;
	}

	copy->image = image;
	copy->address = copy->memory->node.start;
	mutex_init(&copy->bind_lock);
	/* A job may be patching @original, but every address is patched again before its use. */
	if (original)
		salvo_image_move(image, copy->words, original->words,
				 copy->address - original->address);
	else
		salvo_image_place(image, copy->words, copy->address);
	return copy;

err_memory:
	salvo_mapping_put(copy->memory);
err_free:
	kfree(copy);
	return ERR_PTR(ret);
}

void salvo_copy_destroy(struct salvo_copy *copy)
{
	mutex_destroy(&copy->bind_lock);
	vunmap(copy->words);
	salvo_mapping_put(copy->memory);
	kfree(copy);
}

/* How many words of a copy that is not taken would have to be patched for @addresses. */
u32 salvo_copy_cost(const struct salvo_copy *copy, const u32 *addresses)
{
	u32 cost = 0;

	if (copy->addresses == addresses && copy->ready)
		return 0;
	for (u32 slot = 0; slot < copy->image->slot_count; slot++)
		if (copy->bound[slot] != addresses[slot])
			cost += copy->image->slots[slot].patch_count;
	return cost;
}

static void patch(struct salvo_copy *copy)
{
	for (u32 slot = 0; slot < copy->image->slot_count; slot++) {
		if (copy->bound[slot] == copy->addresses[slot])
			continue;
		salvo_image_bind(copy->image, copy->words, slot, copy->addresses[slot]);
		copy->bound[slot] = copy->addresses[slot];
	}
}

/* Unless this leaves the copy ready, salvo_copy_bind() must follow before any kick. */
void salvo_copy_take(struct salvo_copy *copy, const u32 *addresses, u32 cost)
{
	copy->addresses = addresses;
	copy->taken = true;
	copy->ready = cost <= QUICK_PATCHES;
	if (cost && copy->ready)
		patch(copy);
}

/* The caller then sets &salvo_copy.ready. */
void salvo_copy_bind(struct salvo_copy *copy)
{
	mutex_lock(&copy->bind_lock);
	patch(copy);
	mutex_unlock(&copy->bind_lock);
}
