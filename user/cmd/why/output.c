// SPDX-License-Identifier: GPL-2.0-only
/* Single allocations and their sums, as text and as JSON. */
#include "cmd/why/why.h"

#include <unistd.h>

#include "model/series.h"
#include "util/table.h"
#include "util/text.h"
#include "util/units.h"

/* What the parts of a decision are called. */

struct term {
	const char *name; /* in JSON, where NULL is null */
	const char *words;
};

#define TASK_NAME(comm, in_interrupt) \
	PHRASE("%.*s", COMM_SIZE, (in_interrupt) ? "[interrupt]" : (comm))

static json_t *node_json(int node)
{
	return json_figure(node == NO_NODE ? UNKNOWN : node);
}

static const struct term verdict_terms[NR_ZONE_VERDICTS] = {
	[ZONE_UNKNOWN] = { "unknown", "refused: unknown" },
	[ZONE_TAKEN] = { "taken", "taken" },
	[ZONE_TAKEN_AFTER_RECLAIM] = { "taken_after_reclaim", "taken after reclaim" },
	[ZONE_BELOW_WATERMARK] = { "below_watermark", "refused at watermark" },
	[ZONE_BELOW_AFTER_RECLAIM] = { "below_watermark", "refused after reclaim" },
	[ZONE_NO_FREE_BLOCK] = { "no_free_block", "no block that large" },
	[ZONE_NOT_IN_CPUSET] = { "not_in_cpuset", "not in its cpuset" },
	[ZONE_DIRTY_LIMIT] = { "dirty_limit", "over dirty limit" },
	[ZONE_KSWAPD_AWAKE] = { "kswapd_awake", "kswapd is awake" },
	[ZONE_WOULD_FRAGMENT] = { "would_fragment", "no block of its migratetype" },
	[ZONE_LOCK_BUSY] = { "lock_busy", "its lock was busy" },
};

static const struct term chooser_terms[NR_CHOOSERS] = {
	[BY_CPU] = { "cpu", "the CPU" },
	[BY_TASK_POLICY] = { "task_policy", "the task's policy" },
	[BY_MAPPING_POLICY] = { "mapping_policy", "the mapping's policy" },
	[BY_CPUSET] = { "cpuset", "the cpuset" },
	[BY_CALLER] = { "caller", "the calling code" },
};

/* These words follow "Compaction". */
static const struct term compaction_terms[NR_COMPACTION_ENDS] = {
	[COMPACTION_NOT_TRIED] = { NULL, "was not tried" },
	[COMPACTION_CANNOT_BLOCK] = { "cannot_block",
				      "was not tried, because the request may not wait" },
	[COMPACTION_SKIPPED] = { "skipped",
				 "was skipped, for too few free pages or a request without __GFP_IO" },
	[COMPACTION_DEFERRED] = { "deferred", "was deferred after earlier failures" },
	[COMPACTION_CONTENDED] = { "contended", "gave way to other work" },
	[COMPACTION_FAILED] = { "failed", "ran, and made no block" },
	[COMPACTION_SUCCEEDED] = { "succeeded", "made a block" },
};

static struct term skip_term(unsigned int skip)
{
	static const char *const words[SKIP_TOO_FAR] = {
		[SKIP_UNKNOWN] = "the reason is unknown",
		[SKIP_TOO_LITTLE] =
			"its unmapped cache and slab are below min_unmapped_ratio and min_slab_ratio",
		[SKIP_CANNOT_BLOCK] = "the request may not wait",
		[SKIP_ALREADY_RECLAIMING] = "the task is reclaiming already",
		[SKIP_OTHER_NODE] = "only its own CPUs may reclaim it",
		[SKIP_LOCKED] = "another task is reclaiming it",
	};

	if (skip == SKIP_TOO_FAR)
		return (struct term){ "too_far", "it is beyond the reclaim distance" };
	return skip < SKIP_TOO_FAR ? (struct term){ skip_cause_names[skip], words[skip] } :
				     (struct term){};
}

/* Single allocations. */

/* By bit. Before 6.3, NON_BLOCK and MIN_RESERVE were called HARDER and HIGH. */
static const char *const alloc_flag_names[32] = {
	[2] = "ALLOC_NO_WATERMARKS",
	"ALLOC_OOM",
	"ALLOC_NON_BLOCK",
	"ALLOC_MIN_RESERVE",
	"ALLOC_CPUSET",
	"ALLOC_CMA",
	"ALLOC_NOFRAGMENT",
	"ALLOC_HIGHATOMIC",
	"ALLOC_NOLOCK",
	"ALLOC_KSWAPD",
	"ALLOC_NO_CODETAG",
};

