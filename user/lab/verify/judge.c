// SPDX-License-Identifier: GPL-2.0-only
/*
 * The verdict on an observation, and whether it says anything about the kernel. All that a case is
 * judged by is a condition, whether it comes from the file, a promise or the mode.
 */
#include <unistd.h>

#include "lab/verify/case.h"
#include "sys/host.h"
#include "util/text.h"
#include "util/units.h"

/* How often a case must fail before a cause is named. Its control runs between those runs. */
#define FAILURES_FOR_CAUSE 3

const char *const verdict_names[NR_VERDICTS + 1] = {
	"pass", "observed", "xfail", "fail", "skip", "error", "xpass",
};

void result_conclude(struct result *result, enum verdict verdict, const char *format, ...)
{
	va_list args;

	result->verdict = verdict;
	va_start(args, format);
	vsnprintf(result->note, sizeof(result->note), format, args);
	va_end(args);
}

const char *lru_name(bool multigen)
{
	return multigen ? "multigen" : "classic";
}

static bool is_little(const struct observation *seen, int64_t bytes)
{
	return bytes * 4 <= seen->wanted_bytes;
}

struct node_seen *observation_node(const struct observation *seen, int node)
{
	for (size_t i = 0; i < seen->nr_nodes; i++)
		if (seen->nodes[i].node == node)
			return &seen->nodes[i];
	return NULL;
}

int64_t observed_growth(const struct observation *seen, const char *name)
{
	const json_t *growth = json_object_get(seen->vmstat, name);

	return growth ? json_integer_value(growth) : UNKNOWN;
}

void observation_free(struct observation *seen)
{
	json_decref(seen->vmstat);
	free(seen->nodes);
	*seen = (struct observation){};
}

const char *outcome_of(const struct observation *seen)
{
	bool fill_kept = is_little(seen, seen->evicted_bytes);

	if (!fill_kept && is_little(seen, seen->wanted_bytes - seen->home_bytes))
		return "reclaims";
	if (fill_kept && is_little(seen, seen->home_bytes))
		return seen->failed_passes ? "futile" : "spills";
	return "mixed";
}

static int64_t request_bytes(const struct observation *seen)
{
	return seen->wanted_bytes + seen->unwanted_bytes;
}

/* Add a condition of our own. Its share is of the part of the request that wanted the node. */
static struct condition *imply(struct conditions *all, const struct observation *seen,
			       const char *text, const char *forbids)
{
	struct condition *added = &all->items[all->count++];

	if (parse_condition(&(struct line){ "verify" }, text, added))
		abort();
	added->forbids = forbids;
	if (added->share && added->figure != FIGURE_KEPT && seen->unwanted_bytes) {
		added->share *= (double)seen->wanted_bytes / (double)request_bytes(seen);
		snprintf(added->text, sizeof(added->text), "%.*s %.3g%%",
			 (int)(strrchr(text, ' ') - text), text, added->share * 100);
	}
	return added;
}

static void imply_by_mode(struct conditions *all, const struct verify_case *c,
			  const struct observation *seen)
{
	if (!c->mode)
		imply(all, seen, "passes = 0", "node reclaim ran in mode 0");
	else if (c->request.kind == REQUEST_NOWAIT)
		imply(all, seen, PHRASE("passes <= %d", STRAY_PASSES),
		      "a request that must not wait entered node reclaim");
	if (!case_is_of_node_reclaim(c) || seen->kswapd_bytes)
		return;
	/* With bit 2, every kernel swaps whatever little shared memory nobody has mapped. */
	if (!(c->mode & RECLAIM_UNMAP))
		imply(all, seen, c->mode & RECLAIM_WRITE ? "swapped <= 25%" : "swapped <= 6.25%",
		      "reclaim swapped without bit 4");
	if (!(c->mode & RECLAIM_WRITE))
		imply(all, seen, "written = 0", "reclaim wrote file pages without bit 2");
	if (case_fill(c) != FILL_SLAB)
		imply(all, seen, "evicted <= 150%", "reclaim evicted far more than the request");
}

void conditions_of(struct conditions *all, const struct verify_case *c,
		   const struct observation *seen)
{
	all->count = 0;
	imply_by_mode(all, c, seen);
	for (size_t i = 0; i < c->expected.count; i++) {
		all->items[all->count] = c->expected.items[i];
		all->items[all->count++].is_excusable = !c->promise;
	}
	for (size_t i = 0; c->promise && c->promise->conditions[i]; i++)
		imply(all, seen, c->promise->conditions[i], NULL)->is_excusable = true;
}

/* The figures of the condition's node, or of all nodes. */
static struct node_seen part_of(const struct condition *condition, const struct observation *seen)
{
	int node = condition->node < UNKNOWN ? seen->roles[ROLE_HOME - condition->node] :
					       condition->node;

