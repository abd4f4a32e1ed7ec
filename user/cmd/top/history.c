// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/top/history.h"

/* A large machine has large frames, so fewer of them are kept. A unit is about 100 bytes. */
#define MOST_WEIGHT 200000
#define NODE_WEIGHT 4
#define ENTRY_WEIGHT 10
#define FINDING_WEIGHT 20
/* A step back needs the frame before the present one, however large they are. */
#define FEWEST_FRAMES 2

static size_t weight_of(const struct frame *frame)
{
	size_t weight = frame->nr_nodes * NODE_WEIGHT + frame->findings.count * FINDING_WEIGHT;

	for (size_t i = 0; i < frame->nr_entries; i++) {
		const struct service *service = frame->entries[i].service;

		weight += ENTRY_WEIGHT;
		if (service)
			weight += 3 * service->nr_mappings + service->nr_threads +
				  service->nr_pids / 25;
	}
	return weight;
}

static void drop_oldest(struct history *history)
{
	struct frame *oldest = history->frames[0];

	history->from_ns = oldest->position_ns + 1;
	history->weight -= weight_of(oldest);
	history->count--;
	memmove(history->frames, history->frames + 1, history->count * sizeof(struct frame *));
	frame_put(oldest);
}

void history_add(struct history *history, struct frame *frame)
{
	history->weight += weight_of(frame);
	while (history->count == HISTORY_FRAMES ||
	       (history->count >= FEWEST_FRAMES && history->weight > MOST_WEIGHT))
		drop_oldest(history);
	history->frames[history->count++] = frame;
}

void history_reset(struct history *history, int64_t from_ns)
{
	for (size_t i = 0; i < history->count; i++)
		frame_put(history->frames[i]);
	*history = (struct history){ .from_ns = from_ns };
}

struct frame *history_last(const struct history *history)
{
	return history->count ? history->frames[history->count - 1] : NULL;
}

struct frame *history_first_from(const struct history *history, int64_t position_ns,
				 bool with_new_finding)
{
	for (size_t i = 0; i < history->count; i++) {
		struct frame *frame = history->frames[i];

		if (frame->position_ns >= position_ns &&
		    (frame->has_new_finding || !with_new_finding))
			return frame;
	}
	return NULL;
}

struct frame *history_last_until(const struct history *history, int64_t position_ns)
{
	for (size_t i = history->count; i--;)
		if (history->frames[i]->position_ns <= position_ns)
			return history->frames[i];
	return NULL;
}
