// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: Whose turn
 *
 * A queue waits for all of its cores at once, and gets whichever frees first. That core serves the
 * highest priority. Among the clients there it takes the one that holds the fewest cores, and of
 * those the one that it has not served for longest. A client's own queues take turns.
 *
 * So a client that holds no core waits for one strand of each other client at most, however many
 * jobs and queues those have, and a borrowed core is the first to be taken away. A client that has
 * waited 50 ms for a core counts as holding none, or else its work on other cores could starve a
 * queue that can use only this one.
 */

#include <linux/bitops.h>
#include <linux/jiffies.h>

#include "salvo_portable.h"
#include "salvo_turns.h"

#define PATIENCE_JIFFIES	(HZ / 20)

/* Interrupts are off during a search. A client with more that cannot run delays only itself. */
#define MAX_REFUSED		16

void salvo_turns_init(struct salvo_turns *turns)
{
	turns->waiting = 0;
	for (int level = 0; level < SALVO_LEVEL_COUNT; level++)
		for (int core = 0; core < SALVO_MAX_CORES; core++)
			INIT_LIST_HEAD(&turns->lines[level][core]);
}

SALVO_EXPORT_FOR_TESTS(salvo_turns_init);

void salvo_share_init(struct salvo_share *share)
{
	share->cores_held = 0;
	for (int level = 0; level < SALVO_LEVEL_COUNT; level++) {
		for (int core = 0; core < SALVO_MAX_CORES; core++) {
			INIT_LIST_HEAD(&share->lines[level][core].link);
			INIT_LIST_HEAD(&share->lines[level][core].tickets);
		}
	}
}

SALVO_EXPORT_FOR_TESTS(salvo_share_init);

static void send_to_back(struct salvo_line *line, struct list_head *lines)
{
	list_move_tail(&line->link, lines);
	line->since = jiffies;
}

void salvo_turns_join(struct salvo_turns *turns, struct salvo_ticket *ticket,
		      enum salvo_level level)
{
	unsigned int core;

	ticket->level = level;
	ticket->waiting = true;
	turns->waiting++;
	for_each_set_bit(core, &ticket->core_mask, SALVO_MAX_CORES) {
		struct salvo_line *line = &ticket->share->lines[level][core];

		if (list_empty(&line->tickets))
			send_to_back(line, &turns->lines[level][core]);
		list_add_tail(&ticket->links[core], &line->tickets);
	}
}

SALVO_EXPORT_FOR_TESTS(salvo_turns_join);

/* Accepts a ticket that is not waiting. */
void salvo_turns_leave(struct salvo_turns *turns, struct salvo_ticket *ticket)
{
	unsigned int core;

	if (!ticket->waiting)
		return;
	ticket->waiting = false;
	turns->waiting--;
	for_each_set_bit(core, &ticket->core_mask, SALVO_MAX_CORES) {
		struct salvo_line *line = &ticket->share->lines[ticket->level][core];

		list_del(&ticket->links[core]);
		if (list_empty(&line->tickets))
			list_del_init(&line->link);
	}
}

SALVO_EXPORT_FOR_TESTS(salvo_turns_leave);

static struct salvo_ticket *first_in_line(struct salvo_line *line, unsigned int core,
					  salvo_ticket_filter *can_run)
{
	struct salvo_ticket *ticket;
	int refused = 0;

	list_for_each_entry(ticket, &line->tickets, links[core]) {
		if (!can_run || can_run(ticket))
			return ticket;
		if (++refused == MAX_REFUSED)
			break;
	}
	return NULL;
}

/* No more clients hold a core than there are cores, so this looks at few lines. */
static struct salvo_ticket *next_at_level(struct list_head *lines, unsigned int core,
					  salvo_ticket_filter *can_run)
{
	struct salvo_ticket *best = NULL;
	struct salvo_line *line;

	list_for_each_entry(line, lines, link) {
		struct salvo_ticket *ticket = first_in_line(line, core, can_run);

		if (!ticket)
			continue;
		if (!ticket->share->cores_held ||
		    time_after(jiffies, line->since + PATIENCE_JIFFIES))
			return ticket;
		if (!best || ticket->share->cores_held < best->share->cores_held)
			best = ticket;
	}
	return best;
}

/* Whom @core should serve, among those that pass @can_run if it is given. Changes nothing. */
struct salvo_ticket *salvo_turns_next(struct salvo_turns *turns, unsigned int core,
				      salvo_ticket_filter *can_run)
{
	struct salvo_ticket *ticket = NULL;

	for (int level = 0; !ticket && level < SALVO_LEVEL_COUNT; level++)
		ticket = next_at_level(&turns->lines[level][core], core, can_run);
	return ticket;
}

SALVO_EXPORT_FOR_TESTS(salvo_turns_next);

void salvo_turns_take_core(struct salvo_share *share)
{
	share->cores_held++;
}

SALVO_EXPORT_FOR_TESTS(salvo_turns_take_core);

/* Only now does the client go to the back, behind those that came while it held the core. */
void salvo_turns_return_core(struct salvo_turns *turns, struct salvo_share *share,
			     unsigned int core)
{
	share->cores_held--;
	for (int level = 0; turns->waiting && level < SALVO_LEVEL_COUNT; level++)
		if (!list_empty(&share->lines[level][core].tickets))
			send_to_back(&share->lines[level][core], &turns->lines[level][core]);
}

SALVO_EXPORT_FOR_TESTS(salvo_turns_return_core);
