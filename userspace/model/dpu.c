// SPDX-License-Identifier: MIT
/* The DPU's traffic: operands in and results out, a block at a time. */
#include <string.h>

#include "model.h"

/* BRDMA's record when it reads all three operands. */
struct bias_record {
	s32 addend[8];
	s16 weight_offset[8], factor[8];
};

static bool read_block(struct core *core, const struct planes *planes, const struct block *block,
		       union packed *packed)
{
	u32 count = core->task.dpu.lanes * core->task.dpu.in_size / ATOM;
	u8 *atoms = count == 1 ? packed->bytes : core->npu->scratch.planes.bytes;
	u32 pixels = block->pixels;

	for (u32 plane = 0; plane < count; plane++) {
		u64 address = planes->address + (block->group * count + plane) * planes->pitch;

		if (!dma_read(core, address + block->first_pixel * ATOM, atoms, pixels * ATOM))
			return false;
		for (u32 pixel = 0; count > 1 && pixel < pixels; pixel++)
			memcpy(packed->bytes + (pixel * count + plane) * ATOM, atoms + pixel * ATOM,
			       ATOM);
	}
	return true;
}

static bool read_operand(struct core *core, const struct block *block, union packed *packed)
{
	const struct dpu *dpu = &core->task.dpu;

	if (!dpu->ew.in_memory)
		return true;
	if (!dpu->ew.per_channel)
		return read_block(core, &dpu->operand, block, packed);
	if (!dma_read(core, (u64)dpu->operand.address + block->group * ATOM, packed->bytes, ATOM))
		return false;
	for (u32 pixel = 1, pixels = block->pixels; pixel < pixels; pixel++)
		memcpy(packed->bytes + pixel * ATOM, packed->bytes, ATOM);
	return true;
}

static bool read_lane_operands(struct core *core, u32 group, struct lane_operands *lanes)
{
	const struct dpu *dpu = &core->task.dpu;
	struct bias_record records[MAX_LANES / 8];
	u64 size = dpu->lanes * sizeof(s32);

	for (u32 lane = 0; lane < dpu->lanes; lane++) {
		lanes->addend[lane] = (s32)dpu->bs.addend;
		lanes->weight_offset[lane] = dpu->weight_offset;
		lanes->factor[lane] = (s16)dpu->bs.factor;
	}
	if (!dpu->bs.addend_in_memory)
		return true;
	if (!dpu->bs.factor_in_memory)
		return dma_read(core, dpu->bias_address + group * size, lanes->addend, size);

	size = dpu->lanes / 8 * sizeof(*records);
	if (!dma_read(core, dpu->bias_address + group * size, records, size))
		return false;
	for (u32 lane = 0; lane < dpu->lanes; lane++) {
		lanes->addend[lane] = records[lane / 8].addend[lane % 8];
		lanes->weight_offset[lane] = records[lane / 8].weight_offset[lane % 8];
		lanes->factor[lane] = records[lane / 8].factor[lane % 8];
	}
	return true;
}

static void fill_spare_lanes(const struct dpu *dpu, const struct block *block, union packed *packed)
{
	u32 first = block->group * dpu->lanes;

	for (u32 lane = max(dpu->real_channels, first) - first; lane < dpu->lanes; lane++)
		for (u32 pixel = 0; pixel < block->pixels; pixel++)
			memcpy(packed->bytes + (pixel * dpu->lanes + lane) * dpu->out_size,
			       &dpu->filler, dpu->out_size);
}

/* Write @size bytes of each pixel, which in @from are @step apart. */
static bool write_pixels(struct core *core, u64 address, const u8 *from, u32 pixels, u32 size,
			 u32 step)
{
	u32 pitch = core->task.dpu.pixel_pitch;
	u8 *dense = core->npu->scratch.planes.bytes;

	if (pitch == size) {
		for (u32 pixel = 0; step != size && pixel < pixels; pixel++)
			memcpy(dense + pixel * ATOM, from + pixel * step, ATOM);
		return dma_write(core, address, step == size ? from : dense, pixels * size);
	}
	for (u32 pixel = 0; pixel < pixels; pixel++)
		if (!dma_write(core, address + (u64)pixel * pitch, from + pixel * step, size))
			return false;
	return true;
}

static bool write_block(struct core *core, const struct block *block, const union packed *packed)
{
	const struct dpu *dpu = &core->task.dpu;
	u32 step = dpu->lanes * dpu->out_size;
	u64 address = dpu->output.address + (u64)block->group * dpu->group_pitch +
		      (u64)block->first_pixel * dpu->pixel_pitch;

	/* In a row-major output, a pixel's atoms lie side by side. */
	if (dpu->output.pitch == ATOM)
		return write_pixels(core, address, packed->bytes, block->pixels, step, step);
	for (u32 plane = 0; plane < step / ATOM; plane++)
		if (!write_pixels(core, address + plane * dpu->output.pitch,
				  packed->bytes + plane * ATOM, block->pixels, ATOM, step))
			return false;
	return true;
}

bool dpu_finish_block(struct core *core, struct block *block)
{
	struct scratch *scratch = &core->npu->scratch;
	size_t half_bytes = (size_t)block->pixels * core->task.dpu.lanes * sizeof(u16);
	struct lane_operands lanes;

	if (!read_operand(core, block, &scratch->operand))
		return false;
	flush_subnormals(core, &scratch->operand, half_bytes);
	if (core->task.dpu.is_float)
		dpu_float(core, block, &scratch->operand, &scratch->packed);
	else if (read_lane_operands(core, block->group, &lanes))
		dpu_integer(core, block, &lanes, &scratch->operand, &scratch->packed);
	else
		return false;
	if (core->task.dpu.out_size == sizeof(u16))
		flush_subnormals(core, &scratch->packed, half_bytes);
	fill_spare_lanes(&core->task.dpu, block, &scratch->packed);
	return write_block(core, block, &scratch->packed);
}

static VECTORISED void widen_integers(s32 *out, const union packed *in, u32 size, size_t count)
{
	for (size_t i = 0; i < count; i++)
		out[i] = packed_integer(in, size, i);
}

static bool read_input(struct core *core, struct block *block)
{
	union packed *packed = &core->npu->scratch.packed;
	const struct dpu *dpu = &core->task.dpu;
	u32 count = block->pixels * dpu->lanes;

	if (!read_block(core, &dpu->input, block, packed))
		return false;
	flush_subnormals(core, packed, count * sizeof(u16));
	if (dpu->is_float)
		core->npu->loops->widen(block->real, packed->f16, count);
	else
		widen_integers(block->integer, packed, dpu->in_size, count);
	return true;
}

bool dpu_run_alone(struct core *core)
{
	struct block *block = &core->npu->scratch.block;
	const struct dpu *dpu = &core->task.dpu;

	for (block->group = 0; block->group * dpu->lanes < dpu->channels; block->group++) {
		for (u32 pixel = 0; pixel < dpu->pixels; pixel += BLOCK_PIXELS) {
			block->first_pixel = pixel;
			block->pixels = min(BLOCK_PIXELS, dpu->pixels - pixel);
			if (!read_input(core, block) || !dpu_finish_block(core, block))
				return false;
		}
	}
	return true;
}
