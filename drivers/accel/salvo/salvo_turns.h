/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_TURNS_H
#define SALVO_TURNS_H

#include <linux/list.h>

#include "salvo_limits.h"

enum salvo_level { SALVO_LEVEL_HIGH, SALVO_LEVEL_NORMAL, SALVO_LEVEL_LOW, SALVO_LEVEL_COUNT };

/**
 * struct salvo_turns - Who waits for the cores. Like the rest here, under &salvo_arbiter.lock.
 * @lines: For each level and physical core, the clients' lines that are not empty, oldest first.
 * @waiting: How many tickets are in them.
 */
struct salvo_turns {
	struct list_head lines[SALVO_LEVEL_COUNT][SALVO_MAX_CORES];
	unsigned int waiting;
};

/**
 * struct salvo_line - The queues of one client that wait for one core at one level.
 * @link: In &salvo_turns.lines, unless @tickets is empty.
 * @tickets: Oldest first.
 * @since: When it went to the back, in jiffies.
 */
struct salvo_line {
	struct list_head link;
	struct list_head tickets;
	unsigned long since;
};

/**
 * struct salvo_share - A client's standing.
 * @lines: By level and physical core.
 * @cores_held: How many cores its jobs hold.
 */
struct salvo_share {
	struct salvo_line lines[SALVO_LEVEL_COUNT][SALVO_MAX_CORES];
	unsigned int cores_held;
};

/**
 * struct salvo_ticket - A queue's place in the lines of all its cores.
 * @share: Its client's.
 * @links: By physical core, in &salvo_line.tickets while @waiting.
 * @core_mask: The physical cores that it waits for.
 * @level: The level at which it is @waiting.
 * @waiting: It is in the lines.
 */
struct salvo_ticket {
	struct salvo_share *share;
	struct list_head links[SALVO_MAX_CORES];
	unsigned long core_mask;
	enum salvo_level level;
	bool waiting;
};

typedef bool salvo_ticket_filter(struct salvo_ticket *ticket);

void salvo_turns_init(struct salvo_turns *turns);
void salvo_share_init(struct salvo_share *share);

void salvo_turns_join(struct salvo_turns *turns, struct salvo_ticket *ticket,
		      enum salvo_level level);
void salvo_turns_leave(struct salvo_turns *turns, struct salvo_ticket *ticket);
struct salvo_ticket *salvo_turns_next(struct salvo_turns *turns, unsigned int core,
				      salvo_ticket_filter *can_run);
void salvo_turns_take_core(struct salvo_share *share);
void salvo_turns_return_core(struct salvo_turns *turns, struct salvo_share *share,
			     unsigned int core);

#endif
