// SPDX-License-Identifier: MIT
/* What outlives a task: each unit's two register groups, the LUT and CBUF. */
#include <string.h>

#include "model.h"

#define POINTER_MODES	(NPU_POINTER_CORE | NPU_POINTER_MODE | NPU_POINTER_EXECUTER_TOGGLE | \
			 NPU_POINTER_WRITER_TOGGLE)

static bool is_grouped(u32 offset)
{
	switch (offset) {
	case CNA_CONV_CON1 ... CNA_CONV_CON3:
	case CNA_DATA_SIZE0 ... CNA_WEIGHT_SIZE2:
	case CNA_CBUF_CON0 ... CNA_CBUF_CON1:
	case CNA_CVT_CON0 ... CNA_PAD_CON0:
	case CNA_FEATURE_DATA_ADDR ... CNA_FC_DATA_SIZE1:
	case CNA_DCOMP_CTRL ... CNA_DCOMP_REGNUM:
	case CNA_DCOMP_ADDR0:
	case CNA_DCOMP_AMOUNT0 ... CNA_PAD_CON1:
	case CORE_MISC_CFG ... CORE_CLIP_TRUNCATE:
	case CORE_UNNAMED_3030:
	case DPU_FEATURE_MODE_CFG ... DPU_OFFSET_PEND:
	case DPU_DST_BASE_ADDR ... DPU_DST_SURF_STRIDE:
	case DPU_DATA_CUBE_WIDTH ... DPU_OUT_CVT_SHIFT:
	case DPU_EW_OP_VALUE_0 ... DPU_EW_OP_VALUE_7:
	case DPU_SURFACE_ADD ... DPU_UNNAMED_40C4:
	case DPU_LUT_ACCESS_CFG ... DPU_LUT_LO_SLOPE_SHIFT:
	case RDMA_DATA_CUBE_WIDTH ... RDMA_BS_BASE_ADDR:
	case RDMA_NRDMA_CFG ... RDMA_BN_BASE_ADDR:
	case RDMA_ERDMA_CFG ... RDMA_EW_BASE_ADDR:
	case RDMA_EW_SURF_STRIDE ... RDMA_SURF_NOTCH:
	case RDMA_PAD_CFG ... RDMA_EW_SURF_NOTCH:
	case PPU_DATA_CUBE_IN_WIDTH ... PPU_OPERATION_MODE_CFG:
	case PPU_POOLING_KERNEL_CFG ... PPU_PADDING_VALUE_2_CFG:
	case PPU_DST_BASE_ADDR:
	case PPU_DST_SURF_STRIDE:
	case PPU_DATA_FORMAT:
	case PPU_MISC_CTRL:
	case PPU_RDMA_CUBE_IN_WIDTH ... PPU_RDMA_CUBE_IN_CHANNEL:
	case PPU_RDMA_SRC_BASE_ADDR:
	case PPU_RDMA_SRC_LINE_STRIDE ... PPU_RDMA_SRC_SURF_STRIDE:
	case PPU_RDMA_DATA_FORMAT:
		return IS_ALIGNED(offset, 4);
	default:
		return false;
	}
}

/* Whether @offset is, in any unit, the register that @cna_offset is in the CNA. */
static bool is_common(u32 offset, u32 cna_offset)
{
	return offset % 0x1000 == cna_offset % 0x1000 && UNIT_OF(offset) < UNITS &&
	       (UNIT_BIT(UNIT_OF(offset)) & (ENGINES_CONV | ENGINES_DPU | ENGINES_POOL));
}

u32 unit_read(const struct core *core, u32 offset)
{
	const struct unit *unit = &core->units[UNIT_OF(offset) % UNITS];

	if (is_grouped(offset))
		return unit->groups[unit->writer][INDEX_OF(offset)];
	if (is_common(offset, CNA_S_POINTER))
		return unit->mode | unit->writer | FIELD_PREP(NPU_POINTER_EXECUTER, unit->executer);
	if (is_common(offset, CNA_S_STATUS) && core->state != CORE_IDLE &&
	    (core->task.engines & UNIT_BIT(UNIT_OF(offset))))
		return BIT(16 * unit->active);
	return 0;
}

/* Writing the alternating mode again, as every task does, leaves the pointers where they are. */
static void write_pointer(struct unit *unit, u32 value)
{
	unit->mode = value & POINTER_MODES;
	if (!(value & NPU_POINTER_WRITER_TOGGLE))
		unit->writer = value & NPU_POINTER_WRITER;
	if (value & NPU_POINTER_WRITER_CLEAR)
		unit->writer = 0;
	if (value & NPU_POINTER_EXECUTER_CLEAR)
		unit->executer = 0;
}

