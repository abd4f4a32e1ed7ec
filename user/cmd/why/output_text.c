// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/why/output.h"

#include <sys/param.h>

#include "render/stacks.h"
#include "util/table.h"
#include "util/text.h"
#include "util/units.h"

static const char *const verdict_words[NR_ZONE_VERDICTS] = {
	"refused: unknown",	 "taken",
	"taken after reclaim",	 "refused at watermark",
	"refused after reclaim", "no block that large",
	"not in its cpuset",	 "over dirty limit",
	"kswapd is awake",
};

static void print_request(const struct decision *decision, FILE *out)
{
	const struct raw_decision *raw = decision->raw;
	struct idset nodemask = decision_nodes(raw->nodemask);
	char *policy AUTO_FREE = decision_policy(raw), *nodes AUTO_FREE = idset_format(&nodemask);
	char *names AUTO_FREE = NULL;
	json_t *flags = gfp_flags_of(decision), *flag;
	char comm[COMM_SIZE + 1];
	size_t i;

	text_wrap(out, 0, "%.3f %s (%u) on node %d wanted %s (order %u) from node %s, and %s.",
		  (double)MAX(decision->time_ns, 0) / NS_PER_S, task_of(raw, comm), raw->tid,
		  raw->cpu_node, BYTES(decision->page_bytes << raw->order), raw->order,
		  FIGURE(raw->wanted_node == NO_NODE ? UNKNOWN : raw->wanted_node),
		  raw->node == NO_NODE ? "got none" : PHRASE("got node %d", raw->node));
	json_array_foreach(flags, i, flag)
		text_join(&names, " ", "%s", json_string_value(flag));
	json_decref(flags);
	text_wrap(out, 2, "%s", names ?: "No GFP flags");
	text_wrap(out, 2, "Task's policy: %s. Nodemask: %s.", policy,
		  raw->has_nodemask ? nodes : "none");
	if (raw->passes || raw->direct_reclaims)
		text_wrap(out, 2, "%u pass%s of node reclaim and %u of direct reclaim freed %s.",
			  raw->passes, raw->passes == 1 ? "" : "es", raw->direct_reclaims,
			  BYTES((int64_t)raw->freed_pages * decision->page_bytes));
}

/* Free memory is often within a page of the watermark, so the table is in pages. */
static void add_attempt(struct table *table, const struct attempt *attempt, int number)
{
	const char *watermark = attempt_watermark(attempt);

	for (const struct zone_state *zone = attempt->zones;
	     zone < attempt->zones + attempt->nr_zones; zone++)
		TABLE_ROW(table, PHRASE("  %d", number), FIGURE(zone->node),
			  PHRASE("%.*s", (int)sizeof(zone->name), zone->name),
			  FIGURE(MAX(zone->free, 0)), FIGURE(zone->withheld),
			  watermark ? PHRASE("%s %lld", watermark, (long long)zone->watermark) :
				      "unknown",
			  verdict_words[zone_verdict(attempt, zone)]);
	if (attempt->is_cut)
		TABLE_ROW(table, PHRASE("  %d", number), "", "", "", "", "",
			  "more zones, not kept");
}

void decision_print(const struct decision *decision, bool with_stack, FILE *out)
{
	const struct raw_decision *raw = decision->raw;
	const struct attempt *last = &raw->attempts[attempts_kept(raw) - 1];
	struct table table = TABLE("lrlrrrl");

	print_request(decision, out);
	table_row(&table, "  TRY\tNODE\tZONE\tFREE PAGES\tWITHHELD\tWATERMARK\tVERDICT");
	add_attempt(&table, raw->attempts, 1);
	if (last != raw->attempts)
		add_attempt(&table, last, (int)raw->nr_attempts);
	table_print(&table, out);
	if (raw->node != NO_NODE && !last->is_cut &&
	    (!last->nr_zones || !last->zones[last->nr_zones - 1].is_taken))
		text_wrap(out, 2, "Compaction then handed it a block.");
	if (with_stack)
		stack_print(decision->stack, out);
	fputc('\n', out);
}
