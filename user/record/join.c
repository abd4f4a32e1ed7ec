// SPDX-License-Identifier: GPL-2.0-only
/* One recording from segments that different runs wrote. */

#include "record/reader.h"
#include "util/text.h"
#include "util/units.h"

/* What was traced and measured, and for which part of the folder that holds. */
struct method {
	struct header header; /* only what copy_method() copies */
	int64_t ns, start_ns, end_ns;
};

static bool has_same_target(const struct header *a, const struct header *b)
{
	return a->target == b->target &&
	       (a->target == TARGET_MACHINE || !strcmp(a->title, b->title));
}

static bool has_same_method(const struct header *a, const struct header *b)
{
	return a->no_bpf == b->no_bpf && a->by == b->by && has_same_target(a, b) &&
	       !memcmp(a->lacks, b->lacks, sizeof(a->lacks)) &&
	       !memcmp(a->absent, b->absent, sizeof(a->absent)) &&
	       !memcmp(a->has_table, b->has_table, sizeof(a->has_table));
}

static void copy_method(struct header *to, const struct header *from)
{
	struct header old = { .title = to->title,
			      .unavailable = to->unavailable,
			      .nr_unavailable = to->nr_unavailable };

	header_free(&old);
	to->unavailable = NULL;
	to->nr_unavailable = 0;
	array_for_each(each, from->unavailable, from->nr_unavailable)
		header_add_unavailable(to, each->feature, each->reason);
	to->title = xstrdup(from->title);
	to->target = from->target;
	to->is_command = from->is_command;
	to->stalls_only = from->stalls_only;
	to->no_bpf = from->no_bpf;
	to->by = from->by;
	memcpy(to->lacks, from->lacks, sizeof(to->lacks));
	memcpy(to->absent, from->absent, sizeof(to->absent));
	memcpy(to->has_table, from->has_table, sizeof(to->has_table));
}

static struct method *method_of(struct replay *replay, int64_t start_ns)
{
	struct method *method;

	for (size_t i = replay->nr_methods; i--;)
		if (has_same_method(&replay->methods[i].header, replay->header))
			return &replay->methods[i];
	method = APPEND(replay->methods, replay->nr_methods);
	copy_method(&method->header, replay->header);
	method->start_ns = start_ns;
	return method;
}

/* What differs between the machines, in words, or NULL. */
static const char *change_of_machine(const struct host *old, const struct host *new)
{
	const char *change = NULL;

	if (old->nr_nodes != new->nr_nodes)
		return "other nodes";
	for (size_t i = 0; i < old->nr_nodes; i++) {
		const struct node *a = &old->nodes[i], *b = &new->nodes[i];

		if (a->id != b->id ||
		    memcmp(a->distances, b->distances, old->nr_nodes * sizeof(int)) != 0)
			return "other nodes";
		if (memcmp(&a->cpus, &b->cpus, sizeof(a->cpus)) != 0)
			change = "other CPUs in its nodes";
		if (!node_sizes_agree(a, b))
			change = change ?: "other amounts of memory in its nodes";
	}
	return change;
}

/* Sums go on, but levels and samples from the old machine say nothing of the new one. */
static void forget_machine(struct interval *sum, const struct host *new)
{
	size_t kept = 0;

	rows_free(&sum->tables[TABLE_SERVICES]);
	for (size_t i = 0; i < sum->nr_nodes; i++) {
		sum->nodes[i].contents = (struct contents){};
		if (host_node(new, sum->nodes[i].node))
			sum->nodes[kept++] = sum->nodes[i];
	}
	sum->nr_nodes = kept;
}

static void change_machine(struct replay *replay, const char *change, int64_t time_ns)
{
	struct recording *recording = replay->recording;
	const struct host *old = &recording->header.host, *new = &replay->header->host;
	const char *count = PHRASE("%zu node%s instead of %zu", new->nr_nodes,
				   PLURAL(new->nr_nodes), old->nr_nodes);
	const char *when = CLOCK(replay->origin_unix_ns + time_ns);

	recording_remark(recording, REMARK_MACHINE, time_ns, time_ns,
			 "The machine changed: from %s on, it has %s. Nodes are shown as they are "
			 "at the end; for the earlier ones, add --until @%lld.",
			 when, old->nr_nodes == new->nr_nodes ? change : count,
			 (long long)((replay->origin_unix_ns + time_ns) / NS_PER_S));
	timeline_change_host(&recording->timeline, old, new);
	forget_machine(&recording->window.sum, new);
}