static bool write_lut(struct core *core, u32 value)
{
	struct lut *lut = &core->lut;
	u32 index = FIELD_GET(DPU_LUT_ACCESS_CFG_LUT_ADDR, lut->access);

	if (!(lut->access & DPU_LUT_ACCESS_CFG_LUT_ACCESS_TYPE))
		return true;
	if (index >= LUT_ENTRIES)
		return undefined(core, "write past the end of a LUT table");
	index += FIELD_GET(DPU_LUT_ACCESS_CFG_LUT_TABLE_ID, lut->access) * LUT_ENTRIES;
	lut->entries[index] = (s16)value;
	lut->access++;
	core->pc.table_words++;
	return true;
}

bool unit_write(struct core *core, u32 offset, u32 value)
{
	struct unit *unit = &core->units[UNIT_OF(offset) % UNITS];

	if (offset == DPU_LUT_ACCESS_DATA)
		return write_lut(core, value);
	if (offset == DPU_LUT_ACCESS_CFG) {
		core->lut.access = value;
	} else if (is_grouped(offset)) {
		unit->groups[unit->writer][INDEX_OF(offset)] = value;
	} else if (is_common(offset, CNA_S_POINTER)) {
		write_pointer(unit, value);
		core->pc.pointers_written |= UNIT_BIT(UNIT_OF(offset));
	} else if (offset != PPU_RDMA_OPERATION_ENABLE || value != 1) {
		/* The PPU's reader may be enabled early; it waits for the PPU. */
		return undefined(core, "write of %#06x, which is no known setting", offset);
	}
	return true;
}

bool units_start(struct core *core, u32 engines)
{
	u32 cna = FIELD_GET(NPU_POINTER_CORE, core->units[UNIT_OF(CNA_S_POINTER)].mode);
	u32 mac = FIELD_GET(NPU_POINTER_CORE, core->units[UNIT_OF(CORE_S_POINTER)].mode);

	if (cna != core->index || mac != core->index)
		return hang(core, "the CNA and CORE S_POINTERs name cores %u and %u", cna, mac);
	for (unsigned int i = 1; i < UNITS; i++) {
		struct unit *unit = &core->units[i];

		if (!(engines & UNIT_BIT(i)))
			continue;
		if (unit->executer != unit->writer)
			return hang(core, "unit %u waits for the group that was not enabled", i);
		unit->active = unit->executer;
		unit->writer ^= !!(unit->mode & NPU_POINTER_WRITER_TOGGLE);
		unit->executer ^= !!(unit->mode & NPU_POINTER_EXECUTER_TOGGLE);
	}
	return true;
}

/* The sequence of SplitMix64. */
static u64 next_noise(u64 *seed)
{
	u64 noise = *seed += 0x9e3779b97f4a7c15;

	noise = (noise ^ noise >> 30) * 0xbf58476d1ce4e5b9;
	noise = (noise ^ noise >> 27) * 0x94d049bb133111eb;
	return noise ^ noise >> 31;
}

static void fill_with_noise(void *memory, size_t size, u64 *seed)
{
	for (size_t at = 0; at < size; at += sizeof(u64)) {
		u64 noise = next_noise(seed);

		memcpy((u8 *)memory + at, &noise, min(sizeof(noise), size - at));
	}
}

void units_scramble(struct core *core, u64 *seed)
{
	for (struct unit *unit = core->units + 1; unit < core->units + UNITS; unit++)
		fill_with_noise(unit->groups, sizeof(unit->groups), seed);
}

void memories_scramble(struct core *core, u64 *seed)
{
	fill_with_noise(core->lut.entries, sizeof(core->lut.entries), seed);
	memset(core->cbuf.known, 0, sizeof(core->cbuf.known));
	core->cbuf.seed = next_noise(seed);
}

u8 *cbuf_claim(struct cbuf *cbuf, u32 bank, u32 size, bool loading)
{
	for (u32 i = bank; size; i++) {
		u32 part = min(size, CBUF_BANK_SIZE), known = cbuf->known[i];

		if (known < part && !loading)
			fill_with_noise(cbuf->bytes + i * CBUF_BANK_SIZE + known, part - known,
					&cbuf->seed);
		cbuf->known[i] = max(known, part);
		size -= part;
	}
	return cbuf->bytes + bank * CBUF_BANK_SIZE;
}

void npu_scramble(struct npu *npu, unsigned int index, uint64_t seed)
{
	struct core *core = &npu->cores[index];

	units_scramble(core, &seed);
	memories_scramble(core, &seed);
	for (struct unit *unit = core->units; unit < core->units + UNITS; unit++) {
		unit->writer = next_noise(&seed) & 1;
		unit->executer = unit->writer;
	}
}

void npu_zero_registers(struct npu *npu, unsigned int core)
{
	for (unsigned int i = 0; i < UNITS; i++) {
		struct unit *unit = &npu->cores[core].units[i];

		memset(unit->groups, 0, sizeof(unit->groups));
	}
}

bool npu_preset(struct npu *npu, unsigned int core, uint32_t offset, uint32_t value)
{
	if (!is_grouped(offset))
		return false;
	for (unsigned int group = 0; group < 2; group++)
		npu->cores[core].units[UNIT_OF(offset)].groups[group][INDEX_OF(offset)] = value;
	return true;
}
