/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The board block: our own stand-in for the RK3588's power, clock and reset controllers and for the
 * NPU's regulator. No such block exists in silicon. It is always powered and is never counted.
 */
#ifndef NPU_BOARD_H
#define NPU_BOARD_H

#define NPU_BOARD_BASE		0xfdae0000U

/* Each of these is an array of registers that hold 1 or 0. */
#define NPU_BOARD_POWER(domain)	(0x000 + 4 * (domain))
#define NPU_BOARD_GATE(clock)	(0x040 + 4 * (clock))
#define NPU_BOARD_RESET(line)	(0x080 + 4 * (line))

/* Domain 0 is the parent of domain 1 (core 0), which is the parent of those of cores 1 and 2. */
#define NPU_BOARD_DOMAINS	4
#define NPU_BOARD_DOMAIN(core)	(1 + (core))

/* A gate is 1 while its clock runs. */
#define NPU_BOARD_CLOCKS	8
#define NPU_BOARD_ACLK(core)	(2 * (core))
#define NPU_BOARD_HCLK(core)	(2 * (core) + 1)
#define NPU_BOARD_PCLK		6
#define NPU_BOARD_NPU_CLK	7

/* A reset line is 1 while it is asserted. */
#define NPU_BOARD_RESETS	6
#define NPU_BOARD_SRST_A(core)	(2 * (core))
#define NPU_BOARD_SRST_H(core)	(2 * (core) + 1)

/* The compute clock. Like the firmware, it ignores a rate that is not in its table. */
#define NPU_BOARD_RATE_HZ	0x100
/* The rail; 800 mV after boot. */
#define NPU_BOARD_MICROVOLTS	0x104

/*
 * npu_control() for a guest. Write the command a byte at a time and end it with 0. STATUS then
 * reads 1 if it succeeded, and REPLY gives a byte of the answer per read, and 0 after the last.
 */
#define NPU_BOARD_COMMAND	0x200
#define NPU_BOARD_STATUS	0x204
#define NPU_BOARD_REPLY		0x208

#endif
