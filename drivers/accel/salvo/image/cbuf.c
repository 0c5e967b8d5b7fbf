// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * CBUF reuse. A reuse bit skips the fetch and computes on whatever the banks hold, which may be
 * another client's data. So the task right before must have left that very operand there.
 */
#include "rules.h"

struct operand {
	u64 reuse_bit;
	u32 address;
	/* All that decides what is fetched and where it lands. */
	u64 fields[CBUF_OPERAND_FIELDS];
};

static const struct operand operands[CBUF_OPERANDS] = {
	{
		FIELD(CNA_CBUF_CON0, DATA_REUSE), CNA_FEATURE_DATA_ADDR,
		{
			WHOLE(CNA_FEATURE_DATA_ADDR),
			FIELD(CNA_CONV_CON1, IN_PRECISION),
			FIELD(CNA_CONV_CON1, CONV_MODE),
			FIELD(CNA_CONV_CON1, GROUP_LINE_OFF),
			WHOLE(CNA_DATA_SIZE0),
			WHOLE(CNA_DATA_SIZE1),
			WHOLE(CNA_DMA_CON1),
			WHOLE(CNA_DMA_CON2),
			FIELD(CNA_CBUF_CON0, DATA_BANK),
		},
	},
	{
		FIELD(CNA_CBUF_CON0, WEIGHT_REUSE), CNA_DCOMP_ADDR0,
		{
			WHOLE(CNA_DCOMP_ADDR0),
			FIELD(CNA_CONV_CON1, IN_PRECISION),
			FIELD(CNA_CONV_CON1, CONV_MODE),
			WHOLE(CNA_DATA_SIZE1),
			WHOLE(CNA_WEIGHT_SIZE2),
			FIELD(CNA_CBUF_CON0, WEIGHT_BANK),
		},
	},
};

static int load_operand(struct salvo_cbuf *cbuf, const struct salvo_task *task, u32 index)
{
	const struct operand *operand = &operands[index];
	bool reused = salvo_task_field(task, operand->reuse_bit);
	u32 slot = salvo_task_slot(task, operand->address);
	u32 *resident = cbuf->operands[index].fields;
	u32 i;

	if (reused && !cbuf->loaded)
		return salvo_refuse_field(task, operand->reuse_bit, DRM_SALVO_REASON_REUSE,
					  DRM_SALVO_NONE);
	if (reused && slot != cbuf->operands[index].slot)
		return salvo_refuse_field(task, operand->reuse_bit, DRM_SALVO_REASON_REUSE,
					  operand->address);
	cbuf->operands[index].slot = slot;

	for (i = 0; i < CBUF_OPERAND_FIELDS && operand->fields[i]; i++) {
		u32 value = salvo_task_field(task, operand->fields[i]);

		if (reused && value != resident[i])
			return salvo_refuse_field(task, operand->reuse_bit, DRM_SALVO_REASON_REUSE,
						  operand->fields[i] >> 32);
		resident[i] = value;
	}
	return 0;
}

/* Check @task's reuse bits, and record what it leaves for the next. */
int salvo_cbuf_advance(struct salvo_cbuf *cbuf, const struct salvo_task *task)
{
	bool loads = task->enable & NPU_ENABLE_CNA;
	int ret = 0;
	u32 i;

	for (i = 0; loads && !ret && i < CBUF_OPERANDS; i++)
		ret = load_operand(cbuf, task, i);
	/* Nobody has shown that CBUF keeps its contents through a task of another kind. */
	cbuf->loaded = loads;
	return ret;
}
