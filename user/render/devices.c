// SPDX-License-Identifier: GPL-2.0-only
/* The devices that services use, for each of their processes. */
#include "render/services.h"

#include <math.h>

#include "model/assessment.h"

static void add_use(struct table *table, const struct host *host, const struct device_user *user,
		    const struct device_use *use, const char *name)
{
	int node = node_beside(host, use);
	double time = threads_share_on(user->threads, user->nr_threads, node);

	TABLE_ROW(table, PHRASE("%d %s", user->pid, name), use->name, FIGURE(use->node),
		  use->bytes_per_s < 0 ? "unknown" : PHRASE("%s/s", BYTES(use->bytes_per_s)),
		  threads_are_idle(user->threads, user->nr_threads) ?
			  "idle" :
			  PERCENT(llround(time * FULL_LOAD), FULL_LOAD),
		  PERCENT(placement_on(&user->memory, node), user->memory.bytes));
}

void section_devices(struct document *doc, const struct window *window)
{
	struct table *table = doc_table(doc, "llr", "PROCESS\tDEVICE\tNODE\tTRAFFIC\tCPU\tMEMORY");
	size_t count = 0;

	doc_caption(doc, "Devices in use, and the shares of each process that are on their nodes");
	rows_for_each(row, &window->sum.tables[TABLE_SERVICES])
		if (row->service)
			users_for_each(user, row->service)
				uses_for_each(use, user)
					if (doc_lists(doc, count++))
						add_use(table, &window->header->host, user, use,
							row->service->name);
	doc_more(doc, count);
}
