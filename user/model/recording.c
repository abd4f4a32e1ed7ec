// SPDX-License-Identifier: GPL-2.0-only
#include "model/recording.h"

#include "util/text.h"

static struct span span_of(const struct host *host, const struct interval *interval)
{
	const struct scope *totals = &interval->totals;
	struct span span = {
		.start_ns = MAX(interval->time_ns - interval->duration_ns, 0),
		.end_ns = interval->time_ns,
		.levels = xcalloc(host->nr_nodes, sizeof(struct node_level)),
	};

	span.flows[FLOW_REMOTE_BYTES] = (double)scope_remote_bytes(totals);
	span.flows[FLOW_LOCAL_BYTES] =
		(double)MAX(scope_allocated_bytes(totals) - scope_remote_bytes(totals), 0);
	scope_for_each(tally, totals, PATTERN(SERIES_STALLS)) {
		bool reclaim = tally->key.kind <= STALL_MEMCG_RECLAIM ||
			       tally->key.kind == STALL_MEMCG_SLEEP;

		span.flows[reclaim ? FLOW_RECLAIM_NS : FLOW_OTHER_STALL_NS] +=
			(double)tally->figures.ns;
	}
	scope_for_each(tally, &interval->machine, PATTERN(SERIES_MACHINE_PRESSURE)) {
		bool by_mode = tally->key.kind == STALL_NODE_RECLAIM;

		span.flows[by_mode ? FLOW_NODE_RECLAIM_BYTES : FLOW_OTHER_RECLAIM_BYTES] +=
			(double)tally->figures.bytes;
	}
	for (size_t i = 0; i < host->nr_nodes; i++)
		span.levels[i] = (struct node_level){ UNKNOWN, UNKNOWN };
	nodes_for_each(sample, interval) {
		const struct node *node = host_node(host, sample->node);

		span.flows[FLOW_LOCAL_COUNT] += (double)MAX(sample->local, 0);
		span.flows[FLOW_REMOTE_COUNT] += (double)MAX(sample->other, 0);
		if (node)
			span.levels[node - host->nodes] =
				(struct node_level){ sample->free_bytes, sample->cache_bytes };
	}
	return span;
}

/* Uses up both. */
static struct span joined(struct span first, struct span second)
{
	second.start_ns = MIN(first.start_ns, second.start_ns);
	second.end_ns = MAX(first.end_ns, second.end_ns);
	for (int flow = 0; flow < NR_FLOWS; flow++)
		second.flows[flow] += first.flows[flow];
	free(first.levels);
	return second;
}

void timeline_add(struct timeline *timeline, const struct host *host,
		  const struct interval *interval)
{
	struct span span = span_of(host, interval), *spans = timeline->spans;

	if (timeline->count && timeline->filled < 1LL << timeline->halvings) {
		spans[timeline->count - 1] = joined(spans[timeline->count - 1], span);
		timeline->filled++;
		return;
	}
	if (timeline->count == MAX_SPANS) {
		timeline->count /= 2;
		timeline->halvings++;
		for (size_t i = 0; i < timeline->count; i++)
			spans[i] = joined(spans[2 * i], spans[2 * i + 1]);
	}
	spans[timeline->count++] = span;
	timeline->filled = 1;
}

void timeline_change_host(struct timeline *timeline, const struct host *from, const struct host *to)
{
	array_for_each(span, timeline->spans, timeline->count) {
		struct node_level *levels = xcalloc(to->nr_nodes, sizeof(*levels));

		for (size_t i = 0; i < to->nr_nodes; i++) {
			const struct node *old = host_node(from, to->nodes[i].id);

			levels[i] = (struct node_level){ UNKNOWN, UNKNOWN };
			/* A lane shows shares of the node's size, which must still be that. */
			if (old && node_sizes_agree(old, &to->nodes[i]))
				levels[i] = span->levels[old - from->nodes];
		}
		free(span->levels);
		span->levels = levels;
	}
}

void timeline_add_stall(struct timeline *timeline, const struct stall *stall)
{
	size_t at = timeline->nr_longest;
	struct kept_stall *kept;

	timeline->nr_longest = MIN(at + 1, MAX_LONGEST_STALLS);
	for (; at && timeline->longest[at - 1].ns < stall->ns; at--)
		if (at < MAX_LONGEST_STALLS)
			timeline->longest[at] = timeline->longest[at - 1];
	if (at == MAX_LONGEST_STALLS)
		return;
	kept = &timeline->longest[at];
	*kept = (struct kept_stall){ stall->time_ns, stall->ns, stall->kind, stall->pid };
	text_escape(kept->comm, sizeof(kept->comm), stall->comm ?: "unknown");
}

const char *const remark_kind_names[] = {
	[REMARK_DAMAGE] = "damage",
	[REMARK_CLOCK] = "clock",
	[REMARK_OVERLAP] = "overlap",
	[REMARK_MACHINE] = "machine",
	[REMARK_PARTLY_MEASURED] = "partly_measured",
	[REMARK_UNKNOWN_LINES] = "unknown_lines",
};

void recording_remark(struct recording *recording, enum remark_kind kind, int64_t start_ns,
		      int64_t end_ns, const char *format, ...)
{
	char *raw AUTO_FREE = NULL;
	va_list args;

	if (recording->remarks_made[kind]++ >= MAX_REMARKS)
		return;
	va_start(args, format);
	raw = xvasprintf(format, args);
	va_end(args);
	*APPEND(recording->remarks, recording->nr_remarks) =
		(struct remark){ kind, start_ns, end_ns, text_escaped(raw) };
}

void recording_free(struct recording *recording)
{
	header_free(&recording->header);
	interval_free(&recording->window.sum);
	findings_free(&recording->findings);
	while (recording->timeline.count)
		free(recording->timeline.spans[--recording->timeline.count].levels);
	while (recording->nr_remarks)
		free(recording->remarks[--recording->nr_remarks].text);
	free(recording->remarks);
	recording->remarks = NULL;
	free(recording->problem);
	recording->problem = NULL;
}