	if (condition->node == UNKNOWN)
		return (struct node_seen){ .placed_bytes = seen->home_bytes + seen->away_bytes,
					   .fill_bytes = seen->fill_bytes,
					   .evicted_bytes = seen->evicted_bytes };
	return *(observation_node(seen, node) ?: &(struct node_seen){});
}

/* The condition's figure, or UNKNOWN if it was not counted. */
static int64_t condition_figure(const struct condition *condition, const struct observation *seen)
{
	const struct node_seen part = part_of(condition, seen);
	const struct traced *traced = &seen->traced;
	const int64_t figures[] = {
		[FIGURE_LOCAL] = seen->home_bytes,
		[FIGURE_REMOTE] = seen->away_bytes,
		[FIGURE_PLACED] = part.placed_bytes,
		[FIGURE_FAILED] = seen->failed_bytes,
		[FIGURE_EVICTED] = part.evicted_bytes,
		[FIGURE_KEPT] =
			part.fill_bytes ? MAX(part.fill_bytes - part.evicted_bytes, 0) : UNKNOWN,
		[FIGURE_SWAPPED] = seen->swapped_bytes,
		[FIGURE_WRITTEN] = seen->file_written_bytes,
		[FIGURE_KSWAPD] = seen->kswapd_bytes,
		[FIGURE_STALLED] = traced->valid ? traced->all_stalled_ns : UNKNOWN,
		[FIGURE_STALLS] = traced->valid ? traced->all_stalls : UNKNOWN,
		/* Before 6.12, only the trace sees the passes that succeed. */
		[FIGURE_PASSES] = MAX(seen->failed_passes + MAX(seen->good_passes, 0),
				      traced->valid ? traced->passes : 0),
		[FIGURE_FAILED_PASSES] = seen->failed_passes,
		[FIGURE_HUGE_PAGES] = seen->huge_pages,
		[FIGURE_VMSTAT] = observed_growth(seen, condition->counter),
	};

	return figures[condition->figure];
}

/* The rest of a request that was cut short would have gone on spilling. */
static bool is_of_placed(const struct condition *condition, const struct observation *seen)
{
	return seen->cut_short &&
	       (condition->figure == FIGURE_REMOTE || condition->figure == FIGURE_PLACED);
}

/* What the condition's share is a share of. */
static int64_t whole_of(const struct condition *condition, const struct observation *seen)
{
	if (is_of_placed(condition, seen))
		return seen->home_bytes + seen->away_bytes;
	return condition->figure == FIGURE_KEPT ? part_of(condition, seen).fill_bytes :
						  request_bytes(seen);
}

static int64_t condition_limit(const struct condition *condition, const struct observation *seen)
{
	return condition->value +
	       (int64_t)(condition->share * (double)whole_of(condition, seen) + 0.5);
}

bool condition_holds(const struct condition *condition, const struct observation *seen)
{
	int64_t figure = condition_figure(condition, seen);

	return figure >= 0 &&
	       condition->holds &
		       IF_LESS << (COMPARE(figure, condition_limit(condition, seen)) + 1);
}

bool condition_is_near(const struct condition *condition, const struct observation *seen,
		       const struct observation *earlier)
{
	int64_t now = condition_figure(condition, seen),
		then = condition_figure(condition, earlier);

	if (condition->figure >= FIGURE_STALLED)
		return MAX(now, then) / 2 <= MIN(now, then) + STRAY_PASSES;
	return MAX(now, then) - MIN(now, then) <= request_bytes(seen) / 4;
}

/* "local >= 95%, but it was 71 MiB (74% of the request)", on the heap. */
static char *condition_against(const struct condition *condition, const struct observation *seen)
{
	int64_t figure = condition_figure(condition, seen), whole = whole_of(condition, seen);

	if (condition->figure >= FIGURE_STALLED)
		return xasprintf("%s, but it was %s", condition->text,
				 condition->figure == FIGURE_STALLED ? DURATION(figure) :
								       FIGURE(figure));
	return xasprintf("%s, but it was %s (%s%% of the %s)", condition->text, BYTES(figure),
			 FIGURE(figure * 100 / MAX(whole, 1)),
			 condition->figure == FIGURE_KEPT ? "fill" :
			 is_of_placed(condition, seen)	  ? "part that was placed" :
							    "request");
}

/*
 * Whether the case itself may free memory on a held node, or wake kswapd: other programs do, and a
 * try for that node alone goes below the low watermark.
 */
static bool has_other_sources(const struct verify_case *c)
{
	enum route route = c->request.route;
	bool is_held = false;

	array_for_each(step, c->steps, c->nr_steps) {
		is_held |= step->kind == STEP_HOLD;
		if (step->kind == STEP_RUN ? is_held : step->kind >= STEP_CHURN)
			return true;
	}
	return c->request.command || c->request.kind == REQUEST_HUGE_PAGES || route == ROUTE_BIND ||
	       route == ROUTE_CPUSET || route == ROUTE_PREFERRED_MANY;
}

