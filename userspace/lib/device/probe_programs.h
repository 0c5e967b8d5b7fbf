/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_PROBE_PROGRAMS_H
#define SALVO_LIB_PROBE_PROGRAMS_H

#include "probe_task.h"

/* These test an order of tasks, so stepped dispatch gives their answer. */
void probe_linked(struct probe *probe);
void probe_written_weights(struct probe *probe);
void probe_pool_in_chain(struct probe *probe);
void probe_mixed_precision(struct probe *probe);

/* These test one kind of task, and fill in probe->wanted. */
void probe_constant_with_operand(struct probe *probe);
void probe_subnormals(struct probe *probe);
void probe_pass_pitch(struct probe *probe);
void probe_tall_pool(struct probe *probe);
void probe_digits(struct probe *probe);
void probe_int16_table(struct probe *probe);
void probe_int8_to_fp16(struct probe *probe);

#endif
