// SPDX-License-Identifier: GPL-2.0-only
/*
 * Conditions such as "local >= 95%": reading them, and holding them against an observation. All
 * that a case is judged by is one, whether it comes from the file, a promise or the mode.
 */
#include <ctype.h>

#include "lab/verify/result.h"
#include "sys/host.h"
#include "util/text.h"
#include "util/units.h"

#define SIGNS "<>=!"

static const char *const figure_names[] = {
	"local",	 "remote",     "placed", "failed",  "evicted", "kept",
	"swapped",	 "written",    "kswapd", "stalled", "stalls",  "passes",
	"failed-passes", "huge-pages", "vmstat", NULL,
};

static int take_counter(const struct line *line, const char *name, struct condition *condition)
{
	snprintf(condition->counter, sizeof(condition->counter), "%s", name ?: "");
	for (char *at = condition->counter; *at; at++)
		*at = (char)tolower(*at);
	if (!*condition->counter)
		return line_refuse(line, "name a counter of /proc/vmstat, as in vmstat.numa_miss");
	if (!vmstat_is_counter(condition->counter))
		return line_refuse(
			line,
			"%s is a level that can fall, and only a counter's growth is compared",
			condition->counter);
	return 0;
}

static int take_figure(const struct line *line, char *name, struct condition *condition)
{
	int figure = line_choose(line, "figure", strsep(&name, "."), figure_names);

	if (figure < 0)
		return figure;
	condition->figure = figure;
	condition->node = UNKNOWN;
	if (figure == FIGURE_VMSTAT)
		return take_counter(line, name, condition);
	if (name && figure != FIGURE_PLACED && figure != FIGURE_EVICTED && figure != FIGURE_KEPT)
		return line_refuse(line, "only placed, evicted and kept are known by node");
	return name ? line_node(line, name, &condition->node) : 0;
}

static int take_sign(const struct line *line, const char *sign, struct condition *condition)
{
	/* The index, plus one, is the sum of the IF_* for which the sign holds. */
	static const char *const signs[] = { "<", "=", "<=", ">", "!=", ">=", NULL };
	const char *given = !strcmp(sign, "==") ? "=" : *sign ? sign : NULL;
	int index = line_choose(line, "comparison", given, signs);

	condition->holds = index + 1;
	return index < 0 ? index : 0;
}

/*
 * A number without a unit is a fraction up to 1.0, a percentage up to 100, and bytes beyond that.
 * Only a plain 1 is a byte too, as in "evicted >= 1".
 */
static int take_value(const struct line *line, const char *text, struct condition *condition)
{
	size_t digits = strspn(text, "0123456789.");
	const char *unit = text + digits + strspn(text + digits, " \t");
	char *end;
	double number = strtod(text, &end);
	bool is_number = digits && end == text + digits, is_bare = is_number && !*unit;

	if (condition->figure > FIGURE_STALLED)
		return parse_integer(text, 0, INT64_MAX, &condition->value) ?
			       line_refuse(line, "'%.60s' is no count: write a whole number",
					   text) :
			       0;
	if (is_bare && !number)
		return 0;
	if (condition->figure == FIGURE_STALLED)
		return *unit && !parse_duration(text, &condition->value) ?
			       0 :
			       line_refuse(line, "'%.60s' is no time: write 0, or one such as 5ms",
					   text);
	if (is_number && !strcmp(unit, "%") && number <= 10000)
		condition->share = number / 100;
	else if (is_bare && number <= 100 && (number != 1 || strchr(text, '.')))
		condition->share = number <= 1 ? number : number / 100;
	else if ((!is_number && !*unit) || parse_size(text, &condition->value))
		return line_refuse(line,
				   "'%.60s' is no amount: write 0, a size such as 4M, or a share "
				   "such as 95%% or 0.95",
				   text);
	/* Wherever the condition is quoted, it then says how it was read. */
	if (is_bare && number >= 1 && condition->share != number)
		strncat(condition->text, condition->share ? "%" : "B",
			sizeof(condition->text) - strlen(condition->text) - 1);
	return 0;
}