/* Add the name of each bit, or its value where that is not known. */
static json_t *with_flags(json_t *list, uint32_t flags, const char *const *names)
{
	for (unsigned int bit = 0; bit < 32; bit++)
		if (flags >> bit & 1)
			json_array_append_new(list,
					      json_string(names[bit] ?: PHRASE("%#x", 1U << bit)));
	return list;
}

static json_t *gfp_flags_of(const struct decision *decision)
{
	return with_flags(json_array(), decision->raw->gfp, decision->gfp_names);
}

static json_t *alloc_flags_of(const struct attempt *attempt)
{
	static const char *const watermarks[] = { "MIN", "LOW", "HIGH", "PROMO" };

	return with_flags(
		json_pack("[s+]", "ALLOC_WMARK_", watermarks[attempt->flags & ALLOC_WATERMARK]),
		attempt->flags & ~ALLOC_WATERMARK, alloc_flag_names);
}

static const char *migratetype_of(const struct raw_decision *raw)
{
	static const char *const names[] = { "MIGRATE_UNMOVABLE", "MIGRATE_MOVABLE",
					     "MIGRATE_RECLAIMABLE" };

	return raw->migratetype < ARRAY_SIZE(names) ? names[raw->migratetype] : "unknown";
}

static const struct attempt *last_attempt(const struct raw_decision *raw)
{
	return &raw->attempts[raw->nr_attempts > 1];
}

static int number_of(const struct raw_decision *raw, const struct attempt *attempt)
{
	return attempt == raw->attempts ? 1 : (int)raw->nr_attempts;
}

#define attempts_for_each(each, raw) \
	for (const struct attempt *each = (raw)->attempts; (each) <= last_attempt(raw); (each)++)

/* The root cpuset confines nobody. Its name is empty, or a slash in old kernels. */
static bool has_cpuset(const struct raw_decision *raw)
{
	return *raw->cpuset && *raw->cpuset != '/';
}

/* This takes @flags over. */
static void print_flags(const char *title, json_t *flags, FILE *out)
{
	char *names AUTO_FREE = NULL;
	json_t *flag;
	size_t i;

	json_array_foreach(flags, i, flag)
		text_join(&names, " ", "%s", json_string_value(flag));
	json_decref(flags);
	text_wrap(out, 2, "%s: %s", title, names ?: "no flags");
}

static void print_confinement(const struct raw_decision *raw, FILE *out)
{
	struct idset nodemask = decision_nodes(raw->nodemask),
		     mems = decision_nodes(raw->cpuset_nodes);
	char *of_task AUTO_FREE = decision_policy(&raw->task_policy);
	char *of_mapping AUTO_FREE = decision_policy(&raw->mapping_policy);
	char *masked AUTO_FREE = idset_format(&nodemask), *allowed AUTO_FREE = idset_format(&mems);
	char *text AUTO_FREE = xasprintf("Task's policy: %s.", of_task);

	if (raw->mapping_policy.mode)
		text_append(&text, " Mapping's policy: %s.", of_mapping);
	if (has_cpuset(raw))
		text_append(&text, " Nodes of cpuset %s: %s.", raw->cpuset, allowed);
	text_append(&text, " Nodemask: %s.", raw->has_nodemask ? masked : "none");
	if (raw->chooser != BY_CPU && raw->wanted_node != NO_NODE)
		text_append(&text, " Node %d was chosen by %s.", raw->wanted_node,
			    chooser_terms[raw->chooser].words);
	text_wrap(out, 2, "%s", text);
}

