/* SPDX-License-Identifier: GPL-2.0-only */
/* What a trace without BPF shows in place of the programs' figures, in text and on the page. */
#pragma once

#include "model/interval.h"
#include "util/table.h"

/* The whole machine's figures. Each can be UNKNOWN. */
struct machine_figures {
	int64_t stalls; /* older kernels do not count the passes of node reclaim that succeed */
	int64_t psi_ns, freed_bytes, swapped_bytes, refaulted_bytes, migrated_bytes;
};

struct machine_figures machine_figures_of(const struct header *header, const struct scope *machine);

/* The caller prints or frees these. A table with nothing to say has only its heading. */
struct table counters_reclaim_table(const struct window *window);
struct table counters_plain_table(const struct window *window);
struct table counters_limits_table(const struct window *window, size_t max_rows);
struct table counters_tasks_table(const struct window *window, enum grouping by, size_t max_rows);

/* Add the sentences that follow "No warning.": what was seen, and what was not looked at. */
void counters_add_reclaim(const struct window *window, char **text);
void counters_add_blind_spots(const struct header *header, char **text);