static int parse_condition(const struct line *line, const char *text, struct condition *condition)
{
	char *name = strndupa(text, strcspn(text, SIGNS " \t"));
	const char *sign = text + strlen(name), *value;

	*condition = (struct condition){ line->number };
	snprintf(condition->text, sizeof(condition->text), "%s", text);
	sign += strspn(sign, " \t");
	value = sign + strspn(sign, SIGNS);
	sign = strndupa(sign, value - sign);
	value += strspn(value, " \t");
	return take_figure(line, name, condition)	?:
		       take_sign(line, sign, condition) ?:
							  take_value(line, value, condition);
}

static int take_condition(struct line *line, struct conditions *conditions)
{
	const char *text = line->rest;

	line->rest += strlen(text);
	return line_check_room(line, conditions->count) ?:
		       parse_condition(line, text, &conditions->items[conditions->count++]);
}

/*
 * A kernel that reclaims keeps nearly all of a request, and one that does not keeps next to none.
 * The lines are drawn at a quarter and at three quarters, so that the per-CPU lists and the odd
 * wake-up of kswapd cannot move a verdict.
 */
static const struct promise promises[] = {
	{ "spill", "the fill stays and new pages spill", { "evicted <= 25%", "local <= 25%" } },
	{ "no-pass", "no reclaim pass starts", { "passes = 0", "evicted <= 25%" } },
	{ "reclaim",
	  "the fill is reclaimed and new pages stay",
	  { "local >= 75%", "evicted > 25%" },
	  .needs_fill = true },
	{ "confined", "every new page stays on the node", { "remote = 0" }, .any_reclaim = true },
	{ "write", "reclaim writes the fill out", { "written > 25%" }, .needs_fill = true },
	{ "shrink", "the slab shrinks", { "kept <= 75%" }, .needs_fill = true },
	{ "off-at-boot", "the kernel boots in mode 0", .at_boot = true },
};

int parse_expectation(struct line *line)
{
	const char *names[ARRAY_SIZE(promises) + 2] = { "nothing" };
	bool is_condition = strpbrk(line->rest, SIGNS " \t.");
	int index;

	for (const char *const *figure = figure_names; *figure; figure++)
		is_condition |= !strcasecmp(line->rest, *figure);
	if (is_condition)
		return take_condition(line, &line->c->expected);
	for (size_t i = 0; i < ARRAY_SIZE(promises); i++)
		names[i + 1] = promises[i].name;
	index = line_choose(line, "promise", line_word(line), names);
	if (index >= 0 && line->c->promise)
		return line_refuse(line, "the case has a promise already");
	line->c->promise = index > 0 ? &promises[index - 1] : NULL;
	return MIN(index, 0);
}

int parse_signature(struct line *line)
{
	if (!line->c->nr_departures)
		return line_refuse(line, "a signature belongs after a departure line");
	return take_condition(line, &line->c->departures[line->c->nr_departures - 1].signature);
}

const struct condition *case_condition(const struct verify_case *c, size_t index)
{
	const struct conditions *list = &c->expected;

	for (size_t i = 0; index >= list->count; list = &c->departures[i++].signature) {
		if (i == c->nr_departures)
			return NULL;
		index -= list->count;
	}
	return &list->items[index];
}

bool case_compares(const struct verify_case *c, enum figure first, enum figure last)
{
	const struct condition *each;

	for (size_t i = 0; (each = case_condition(c, i)); i++)
		if (each->figure >= first && each->figure <= last)
			return true;
	return false;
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

int64_t condition_figure(const struct condition *condition, const struct observation *seen)
{
	const json_t *counter = json_object_get(seen->vmstat, condition->counter);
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
		[FIGURE_VMSTAT] = counter ? json_integer_value(counter) : UNKNOWN,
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

int64_t condition_limit(const struct condition *condition, const struct observation *seen)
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

char *condition_against(const struct condition *condition, const struct observation *seen)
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