/* A setting can change while the recorder is not running. That comes before @next's changes. */
static void note_new_settings(const struct replay *replay, struct interval *next, int64_t time_ns)
{
	for (int i = NR_SETTINGS; i--;) {
		struct setting_change change = { time_ns, i };

		memcpy(change.from, replay->recording->window.settings.values[i], SETTING_SIZE);
		memcpy(change.to, replay->header->host.settings.values[i], SETTING_SIZE);
		if (!strcmp(change.from, change.to))
			continue;
		*APPEND(next->changes, next->nr_changes) = change;
		memmove(next->changes + 1, next->changes, (next->nr_changes - 1) * sizeof(change));
		next->changes[0] = change;
	}
}

static void take_header(struct replay *replay, struct interval *next, int64_t start_ns)
{
	struct header *old = &replay->recording->header, *new = replay->header;
	const char *change = change_of_machine(&old->host, &new->host);

	if (change || !has_same_method(old, new))
		replay_break(replay, change);
	if (change)
		change_machine(replay, change, start_ns);
	note_new_settings(replay, next, start_ns);
	/* These stay as they were at the start of the span. */
	new->host.settings = old->host.settings;
	for (size_t i = 0; !change && i < new->host.nr_nodes; i++) {
		new->host.nodes[i].free_bytes = old->host.nodes[i].free_bytes;
		new->host.nodes[i].cache_bytes = old->host.nodes[i].cache_bytes;
	}
	SWAP(*old, *new);
	replay->header = old;
}

void join_interval(struct replay *replay, struct interval *next)
{
	int64_t start_ns = MAX(next->time_ns - next->duration_ns, 0);
	struct method *method = method_of(replay, start_ns);

	method->ns = figure_sum(method->ns, next->duration_ns);
	method->end_ns = MAX(method->end_ns, next->time_ns);
	if (replay->header != &replay->recording->header)
		take_header(replay, next, start_ns);
}

/* What @part lacks of all that the report shows, on the heap; or NULL. */
static char *shortfall(const struct header *part, const struct header *shown)
{
	char *list AUTO_FREE = NULL;

	if (part->no_bpf && !shown->no_bpf)
		return xstrdup("was traced without BPF");
	if (shown->target == TARGET_MACHINE ? part->target != TARGET_MACHINE :
					      !has_same_target(part, shown))
		return xasprintf("traced another target (%s)", part->title);
	if (part->stalls_only && !shown->stalls_only)
		return xstrdup("was traced with --stalls-only");
	for (int feature = 0; feature < NR_FEATURES; feature++)
		if (part->lacks[feature] && !shown->lacks[feature])
			text_join(&list, ", ", "%s", feature_infos[feature].name);
	for (int series = 0; series < NR_SERIES; series++)
		if (part->absent[series] & ~shown->absent[series] &&
		    !part->lacks[series_formats[series].feature] &&
		    is_measured(shown, PATTERN(series)))
			text_join(&list, ", ", "%s", series_formats[series].name);
	if (part->by != shown->by && shown->by != BY_PROCESS)
		text_join(&list, ", ", "each %s", grouping_names[shown->by]);
	return list ? xasprintf("did not measure %s", list) : NULL;
}

static void remark_on(struct replay *replay, const struct method *part)
{
	char *lack AUTO_FREE = shortfall(&part->header, &replay->recording->header);

	if (lack)
		recording_remark(
			replay->recording, REMARK_PARTLY_MEASURED, part->start_ns, part->end_ns,
			"%s of it, within %s, %s. The sums lack what that part did not "
			"measure; its findings are included.",
			LAPSE(part->ns),
			CLOCK_SPAN(replay->origin_unix_ns, part->start_ns, part->end_ns), lack);
}

/* The report shows what was measured for longest, with BPF if any of it was. */
static void show_main_method(struct replay *replay)
{
	struct recording *recording = replay->recording;
	const struct method *best = replay->methods, *end = best + replay->nr_methods;

	for (const struct method *each = replay->methods; each < end; each++)
		if (each->header.no_bpf == best->header.no_bpf ? each->ns >= best->ns :
								 best->header.no_bpf)
			best = each;
	replay_break(replay, false);
	copy_method(&recording->header, &best->header);
	for (const struct method *each = replay->methods; each < end; each++) {
		remark_on(replay, each);
		for (int table = 0; table < NR_TABLES; table++)
			recording->header.has_table[table] |= each->header.has_table[table];
	}
	/* What only a short part measured would pass for the sum of it all. */
	for (int series = 0; series < NR_SERIES; series++)
		if (!is_measured(&recording->header, PATTERN(series)))
			scope_forget(&recording->window.sum.totals, series);
}

void join_finish(struct replay *replay)
{
	if (replay->nr_methods > 1)
		show_main_method(replay);
	while (replay->nr_methods)
		header_free(&replay->methods[--replay->nr_methods].header);
	free(replay->methods);
	replay->methods = NULL;
}
