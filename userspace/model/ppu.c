// SPDX-License-Identifier: MIT
/* The PPU: pooling of an fp16 cube over its width and height. */
#include "half.h"
#include "model.h"

#define LANES (ATOM / sizeof(u16))

static const struct unknown_mode unknown_modes[] = {
	UNKNOWN_FIELD(PPU_OPERATION_MODE_CFG, INDEX_EN),
	UNKNOWN_FIELD(PPU_OPERATION_MODE_CFG, NOTCH_ADDR),
	UNKNOWN_FIELD(PPU_OPERATION_MODE_CFG, USE_CNT),
	UNKNOWN_FIELD(PPU_DATA_FORMAT, DPU_FLYIN),
	UNKNOWN_FIELD(PPU_MISC_CTRL, SURF_LEN),
	UNKNOWN_FIELD(PPU_MISC_CTRL, MC_SURF_OUT),
	UNKNOWN_FIELD(PPU_MISC_CTRL, NONALIGN),
	UNKNOWN_REGISTER(PPU_PADDING_VALUE_2_CFG),
};

static bool fits(const struct axis *axis, u32 end_pad)
{
	u32 padded = axis->in + axis->pad + end_pad;

	return padded >= axis->kernel && axis->out == (padded - axis->kernel) / axis->stride + 1;
}

static bool decode_window(struct core *core, struct pool *pool)
{
	u32 channels = FIELD(core, PPU_DATA_CUBE_IN_CHANNEL, CUBE_IN_CHANNEL) + 1;

	pool->x = (struct axis){
		.in = FIELD(core, PPU_DATA_CUBE_IN_WIDTH, CUBE_IN_WIDTH) + 1,
		.out = FIELD(core, PPU_DATA_CUBE_OUT_WIDTH, CUBE_OUT_WIDTH) + 1,
		.kernel = FIELD(core, PPU_POOLING_KERNEL_CFG, KERNEL_WIDTH) + 1,
		.stride = FIELD(core, PPU_POOLING_KERNEL_CFG, KERNEL_STRIDE_WIDTH) + 1,
		.pad = FIELD(core, PPU_POOLING_PADDING_CFG, PAD_LEFT),
	};
	pool->y = (struct axis){
		.in = FIELD(core, PPU_DATA_CUBE_IN_HEIGHT, CUBE_IN_HEIGHT) + 1,
		.out = FIELD(core, PPU_DATA_CUBE_OUT_HEIGHT, CUBE_OUT_HEIGHT) + 1,
		.kernel = FIELD(core, PPU_POOLING_KERNEL_CFG, KERNEL_HEIGHT) + 1,
		.stride = FIELD(core, PPU_POOLING_KERNEL_CFG, KERNEL_STRIDE_HEIGHT) + 1,
		.pad = FIELD(core, PPU_POOLING_PADDING_CFG, PAD_TOP),
	};
	pool->planes = DIV_ROUND_UP(channels, LANES);
	if (pool->x.in != FIELD(core, PPU_RDMA_CUBE_IN_WIDTH, CUBE_IN_WIDTH) + 1 ||
	    pool->y.in != FIELD(core, PPU_RDMA_CUBE_IN_HEIGHT, CUBE_IN_HEIGHT) + 1 ||
	    channels != FIELD(core, PPU_RDMA_CUBE_IN_CHANNEL, CUBE_IN_CHANNEL) + 1 ||
	    channels != FIELD(core, PPU_DATA_CUBE_OUT_CHANNEL, CUBE_OUT_CHANNEL) + 1)
		return undefined(core, "the sizes of the PPU and its reader disagree");
	if (!fits(&pool->x, FIELD(core, PPU_POOLING_PADDING_CFG, PAD_RIGHT)) ||
	    !fits(&pool->y, FIELD(core, PPU_POOLING_PADDING_CFG, PAD_BOTTOM)))
		return undefined(core, "the PPU's output size does not follow from its input's");
	return true;
}