static void print_request(const struct decision *decision, FILE *out)
{
	const struct raw_decision *raw = decision->raw;

	text_wrap(out, 0, "%.3f %s (%u) on node %d wanted %s (order %u) from node %s, and %s.",
		  (double)MAX(decision->time_ns, 0) / NS_PER_S,
		  TASK_NAME(raw->comm, raw->in_interrupt), raw->tid, raw->cpu_node,
		  BYTES(decision->page_bytes << raw->order), raw->order,
		  FIGURE(raw->wanted_node == NO_NODE ? UNKNOWN : raw->wanted_node),
		  raw->node == NO_NODE ? "got none" : PHRASE("got node %d", raw->node));
	print_flags(migratetype_of(raw), gfp_flags_of(decision), out);
	attempts_for_each(each, raw)
		print_flags(PHRASE("Try %d", number_of(raw, each)), alloc_flags_of(each), out);
	print_confinement(raw, out);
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
			  verdict_terms[zone->verdict].words);
	if (attempt->is_cut)
		TABLE_ROW(table, PHRASE("  %d", number), "", "", "", "", "",
			  "more zones, not kept");
}

/* Say once for each node why it was not reclaimed. */
static void print_skips(const struct raw_decision *raw, FILE *out)
{
	struct idset told = {};

	attempts_for_each(each, raw)
		for (const struct zone_state *zone = each->zones;
		     zone < each->zones + each->nr_zones; zone++) {
			if (zone->skip == SKIP_NONE || idset_has(&told, zone->node))
				continue;
			idset_add(&told, zone->node);
			text_wrap(out, 2, "Node reclaim declined node %d: %s.", zone->node,
				  skip_term(zone->skip).words);
		}
}

void decision_print(const struct decision *decision, bool with_stack, FILE *out)
{
	const struct raw_decision *raw = decision->raw;
	struct table table = TABLE("lrlrrrl");

	print_request(decision, out);
	print_skips(raw, out);
	if (raw->compaction || (raw->order && raw->node == NO_NODE))
		text_wrap(out, 2, "Compaction %s%s.", compaction_terms[raw->compaction].words,
			  raw->compactions > 1 ?
				  PHRASE(" (the last of %u tries)", raw->compactions) :
				  "");
	table_row(&table, "  TRY\tNODE\tZONE\tFREE PAGES\tWITHHELD\tWATERMARK\tVERDICT");
	attempts_for_each(each, raw)
		add_attempt(&table, each, number_of(raw, each));
	table_print(&table, out);
	if (with_stack)
		stack_print(decision->stack, out);
	fputc('\n', out);
}

static json_t *zone_json(const struct decision *decision, const struct attempt *attempt,
			 const struct zone_state *zone)
{
	const char *watermark = attempt_watermark(attempt);
	json_t *object = json_pack("{s:i, s:o, s:i, s:s?}", "node", zone->node, "zone",
				   json_text(strndupa(zone->name, sizeof(zone->name))), "attempt",
				   number_of(decision->raw, attempt), "watermark", watermark);

	json_put_figure(object, "free_bytes", MAX(zone->free, 0) * decision->page_bytes);
	json_put_figure(object, "watermark_bytes",
			watermark ? zone->watermark * decision->page_bytes : UNKNOWN);
	json_put_figure(object, "withheld_bytes", zone->withheld * decision->page_bytes);
	json_object_update_new(object,
			       json_pack("{s:o, s:b, s:s?, s:s}", "alloc_flags",
					 alloc_flags_of(attempt), "reclaimed", zone->was_reclaimed,
					 "reclaim_declined", skip_term(zone->skip).name, "verdict",
					 verdict_terms[zone->verdict].name));
	return object;
}

