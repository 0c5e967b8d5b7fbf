// SPDX-License-Identifier: MIT
/* Power domains, clocks, resets and the rail. */
#include "model.h"

#define MHZ		1000000U
#define SAFE_RATE_HZ	(200 * MHZ)
#define BOOT_MICROVOLTS	800000
#define MAX_MICROVOLTS	850000
/* The faster clocks come from an oscillator that this domain powers. */
#define ISLAND		NPU_BOARD_DOMAIN(0)

static const u32 children[NPU_BOARD_DOMAINS] = {
	BIT(NPU_BOARD_DOMAIN(0)), BIT(NPU_BOARD_DOMAIN(1)) | BIT(NPU_BOARD_DOMAIN(2))
};

void board_init(struct board *board)
{
	board->rate_hz = NPU_BOOT_RATE_HZ;
	board->microvolts = BOOT_MICROVOLTS;
}

static u32 reset_lines(unsigned int core)
{
	return BIT(NPU_BOARD_SRST_A(core)) | BIT(NPU_BOARD_SRST_H(core));
}

static bool board_in_reset(const struct core *core)
{
	return core->npu->board.asserted & reset_lines(core->index);
}

const char *board_obstacle(const struct core *core, bool all)
{
	const struct board *board = &core->npu->board;

	if (!(board->powered & BIT(NPU_BOARD_DOMAIN(core->index))))
		return "the core is unpowered";
	if (!(board->clocked & BIT(NPU_BOARD_ACLK(core->index))))
		return "aclk is gated";
	if (!(board->clocked & BIT(NPU_BOARD_HCLK(core->index))))
		return "hclk is gated";
	if (all && !(board->clocked & BIT(NPU_BOARD_PCLK)))
		return "pclk is gated";
	if (board_in_reset(core))
		return "the core is held in reset";
	return NULL;
}

/* Returns whether the bit has changed. */
static bool assign(u32 *mask, unsigned int bit, bool value)
{
	u32 old = *mask;

	*mask = value ? old | BIT(bit) : old & ~BIT(bit);
	return *mask != old;
}

static void set_power(struct npu *npu, unsigned int domain, bool on)
{
	struct board *board = &npu->board;
	struct core *core;

	if (!assign(&board->powered, domain, on))
		return;
	if (board->rate_hz > SAFE_RATE_HZ)
		complain(npu, "power domain %u switched %s at %u MHz; only 200 MHz is safe", domain,
			 on ? "on" : "off", board->rate_hz / MHZ);
	for (unsigned int parent = 0; parent < NPU_BOARD_DOMAINS; parent++)
		if (!(board->powered & BIT(parent)) && (board->powered & children[parent]))
			complain(npu, "power domain %u is off while one inside it is on", parent);
	if (on || domain < NPU_BOARD_DOMAIN(0))
		return;
	core = &npu->cores[domain - NPU_BOARD_DOMAIN(0)];
	if (core->state != CORE_IDLE)
		complain(npu, "core %u: power cut during a job", core->index);
	core_wipe(core, true);
}

static void set_gate(struct npu *npu, unsigned int clock, bool running)
{
	if (!assign(&npu->board.clocked, clock, running) || running)
		return;
	for (struct core *core = npu->cores; core < npu->cores + NPU_CORES; core++)
		if (core_is_working(core) &&
		    (clock == NPU_BOARD_NPU_CLK || board_obstacle(core, true)))
			core_stop(core, true, "clock %u gated during a job", clock);
}

static void set_reset(struct npu *npu, unsigned int line, bool asserted)
{
	struct core *core = &npu->cores[line / 2];
	u32 lines = reset_lines(core->index);
	struct board *board = &npu->board;

	if (!assign(&board->asserted, line, asserted))
		return;
	if ((board->asserted & lines) == lines) {
		assign(&board->half_reset, core->index, false);
		npu->counters.resets++;
		core_wipe(core, false);
	} else if (asserted) {
		assign(&board->half_reset, core->index, true);
	} else if (assign(&board->half_reset, core->index, false)) {
		complain(npu, "core %u: only one of its two resets was pulsed", core->index);
	}
}

