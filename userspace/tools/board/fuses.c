// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <unistd.h>

#include "fuses.h"
#include "kernel_shim.h"

#define FUSES		"/sys/bus/nvmem/devices/rockchip-otp0/nvmem"
/* Offsets and values are those of Rockchip's own device tree and drivers. */
#define PART_NUMBER	2
#define GRADE		6
#define GRADE_MASK	GENMASK(4, 0)
#define GRADE_J		0xa
#define GRADE_M		0xd

enum chip chip_from_fuses(void)
{
	int file = open(FUSES, O_RDONLY | O_CLOEXEC);
	bool complete;
	u8 fuses[8];
	u32 part;

	if (file < 0)
		return CHIP_UNKNOWN;
	complete = read(file, fuses, sizeof(fuses)) == sizeof(fuses);
	close(file);
	if (!complete)
		return CHIP_UNKNOWN;

	part = fuses[PART_NUMBER] << 8 | fuses[PART_NUMBER + 1];
	if (part == 0x3582 || part == 0x3583)
		return CHIP_RK3582;
	if (part != 0x3588)
		return CHIP_UNKNOWN;
	switch (fuses[GRADE] & GRADE_MASK) {
	case GRADE_J:
		return CHIP_RK3588J;
	case GRADE_M:
		return CHIP_RK3588M;
	default:
		return CHIP_RK3588;
	}
}

const char *chip_name(enum chip chip)
{
	static const char *const names[] = {
		[CHIP_UNKNOWN] = "unknown",
		[CHIP_RK3588] = "RK3588",
		[CHIP_RK3588J] = "RK3588J",
		[CHIP_RK3588M] = "RK3588M",
		[CHIP_RK3582] = "RK3582 or RK3583",
	};

	return names[chip];
}