json_t *decision_json(const struct decision *decision, bool with_stack)
{
	const struct raw_decision *raw = decision->raw;
	struct idset nodemask = decision_nodes(raw->nodemask);
	struct idset mems = decision_nodes(raw->cpuset_nodes);
	char *policy AUTO_FREE = decision_policy(&raw->task_policy);
	char *of_mapping AUTO_FREE =
		raw->mapping_policy.mode ? decision_policy(&raw->mapping_policy) : NULL;
	json_t *zones = json_array(), *line = json_pack("{s:s}", "type", "allocation");

	attempts_for_each(each, raw)
		for (size_t i = 0; i < each->nr_zones; i++)
			json_array_append_new(zones, zone_json(decision, each, &each->zones[i]));
	json_put_figure(line, "time_ns", MAX(decision->time_ns, 0));
	json_put_figure(line, "pid", raw->pid);
	json_put_figure(line, "tid", raw->tid);
	json_object_set_new(line, "comm", json_text(TASK_NAME(raw->comm, raw->in_interrupt)));
	json_put_figure(line, "order", raw->order);
	json_put_figure(line, "bytes", decision->page_bytes << raw->order);
	json_object_update_new(
		line, json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}", "gfp", gfp_flags_of(decision),
				"policy", policy, "nodemask",
				raw->has_nodemask ? json_idset(&nodemask) : json_null(), "cpu_node",
				node_json(raw->cpu_node), "wanted_node",
				node_json(raw->wanted_node), "node", node_json(raw->node)));
	json_object_update_new(
		line, json_pack("{s:s, s:s?, s:o, s:o, s:s, s:s?}", "migratetype",
				migratetype_of(raw), "mapping_policy", of_mapping, "cpuset",
				json_text(has_cpuset(raw) ? raw->cpuset : NULL), "cpuset_nodes",
				has_cpuset(raw) ? json_idset(&mems) : json_null(), "chosen_by",
				chooser_terms[raw->chooser].name, "compaction",
				compaction_terms[raw->compaction].name));
	json_put_figure(line, "compactions", raw->compactions);
	json_put_figure(line, "attempts", raw->nr_attempts);
	json_put_figure(line, "node_reclaims", raw->passes);
	json_put_figure(line, "direct_reclaims", raw->direct_reclaims);
	json_put_figure(line, "freed_bytes", (int64_t)raw->freed_pages * decision->page_bytes);
	json_object_update_new(
		line,
		json_pack("{s:o, s:b, s:o}", "zones", zones, "more_zones",
			  raw->attempts[0].is_cut || raw->attempts[1].is_cut, "stack",
			  with_stack ? json_texts(decision->stack->frames, decision->stack->count) :
				       json_null()));
	return line;
}

/* Sums. */

#define STACKS_SHOWN 3
/* Further totals are kept without task and stack, so that memory stays bounded. */
#define MOST_STACKS 20000

struct total {
	struct gist gist;
	char *task; /* NULL in a total over all tasks and stacks */
	struct stack stack;
	int64_t count, bytes;
};

static json_t *gist_json(const struct gist *gist)
{
	return json_pack("{s:s, s:i, s:o, s:o, s:s, s:o, s:s, s:b, s:s?, s:s?}", "type", "sum",
			 "order", gist->order, "cpu_node", node_json(gist->cpu_node), "wanted_node",
			 node_json(gist->wanted_node), "chosen_by",
			 chooser_terms[gist->chooser].name, "node", node_json(gist->node),
			 "verdict", verdict_terms[gist->verdict].name, "reclaimed",
			 gist->verdict == ZONE_TAKEN_AFTER_RECLAIM ||
				 gist->verdict == ZONE_BELOW_AFTER_RECLAIM,
			 "reclaim_declined", skip_term(gist->skip).name, "compaction",
			 compaction_terms[gist->compaction].name);
}

/* Add @part to the total that is like it. Without @task, stacks make no difference. */
static void add_total(struct sums *sums, const struct total *part, const char *task,
		      const struct stack *stack)
{
	const struct gist *gist = &part->gist;
	char *key AUTO_FREE =
		xasprintf("%d %d %d %d %d %d %d %d", gist->cpu_node, gist->wanted_node, gist->node,
			  gist->order, gist->chooser, gist->verdict, gist->skip, gist->compaction);
	size_t gist_length = strlen(key);
	struct total *total;
	json_t *place;

	if (task)
		text_append(&key, "\n%s", task);
	for (size_t i = 0; task && i < stack->count; i++)
		text_append(&key, "\n%s", stack->frames[i]);
	sums->places = sums->places ?: json_object();
	if (sums->count >= MOST_STACKS && !json_object_get(sums->places, key)) {
		key[gist_length] = '\0';
		task = NULL;
	}
	place = json_object_get(sums->places, key);
	if (place && sums->totals) {
		total = &sums->totals[json_integer_value(place)];
	} else {
		json_put_figure(sums->places, key, (int64_t)sums->count);
		total = APPEND(sums->totals, sums->count);
		*total = (struct total){ *gist,
					 task ? xstrdup(task) : NULL,
					 { .nr_kernel = task ? stack->nr_kernel : 0 } };
		for (size_t i = 0; task && i < stack->count; i++)
			*APPEND(total->stack.frames, total->stack.count) =
				xstrdup(stack->frames[i]);
	}
	total->count += part->count;
	total->bytes += part->bytes;
}

