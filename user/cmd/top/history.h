/* SPDX-License-Identifier: GPL-2.0-only */
/* The latest frames that were read from a recording, without a gap, and in bounded memory. */
#pragma once

#include "cmd/top/frame.h"

#define HISTORY_FRAMES 600

struct history {
	struct frame *frames[HISTORY_FRAMES]; /* the oldest first */
	size_t count, weight;
	int64_t from_ns; /* no frame from this position on has been left out */
};

/* Takes over the caller's reference. */
void history_add(struct history *history, struct frame *frame);
void history_reset(struct history *history, int64_t from_ns);

/* Each of these returns NULL if there is no such frame. */
struct frame *history_last(const struct history *history);
struct frame *history_first_from(const struct history *history, int64_t position_ns,
				 bool with_new_finding);
struct frame *history_last_until(const struct history *history, int64_t position_ns);