bool pool_decode(struct core *core, struct task *task)
{
	struct pool *pool = &task->pool;

	if (!check_modes(core, unknown_modes, ARRAY_SIZE(unknown_modes)) ||
	    !decode_window(core, pool))
		return false;
	pool->method = FIELD(core, PPU_OPERATION_MODE_CFG, POOLING_METHOD);
	if (pool->method > POOL_MIN || !FIELD(core, PPU_OPERATION_MODE_CFG, FLYING_MODE) ||
	    FIELD(core, PPU_DATA_FORMAT, PROC_PRECISION) != NPU_PRECISION_FP16 ||
	    FIELD(core, PPU_RDMA_DATA_FORMAT, IN_PRECISION) != NPU_PRECISION_FP16)
		return undefined(core, "the PPU is known only to pool fp16 from memory");
	pool->pad_value = reg(core, PPU_PADDING_VALUE_1_CFG);
	pool->scale_x = half_to_float(reg(core, PPU_RECIP_KERNEL_WIDTH)) / 65536;
	pool->scale_y = half_to_float(reg(core, PPU_RECIP_KERNEL_HEIGHT)) / 65536;
	pool->input.address = reg(core, PPU_RDMA_SRC_BASE_ADDR);
	pool->input.pitch = FIELD(core, PPU_RDMA_SRC_SURF_STRIDE, SRC_SURF_STRIDE) * ATOM;
	pool->row_pitch = FIELD(core, PPU_RDMA_SRC_LINE_STRIDE, SRC_LINE_STRIDE) * ATOM;
	pool->output.address = reg(core, PPU_DST_BASE_ADDR);
	pool->output.pitch = FIELD(core, PPU_DST_SURF_STRIDE, DST_SURF_STRIDE) * ATOM;
	return true;
}

static inline float combine(enum pool_method method, float total, float value)
{
	if (method == POOL_AVERAGE)
		return total + value;
	return (method == POOL_MAX ? value > total : value < total) ? value : total;
}

static VECTORISED void fold(enum pool_method method, float *totals, const float *values,
			    size_t count)
{
	for (size_t i = 0; i < count; i++)
		totals[i] = combine(method, totals[i], values[i]);
}

/* What each window has at column @kx of row @y. In the padding before the input, @y and x wrap. */
static const u16 *gather(const struct pool *pool, struct pool_rows *rows, u32 kx, u32 y)
{
	const u16 *row = rows->in[y % MAX_POOL_KERNEL];
	u16 *out = rows->out;

	if (y < pool->y.in && pool->x.stride == 1 && !pool->x.pad && kx + pool->x.out <= pool->x.in)
		return row + kx * LANES;
	for (u32 out_x = 0; out_x < pool->x.out; out_x++) {
		u32 x = out_x * pool->x.stride + kx - pool->x.pad;
		bool inside = y < pool->y.in && x < pool->x.in;

		for (u32 i = 0; i < LANES; i++)
			*out++ = inside ? row[x * LANES + i] : pool->pad_value;
	}
	return rows->out;
}

static void pool_row(struct npu *npu, const struct pool *pool, u32 y, bool first)
{
	struct pool_rows *rows = &npu->scratch.pool;
	u32 count = pool->x.out * LANES;

	for (u32 kx = 0; kx < pool->x.kernel; kx++) {
		bool starts = first && !kx;

		npu->loops->widen(starts ? rows->totals : rows->wide, gather(pool, rows, kx, y),
				  count);
		if (!starts)
			fold(pool->method, rows->totals, rows->wide, count);
	}
}

static bool pool_plane(struct core *core, const struct pool *pool, u32 plane)
{
	u64 input = pool->input.address + plane * pool->input.pitch;
	u64 output = pool->output.address + plane * pool->output.pitch;
	struct pool_rows *rows = &core->npu->scratch.pool;
	u32 next_row = 0, count = pool->x.out * LANES;

	for (u32 out_y = 0; out_y < pool->y.out; out_y++) {
		for (u32 ky = 0; ky < pool->y.kernel; ky++) {
			u32 y = out_y * pool->y.stride + ky - pool->y.pad;
			u16 *row = rows->in[y % MAX_POOL_KERNEL];

			if (y < pool->y.in && y >= next_row) {
				if (!dma_read(core, input + (u64)y * pool->row_pitch, row,
					      pool->x.in * ATOM))
					return false;
				next_row = y + 1;
			}
			pool_row(core->npu, pool, y, !ky);
		}
		for (u32 i = 0; pool->method == POOL_AVERAGE && i < count; i++)
			rows->totals[i] = rows->totals[i] * pool->scale_x * pool->scale_y;
		core->npu->loops->narrow(rows->out, rows->totals, count);
		if (!dma_write(core, output + (u64)out_y * pool->x.out * ATOM, rows->out,
			       pool->x.out * ATOM))
			return false;
	}
	return true;
}

bool pool_run(struct core *core)
{
	for (u32 plane = 0; plane < core->task.pool.planes; plane++)
		if (!pool_plane(core, &core->task.pool, plane))
			return false;
	return true;
}