void sums_add(struct sums *sums, const struct decision_sum *sum, const struct stack *stack)
{
	const struct gist *gist = &sum->gist;
	char *task AUTO_FREE = text_escaped(TASK_NAME(sum->comm, gist->in_interrupt));
	struct total part = { *gist, .count = (int64_t)sum->count * sums->every };

	part.bytes = part.count * getpagesize() << gist->order;
	add_total(sums, &part, task, stack);
	if (gist->node != NO_NODE)
		folded_add(&sums->folded, task, stack,
			   PHRASE("%s node %d", gist->node == gist->cpu_node ? "local" : "remote",
				  gist->node),
			   part.bytes);
	else if (sums->folds_failures)
		folded_add(&sums->folded, task, stack, "failed", part.bytes);
}

static int largest_first(const void *one, const void *other)
{
	return COMPARE(((const struct total *)other)->bytes, ((const struct total *)one)->bytes);
}

static void rank(struct sums *sums)
{
	sort(sums->totals, sums->count, sizeof(*sums->totals), largest_first);
}

static void add_row(struct table *table, const struct total *total)
{
	static const char *const choosers[NR_CHOOSERS] = {
		[BY_CPU] = "",
		[BY_TASK_POLICY] = " (policy)",
		[BY_MAPPING_POLICY] = " (mapping)",
		[BY_CPUSET] = " (cpuset)",
		[BY_CALLER] = " (caller)",
	};
	const struct gist *gist = &total->gist;

	TABLE_ROW(table, BYTES(total->bytes), FIGURE(total->count), FIGURE(gist->order),
		  FIGURE(gist->cpu_node),
		  gist->wanted_node == NO_NODE ?
			  "none" :
			  PHRASE("%d%s", gist->wanted_node, choosers[gist->chooser]),
		  gist->node == NO_NODE ? "none" : FIGURE(gist->node),
		  verdict_terms[gist->verdict].words);
	if (gist->skip != SKIP_NONE)
		TABLE_ROW(table, "", "", "", "", "", "",
			  PHRASE("no pass: %s", skip_term(gist->skip).name));
	if (gist->compaction)
		TABLE_ROW(table, "", "", "", "", "", "",
			  PHRASE("compaction: %s", compaction_terms[gist->compaction].name));
}

void sums_print(struct sums *sums, FILE *out)
{
	struct table table = TABLE("rrrrlrl");
	struct sums gists = {};

	if (!sums->count)
		return;
	rank(sums);
	for (size_t i = 0; i < sums->count; i++)
		add_total(&gists, &sums->totals[i], NULL, NULL);
	rank(&gists);
	table_row(&table, "SIZE\tCOUNT\tORDER\tON\tWANTED\tGOT\tFIRST ZONE");
	for (size_t i = 0; i < gists.count; i++)
		add_row(&table, &gists.totals[i]);
	table_print(&table, out);
	sums_free(&gists);
	for (size_t i = 0; i < sums->count && i < STACKS_SHOWN; i++) {
		const struct total *total = &sums->totals[i];
		const struct gist *gist = &total->gist;
		bool is_elsewhere = gist->wanted_node != NO_NODE && gist->wanted_node != gist->node;

		fputc('\n', out);
		text_wrap(out, 0, "%s for %s, from %s (%s%s):", BYTES(total->bytes),
			  total->task ?: "further stacks",
			  gist->node == NO_NODE ? "no node" : PHRASE("node %d", gist->node),
			  is_elsewhere ? PHRASE("node %d: ", gist->wanted_node) : "",
			  verdict_terms[gist->verdict].words);
		stack_print(&total->stack, out);
	}
	fputc('\n', out);
}

void sums_print_json(struct sums *sums, FILE *out)
{
	rank(sums);
	for (size_t i = 0; i < sums->count; i++) {
		const struct total *total = &sums->totals[i];
		json_t *line = gist_json(&total->gist);

		json_put_figure(line, "count", total->count);
		json_put_figure(line, "bytes", total->bytes);
		json_object_set_new(line, "comm", json_text(total->task));
		json_object_set_new(line, "stack",
				    json_texts(total->stack.frames, total->stack.count));
		json_print_line(out, line);
	}
}

void sums_free(struct sums *sums)
{
	for (size_t i = 0; i < sums->count; i++) {
		free(sums->totals[i].task);
		stack_free(&sums->totals[i].stack);
	}
	free(sums->totals);
	json_decref(sums->places);
}