static u32 microvolts_for(u32 rate_hz)
{
	if (rate_hz <= SAFE_RATE_HZ)
		return 0;
	return 700000 + (max(rate_hz / (100 * MHZ), 7U) - 7) * 50000;
}

static void check_voltage(struct npu *npu)
{
	const struct board *board = &npu->board;

	if (board->microvolts < microvolts_for(board->rate_hz))
		complain(npu, "%u MHz needs %u uV, and the rail is at %u", board->rate_hz / MHZ,
			 microvolts_for(board->rate_hz), board->microvolts);
}

static void set_rate(struct npu *npu, u32 rate_hz)
{
	if (rate_hz < SAFE_RATE_HZ || rate_hz > 1000 * MHZ || rate_hz % (100 * MHZ))
		return;
	if (rate_hz > SAFE_RATE_HZ && !(npu->board.powered & BIT(ISLAND)))
		complain(npu, "rate set to %u MHz with the NPU's island off", rate_hz / MHZ);
	npu->board.rate_hz = rate_hz;
	check_voltage(npu);
}

static void set_voltage(struct npu *npu, u32 microvolts)
{
	if (microvolts > MAX_MICROVOLTS)
		complain(npu, "the rail is at %u uV, above its ceiling of %u", microvolts,
			 MAX_MICROVOLTS);
	npu->board.microvolts = microvolts;
	check_voltage(npu);
}

static void take_command_byte(struct npu *npu, char byte)
{
	struct board *board = &npu->board;

	if (board->command_length < sizeof(board->command))
		board->command[board->command_length++] = byte;
	if (byte)
		return;
	if (board->command[board->command_length - 1]) {
		snprintf(board->reply, sizeof(board->reply), "the command is too long");
		board->succeeded = false;
	} else {
		board->succeeded = npu_control(npu, board->command, board->reply,
					       sizeof(board->reply));
	}
	board->command_length = 0;
	board->reply_position = 0;
}

static bool in_array(u32 offset, u32 first, unsigned int count, unsigned int *index)
{
	*index = (offset - first) / 4;
	return *index < count;
}

u32 board_read(struct npu *npu, u32 offset)
{
	struct board *board = &npu->board;
	unsigned int index;

	if (in_array(offset, NPU_BOARD_POWER(0), NPU_BOARD_DOMAINS, &index))
		return board->powered >> index & 1;
	if (in_array(offset, NPU_BOARD_GATE(0), NPU_BOARD_CLOCKS, &index))
		return board->clocked >> index & 1;
	if (in_array(offset, NPU_BOARD_RESET(0), NPU_BOARD_RESETS, &index))
		return board->asserted >> index & 1;
	switch (offset) {
	case NPU_BOARD_RATE_HZ:
		return board->rate_hz;
	case NPU_BOARD_MICROVOLTS:
		return board->microvolts;
	case NPU_BOARD_STATUS:
		return board->succeeded;
	case NPU_BOARD_REPLY:
		if (!board->reply[board->reply_position])
			return 0;
		return (u8)board->reply[board->reply_position++];
	default:
		complain(npu, "board: read of %#x, where there is no register", offset);
		return 0;
	}
}

void board_write(struct npu *npu, u32 offset, u32 value)
{
	unsigned int index;

	if (in_array(offset, NPU_BOARD_POWER(0), NPU_BOARD_DOMAINS, &index))
		set_power(npu, index, value);
	else if (in_array(offset, NPU_BOARD_GATE(0), NPU_BOARD_CLOCKS, &index))
		set_gate(npu, index, value);
	else if (in_array(offset, NPU_BOARD_RESET(0), NPU_BOARD_RESETS, &index))
		set_reset(npu, index, value);
	else if (offset == NPU_BOARD_RATE_HZ)
		set_rate(npu, value);
	else if (offset == NPU_BOARD_MICROVOLTS)
		set_voltage(npu, value);
	else if (offset == NPU_BOARD_COMMAND)
		take_command_byte(npu, (char)value);
	else
		complain(npu, "board: write of %#x, where there is no register", offset);
}
