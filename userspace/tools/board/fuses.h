/* SPDX-License-Identifier: MIT */
/* Which member of the RK3588 family this machine has, by its one-time fuses. */
#ifndef SALVO_FUSES_H
#define SALVO_FUSES_H

/* From the most to the least that it allows. */
enum chip {
	CHIP_UNKNOWN,
	/* Also the RK3588S. */
	CHIP_RK3588,
	/* The industrial and automotive grades, which have lower top rates. */
	CHIP_RK3588J,
	CHIP_RK3588M,
	/* The RK3582 and RK3583: dies of which some part failed its test. */
	CHIP_RK3582,
};

enum chip chip_from_fuses(void);

const char *chip_name(enum chip chip);

#endif