/* Whether reclaim may have made room by taking the request's own page cache. */
static bool recycles_cache(const struct verify_case *c, const struct observation *seen)
{
	return case_requests_cache(c) &&
	       (seen->kswapd_bytes ||
		json_integer_value(json_object_get(seen->vmstat, "pgsteal_direct")));
}

/* Whether what the case says of its fill is meant to hold with kswapd asleep. */
static bool needs_kswapd_asleep(const struct verify_case *c)
{
	return case_is_of_node_reclaim(c) ||
	       (c->quiet && case_compares(c, FIGURE_EVICTED, FIGURE_KEPT) &&
		!case_compares(c, FIGURE_KSWAPD, FIGURE_KSWAPD) && !has_other_sources(c));
}

/* What the held nodes served beyond their headroom and what their fills lost. */
struct leak {
	int64_t bytes;
	int node; /* that served the most of it */
};

static struct leak leak_of(const struct verify_case *c, const struct observation *seen)
{
	struct leak leak = {};
	int64_t most = 0;

	if ((has_other_sources(c) || recycles_cache(c, seen)) && !case_is_of_node_reclaim(c))
		return leak;
	/* A pass that shrinks a fill of slab shrinks all other slab too. */
	if (case_fill(c) == FILL_SLAB && seen->evicted_bytes)
		return leak;
	array_for_each(n, seen->nodes, seen->nr_nodes) {
		int64_t bytes = n->placed_bytes - n->headroom_bytes - n->evicted_bytes;

		if (n->headroom_bytes == UNKNOWN || bytes <= 0)
			continue;
		leak.bytes += bytes;
		if (bytes > most) {
			most = bytes;
			leak.node = (int)n->node;
		}
	}
	return leak;
}

/* Whether the leak spoils the experiment: it is large, or may be all that broke @broken. */
static bool leak_matters(struct leak leak, const struct condition *broken,
			 const struct observation *seen)
{
	if (!is_little(seen, leak.bytes))
		return true;
	return leak.bytes && broken && broken->figure <= FIGURE_PLACED &&
	       llabs(condition_figure(broken, seen) - condition_limit(broken, seen)) <= leak.bytes;
}

/*
 * The trace may exceed the request a little: it also counts our stack, heap and page tables.
 * It may lack only what it says that it lost.
 */
static bool trace_covers(const struct observation *seen, int64_t traced, int64_t placed)
{
	int64_t lost = seen->traced.lost_events * (seen->huge_pages ? placed : getpagesize());

	return traced + lost >= placed && is_little(seen, traced - placed);
}

/* How the trace contradicts the other witnesses, or NULL. */
static const char *contradiction(const struct verify_case *c, const struct observation *seen)
{
	const struct traced *traced = &seen->traced;

	if (!traced->valid)
		return NULL;
	if (!trace_covers(seen, traced->home_bytes, seen->home_bytes) ||
	    !trace_covers(seen, traced->away_bytes, seen->away_bytes))
		return "on where the pages landed";
	/* The counters are the whole machine's, so they are an upper bound. */
	if (seen->good_passes != UNKNOWN &&
	    traced->passes > seen->good_passes + seen->failed_passes)
		return "on the number of passes";
	if (case_is_of_node_reclaim(c) && c->mode && seen->good_passes && !traced->passes &&
	    !strcmp(outcome_of(seen), "reclaims"))
		return "on whether node reclaim ran";
	return NULL;
}

/* The first of @conditions that does not hold, or NULL. */
static const struct condition *first_broken(const struct conditions *conditions,
					    const struct observation *seen)
{
	array_for_each(each, conditions->items, conditions->count)
		if (!condition_holds(each, seen))
			return each;
	return NULL;
}

const struct departure *departure_of(const struct result *result)
{
	const struct verify_case *c = result->c;

	for (size_t i = 0; result->measured && i < c->nr_departures; i++)
		if (!first_broken(&c->departures[i].signature, &result->seen))
			return &c->departures[i];
	return c->departures;
}

/* Returns whether the run says nothing about the kernel, and then gives it its verdict. */
static bool is_void(struct result *result, const struct condition *broken)
{
	const struct verify_case *c = result->c;
	const struct observation *seen = &result->seen;
	const char *contradicted = contradiction(c, seen);
	struct leak leak = leak_of(c, seen);
	bool leaks = leak_matters(leak, broken, seen);

	result->disturbed =
		leaks || (needs_kswapd_asleep(c) && !is_little(seen, seen->evicted_bytes) &&
			  seen->kswapd_bytes * 2 > seen->evicted_bytes);
	if (leaks)
		result_conclude(result, VERDICT_ERROR,
				"the hold of node %d let %s through: run this on an idle machine",
				leak.node, BYTES(leak.bytes));
	else if (result->disturbed)
		result_conclude(result, VERDICT_ERROR,
				"kswapd did most of the reclaim: run this on an idle machine");
	else if (contradicted)
		result_conclude(
			result, VERDICT_ERROR,
			"the trace contradicts the other witnesses %s: --no-trace leaves it out",
			contradicted);
	return result->disturbed || contradicted;
}

