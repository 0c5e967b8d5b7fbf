// SPDX-License-Identifier: MIT
/* The sentences for refusals. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "kernel_shim.h"
#include "refusal.h"
#include "salvo_regs.h"

#define NONE		DRM_SALVO_NONE
#define REASON(name)	DRM_SALVO_REASON_##name

/* reason, word, task, register, slot, access, value, size, limit */
static const struct {
	struct drm_salvo_refusal refusal;
	const char *text;
} examples[] = {
	{ { REASON(EXTENT), 212, 2, DPU_DST_BASE_ADDR, 1, DRM_SALVO_ACCESS_WRITE, 61440, 4096,
	    64000 },
	  "word 212 (task 2, DPU DST_BASE_ADDR): writes 4096 bytes at offset 61440 of a 64000-byte slot"
	},
	{ { REASON(UNBOUNDED), 3, 0, CNA_CONV_CON1, NONE, 0, 1, CNA_CONV_CON1_DECONV, 0 },
	  "word 3 (task 0, CNA CONV_CON1): DECONV is 1, a mode with no known bound on its accesses; it must be 0"
	},
	{ { REASON(CODE), 9, 1, RDMA_BRDMA_CFG, NONE, 0, 5, RDMA_BRDMA_CFG_BRDMA_DATA_USE, 0x83 },
	  "word 9 (task 1, DPU_RDMA BRDMA_CFG): BRDMA_DATA_USE is 5, which is not known to work in this task; it must be 0, 1 or 7"
	},
	{ { REASON(MISMATCH), 9, 1, PPU_RDMA_SRC_LINE_STRIDE, NONE, 0, 32, U32_MAX, 48 },
	  "word 9 (task 1, PPU_RDMA SRC_LINE_STRIDE): the value is 0x20, but this task needs 0x30"
	},
	{ { REASON(REUSE), 7, 1, CNA_CBUF_CON0, NONE, 0, 1, CNA_CBUF_CON0_DATA_REUSE,
	    CNA_DMA_CON2 },
	  "word 7 (task 1, CNA CBUF_CON0): DATA_REUSE is 1, but the previous task had another CNA DMA_CON2"
	},
	{ { REASON(REGISTER), 0, 0, 0x1090, NONE, 0, 0x0201000000001090, 0, 0 },
	  "word 0 (task 0, register 0x1090): programs may not write this register" },
	{ { REASON(RELOC_SLOT), 4, NONE, NONE, 3, 0, 0, 0, 2 },
	  "word 4: relocation 0 names slot 3, but the program has 2 slots" },
	{ { REASON(TOO_MANY_SLOTS), NONE, NONE, NONE, NONE, 0, 1025, 0, 1024 },
	  "the program has 1025 slots; the limit is 1024" },
	{ { 1000, 5, 0, NONE, NONE, 0, 0, 0, 0 },
	  "word 5 (task 0): refused for reason 1000, which is newer than this library" },
};

static void sentences_say_where_and_why(void **state __maybe_unused)
{
	char text[SALVO_REFUSAL_TEXT_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		salvo_refusal_format(&examples[i].refusal, text, sizeof(text));
		assert_string_equal(text, examples[i].text);
	}
}

static void every_reason_has_a_sentence(void **state __maybe_unused)
{
	struct drm_salvo_refusal refusal = examples[0].refusal;
	char text[SALVO_REFUSAL_TEXT_SIZE];

	for (refusal.reason = 0; refusal.reason <= REASON(MARKER); refusal.reason++) {
		salvo_refusal_format(&refusal, text, sizeof(text));
		assert_null(strstr(text, "newer than"));
	}
}

static void short_buffer_is_not_overrun(void **state __maybe_unused)
{
	char text[] = "untouched";

	salvo_refusal_format(&examples[0].refusal, text, 0);
	assert_string_equal(text, "untouched");
	salvo_refusal_format(&examples[0].refusal, text, 7);
	assert_memory_equal(text, "word 2\0ed", sizeof(text));
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(sentences_say_where_and_why),
		cmocka_unit_test(every_reason_has_a_sentence),
		cmocka_unit_test(short_buffer_is_not_overrun),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