static void judge_breach(struct result *result, const struct condition *broken)
{
	const struct observation *seen = &result->seen;
	const struct departure *known = departure_of(result);
	const struct condition *unlike = first_broken(&known->signature, seen);
	char *what AUTO_FREE = condition_against(broken, seen);
	char *how AUTO_FREE = unlike ? condition_against(unlike, seen) : NULL;
	bool is_futile = broken->figure <= FIGURE_PLACED && !strcmp(outcome_of(seen), "futile");

	if (condition_figure(broken, seen) < 0)
		result_conclude(result, VERDICT_ERROR, "%s:%d: %s for '%s'", result->c->file,
				broken->line,
				broken->figure == FIGURE_KEPT ? "the node has no fill" :
								"this kernel has no counter",
				broken->text);
	else if (broken->forbids)
		result_conclude(result, VERDICT_FAIL, "%s: expected %s", broken->forbids, what);
	else if (!known->name || !broken->is_excusable)
		result_conclude(result, VERDICT_FAIL, "%sexpected %s",
				is_futile ? "node reclaim ran and freed next to nothing: " : "",
				what);
	else if (unlike)
		result_conclude(result, VERDICT_FAIL, "expected %s, and not as in %s, which has %s",
				what, known->name, how);
	else
		result_conclude(result, VERDICT_XFAIL, "%s: %s", known->name, known->text);
}

void judge(struct result *result)
{
	const struct verify_case *c = result->c;
	const struct condition *broken;
	struct conditions all;

	conditions_of(&all, c, &result->seen);
	broken = first_broken(&all, &result->seen);
	/* What the mode forbids is a fault however the experiment went. */
	if (!(broken && broken->forbids) && is_void(result, broken))
		return;
	if (broken)
		judge_breach(result, broken);
	else if (c->nr_departures)
		result_conclude(result, VERDICT_XPASS, "the known departure %s did not happen",
				departure_of(result)->name);
	else
		result->verdict = c->promise || c->expected.count ? VERDICT_PASS : VERDICT_OBSERVED;
}

static enum verdict verdict_again(const struct result *result, bool multigen, rerun_fn *rerun,
				  const void *context)
{
	struct result again = {};

	rerun(context, result->c, multigen, &again);
	observation_free(&again.seen);
	return again.verdict;
}

void confirm_failure(struct result *result, rerun_fn *rerun, const void *context)
{
	char *symptom AUTO_FREE = xstrdup(result->note);

	for (int run = 2; result->verdict == VERDICT_FAIL && run <= FAILURES_FOR_CAUSE; run++) {
		enum verdict verdict = verdict_again(result, result->multigen, rerun, context);

		if (verdict != VERDICT_FAIL)
			result_conclude(result, VERDICT_ERROR,
					"the failure did not repeat, as run %d gave '%s': %s", run,
					verdict_names[verdict], symptom);
		else if (!result->multigen ||
			 verdict_again(result, false, rerun, context) != VERDICT_PASS)
			return;
	}
	if (result->verdict != VERDICT_FAIL)
		return;
	result->blames_multigen = true;
	result_conclude(
		result, VERDICT_FAIL,
		"%s; multi-generational LRU is the cause: %d runs failed with it, and %d passed without",
		symptom, FAILURES_FOR_CAUSE, FAILURES_FOR_CAUSE - 1);
}

json_t *breaches_of(const struct result *result)
{
	json_t *breaches = json_object();
	struct conditions all;

	if (result->verdict != VERDICT_FAIL)
		return breaches;
	if (!result->measured) {
		json_object_set_new(breaches, result->note, json_null());
		return breaches;
	}
	conditions_of(&all, result->c, &result->seen);
	array_for_each(each, all.items, all.count)
		if (!condition_holds(each, &result->seen))
			json_put_figure(breaches, each->text,
					condition_figure(each, &result->seen));
	return breaches;
}

int verdicts_status(const int counts[NR_VERDICTS])
{
	if (counts[VERDICT_FAIL])
		return STATUS_CHECK_FAILED;
	if (counts[VERDICT_ERROR])
		return STATUS_FAILED;
	if (counts[VERDICT_PASS] || counts[VERDICT_OBSERVED] || counts[VERDICT_XFAIL] ||
	    counts[VERDICT_XPASS])
		return STATUS_DONE;
	return STATUS_CANNOT_VERIFY;
}
