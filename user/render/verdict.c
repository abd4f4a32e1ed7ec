// SPDX-License-Identifier: GPL-2.0-only
/* What a report says in words: what happened, to whom, and what was not looked at. */
#include <limits.h>
#include <signal.h>

#include "render/report.h"
#include "sys/process.h"

#define MOST_ENDINGS 3
#define MOST_ALIKE 3 /* warnings with one id, in brief */
/* Less than this, or than this share of the machine's memory, is not worth a word. */
#define LEAST_BYTES MIB
#define LEAST_SHARE 0.00001

static bool is_worth_telling(const struct header *header, struct key ending)
{
	/* That a command ended well goes without saying. */
	return ending.cpu_node || ending.peer || !header->is_command;
}

/* How the processes that the user named ended, and which others a grave signal killed. */
static char *endings_of(const struct window *window)
{
	char *text = NULL;
	int64_t count = 0, untold = 0;

	for (int is_named = 1; is_named >= 0; is_named--) {
		rows_for_each(row, &window->sum.tables[TABLE_PROCESSES]) {
			scope_for_each(tally, &row->scope,
				       PATTERN(SERIES_ENDINGS, .flag = is_named)) {
				if (!is_worth_telling(window->header, tally->key))
					continue;
				if (row->pid && count < MOST_ENDINGS) {
					text_join(&text, " ", "%s (%d) %s.", row->name ?: "?",
						  row->pid, ENDING_PHRASE(tally->key));
					count++;
				} else {
					untold = figure_sum(untold, tally->figures.count);
				}
			}
		}
	}
	if (untold)
		text_join(&text, " ", "%lld %sprocess%s ended or %s killed; -j says how.",
			  (long long)untold, count ? "more " : "", untold > 1 ? "es" : "",
			  untold > 1 ? "were" : "was");
	return text;
}

/* The failures of memory that could have ended a target unseen. */
static void add_unseen_causes(const struct window *window, char **text)
{
	const struct scope *totals = &window->sum.totals;

	if (SUM(totals, SERIES_ENDINGS, .cpu_node = SIGBUS).count)
		text_append(text,
			    " Nothing traced explains the SIGBUS: a full tmpfs or a file that "
			    "was cut short would not show.");
	else if (bad_ending(totals) && !bad_ending(totals)->key.cpu_node &&
		 !window_has_pool(window))
		text_append(
			text,
			" Not looked at: requests for hugetlb pages, of which there is no pool.");
}

static bool is_notable(const struct window *window, int64_t bytes)
{
	double total = 0;

	host_for_each_node(node, &window->header->host)
		total += (double)MAX(node->total_bytes, 0);
	return bytes >= LEAST_BYTES && (double)bytes >= total * LEAST_SHARE;
}

/* The last comma of the list becomes "and". */
static char *sentence_of(char *list)
{
	char *comma = list ? strrchr(list, ',') : NULL, *text = NULL;

	if (comma)
		*comma = '\0';
	if (list)
		text = xasprintf("On the whole machine, the kernel %s%s%s.", list,
				 comma ? " and" : "", comma ? comma + 1 : "");
	free(list);
	return text;
}

static void add_bytes(const struct window *window, char **list, const char *verb, int64_t bytes,
		      const char *rest)
{
	if (is_notable(window, bytes))
		text_join(list, ", ", "%s %s%s", verb, BYTES(bytes), rest);
}

static void add_kills(char **list, int64_t kills)
{
	if (kills > 0)
		text_join(list, ", ", "killed %lld process%s for lack of memory", (long long)kills,
			  kills > 1 ? "es" : "");
}

static char *account_of_counters(const struct window *window)
{
	const struct scope *machine = &window->sum.machine;
	struct amounts amounts = amounts_of_interval(window->header, &window->sum);
	int64_t demoted = SUM(machine, SERIES_MACHINE_TRAFFIC, .kind = TRAFFIC_DEMOTED).bytes;
	int64_t in_all = SUM(machine, SERIES_MACHINE_TRAFFIC, .kind = TRAFFIC_RECLAIMED).bytes;
	char *list = NULL;

	add_bytes(window, &list, "reclaimed", MAX(amounts.reclaimed_bytes, in_all), "");
	add_bytes(window, &list, "swapped out", amounts.swapped_bytes, "");
	add_bytes(window, &list, "demoted", demoted, " to a slower tier");
	add_bytes(window, &list, "moved", amounts.moved_bytes - demoted, "");
	add_kills(&list, SUM(machine, SERIES_MACHINE_EVENTS, .kind = EVENT_OOM_KILLS).count);
	return sentence_of(list);
}

static int64_t freed_by(const struct scope *scope, int series, int by)
{
	return SUM(scope, series, .kind = by).bytes -
	       SUM(scope, series, .kind = by, .flag = ACTION_WRITTEN).bytes;
}

static void add_for_whom(const struct window *window, char **text)
{
	const struct scope *machine = &window->sum.machine;
	int64_t all = freed_by(machine, SERIES_ALL_RECLAIMED, ANY);
	int64_t others = all - freed_by(&window->sum.totals, SERIES_RECLAIMED, ANY);
	int64_t requested = freed_by(machine, SERIES_ALL_RECLAIMED, RECLAIMER_REQUEST);

	if (is_notable(window, requested))
		text_append(text, " %s of that reclaim was asked for.", BYTES(requested));
	if (!is_notable(window, others) || others < all / 10)
		return;
	if (window->header->target == TARGET_MACHINE)
		text_append(text, " %s was for a cause that came before the trace.", BYTES(others));
	else
		text_append(
			text,
			" %s was reclaimed for tasks that were not traced; a trace of the whole machine would judge that.",
			BYTES(others));
}

/* All that the kernel reclaimed, moved and killed meanwhile, whether or not for the targets. */
static char *account_of(const struct window *window)
{
	static const char *const actions[][2] = {
		[ACTION_DROPPED] = { "dropped", " of cache" },
		[ACTION_SWAPPED] = { "swapped out", "" },
		[ACTION_SLAB] = { "freed", " of slab" },
		[ACTION_DEMOTED] = { "demoted", " to a slower tier" },
	};
	static const char *const purposes[NR_MIGRATION_REASONS] = {
		[MOVED_COMPACTION] = " to make large blocks",
		[MOVED_SYSCALL] = " on request",
		[MOVED_MBIND] = " for memory policies",
		[MOVED_MISPLACED] = " nearer to its threads",
	};
	const struct scope *machine = &window->sum.machine;
	int64_t other_moves = 0;
	char *text = NULL;

	if (window->header->no_bpf)
		return account_of_counters(window);
	for (int action = 0; action < (int)ARRAY_SIZE(actions); action++)
		if (actions[action][0])
			add_bytes(window, &text, actions[action][0],
				  SUM(machine, SERIES_ALL_RECLAIMED, .flag = action).bytes,
				  actions[action][1]);
	scope_for_each(tally, machine, PATTERN(SERIES_ALL_MIGRATED)) {
		if (purposes[tally->key.kind])
			add_bytes(window, &text, "moved", tally->figures.bytes,
				  purposes[tally->key.kind]);
		else if (tally->key.kind != MOVED_DEMOTION ||
			 !is_measured(window->header,
				      PATTERN(SERIES_ALL_RECLAIMED, .flag = ACTION_DEMOTED)))
			other_moves = figure_sum(other_moves, tally->figures.bytes);
	}
	add_bytes(window, &text, "moved", other_moves, " for other reasons");
	add_kills(&text, SUM(machine, SERIES_ALL_KILLS).count);
	text = sentence_of(text);
	if (text)
		add_for_whom(window, &text);
	return text;
}

static void add_blind_spots_without_bpf(const struct header *header, char **text)
{
	bool has_psi = is_measured(header, PATTERN(SERIES_MACHINE_PSI));
	bool has_delays = is_measured(header, PATTERN(SERIES_DELAYS));
	const struct {
		bool is_seen;
		const char *subject;
	} subjects[] = {
		{ false,
		  "where each process's allocations landed, who caused reclaim and who paid, "
		  "the cost of balancing, allocations that failed, hugetlb faults, "
		  "the slab that was freed" },
		{ has_delays, has_psi ? "who waited for memory" : "how long tasks waited" },
		{ is_measured(header, PATTERN(SERIES_MACHINE_PRESSURE)), "reclaim and swapping" },
		{ is_measured(header, PATTERN(SERIES_MACHINE_TRAFFIC, .kind = TRAFFIC_REFAULTED)),
		  "what was read again" },
		{ is_measured(header, PATTERN(SERIES_MACHINE_KILLS)), "OOM kills" },
		{ header->has_table[TABLE_LIMITS], "cgroup limits" },
		{ header->has_table[TABLE_SERVICES], "where services have their memory" },
		{ !header_is_unavailable(header, HIDDEN_PROCESSES),
		  "the services of other users, which /proc hides" },
	};
	char *list AUTO_FREE = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++)
		if (!subjects[i].is_seen)
			text_join(&list, ", ", "%s", subjects[i].subject);
	text_append(text, " Not looked at without BPF: %s.", list);
}

/* "No warning" is a claim, and holds only for what was looked at. */
void report_add_blind_spots(const struct header *header, char **text)
{
	static const char *const subjects[NR_FEATURES] = {
		[FEATURE_ALLOCATIONS] = "where allocations landed",
		[FEATURE_RESIDENCY] = "where memory already is",
		[FEATURE_SERVICES] = "where services have their memory",
		[FEATURE_NODE_RECLAIM] = "node reclaim",
		[FEATURE_DIRECT_RECLAIM] = "direct reclaim",
		[FEATURE_MEMCG_RECLAIM] = "cgroup limits",
		[FEATURE_COMPACTION] = "compaction",
		[FEATURE_NUMA_SCAN] = "the cost of balancing",
		[FEATURE_MIGRATION_CALLS] = "time spent moving pages",
		[FEATURE_SWAP_IN] = "waits for swap",
		[FEATURE_EVICTIONS] = "what was evicted",
		[FEATURE_REFAULTS] = "what was read again",
		[FEATURE_CAUSES] = "who evicted whose memory",
		[FEATURE_OOM] = "OOM kills",
		[FEATURE_MEMCG_SLEEP] = "sleeps at memory.high",
		[FEATURE_SLAB] = "the slab that was freed",
		[FEATURE_SCANS] = "what was scanned or demoted",
		[FEATURE_FAILURES] = "allocations that failed",
		[FEATURE_HUGETLB] = "hugetlb faults",
		[FEATURE_HINT_FAULTS] = "the balancer's hint faults",
	};
	char *list AUTO_FREE = NULL;

	if (header_is_unavailable(header, HOST_PROCESSES))
		text_append(text, " " HOST_IS_UNSEEN);
	if (header->no_bpf) {
		add_blind_spots_without_bpf(header, text);
		return;
	}
	for (size_t i = 0; i < header->nr_unavailable; i++) {
		enum feature feature = feature_named(header->unavailable[i].feature);

		/* The table of services tells more than the single processes would. */
		if (feature == FEATURE_RESIDENCY && header->has_table[TABLE_SERVICES])
			continue;
		if (feature < NR_FEATURES && subjects[feature])
			text_join(&list, ", ", "%s", subjects[feature]);
	}
	if (list)
		text_append(text, " Not looked at: %s.", list);
}

void report_add_lost_events(const struct interval *sum, char **text)
{
	static const char *const from_totals[] = { "counts", "task_states", "children",
						   "unread_tables" };
	char *list AUTO_FREE = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(from_totals); i++)
		if (interval_lost(sum, from_totals[i]) > 0)
			text_join(&list, ", ", "%s", from_totals[i]);
	if (list)
		text_join(text, " ", "This trace lost events (%s), so its figures may be too low.",
			  list);
}

static void add_hugetlb(const struct scope *totals, char **text)
{
	struct key faults = PATTERN(SERIES_HUGETLB, .kind = HUGETLB_FAULT);
	int64_t all = scope_sum(totals, faults).bytes, local = 0;

	scope_for_each(tally, totals, faults)
		local = figure_sum(
			local, tally->key.node == tally->key.cpu_node ? tally->figures.bytes : 0);
	if (all)
		text_append(text, " Of %s more from the hugetlb pools, %s was local.", BYTES(all),
			    PERCENT(local, all));
}

/* Every report says whether reclaim ran, also where that came to too little for the account. */
static void add_small_reclaim(const struct window *window, char **account)
{
	const struct header *header = window->header;
	bool has_machine = !header->no_bpf && is_measured(header, PATTERN(SERIES_ALL_RECLAIMED));
	int64_t bytes = has_machine ? freed_by(&window->sum.machine, SERIES_ALL_RECLAIMED, ANY) :
				      amounts_of_interval(header, &window->sum).reclaimed_bytes;

	if (header->no_bpf && bytes >= 0)
		bytes = MAX(bytes, SUM(&window->sum.machine, SERIES_MACHINE_TRAFFIC,
				       .kind = TRAFFIC_RECLAIMED)
					   .bytes);
	if (*account && is_notable(window, bytes))
		return;
	if (bytes < 0 || !window->sum.duration_ns)
		text_join(account, " ", "Whether anything was reclaimed is not known.");
	else
		text_join(account, " ", "%s was reclaimed %s.", bytes ? BYTES(bytes) : "Nothing",
			  has_machine || header->no_bpf ?
				  (bytes ? "on all nodes together" : "on any node") :
				  "for the targets");
}

static void add_all_clear(struct document *doc, const struct window *window)
{
	struct amounts amounts = amounts_of(window->header, &window->sum.totals);
	char *text AUTO_FREE = xstrdup("No warning.");

	report_add_lost_events(&window->sum, &text);
	if (amounts.allocated_bytes > 0)
		text_append(&text, " Of %s allocated, %s was local.",
			    BYTES(amounts.allocated_bytes),
			    PERCENT(amounts.local_bytes, amounts.allocated_bytes));
	else if (!amounts.allocated_bytes)
		text_append(&text, " Nothing was allocated.");
	add_hugetlb(&window->sum.totals, &text);
	if (!window->header->no_bpf && amounts.stalled_ns >= 0)
		text_append(&text, amounts.stalled_ns ? " Stalls took %s." : " Nothing stalled.",
			    DURATION(amounts.stalled_ns));
	if (amounts.read_again_bytes > 0)
		text_append(&text, " %s of evicted cache was read again.",
			    BYTES(amounts.read_again_bytes));
	add_unseen_causes(window, &text);
	doc_paragraph(doc, TONE_GOOD, "%s", text);
}

static void add_blind_spots(struct document *doc, const struct window *window)
{
	char *text AUTO_FREE = NULL;

	report_add_blind_spots(window->header, &text);
	services_add_blind_spots(window, &text);
	doc_line(doc, 0, "%s", text ? text + 1 : "");
}

/* In brief, the first gets one sentence and the others only their ids, however many there are. */
static void add_infos(struct document *doc, const struct findings *findings)
{
	const struct finding *first = NULL;
	char *others AUTO_FREE = NULL;
	const char *end;

	array_for_each(finding, findings->items, findings->count) {
		if (finding->severity != SEVERITY_INFO)
			continue;
		if (doc->is_verbose)
			doc_finding(doc, finding, findings->origin_unix_ns);
		else if (!first)
			first = finding;
		else if (!strstr(others ?: "", finding->id))
			text_join(&others, ", ", "%s", finding->id);
	}
	if (!first)
		return;
	end = strstr(first->text, ". ");
	doc_paragraph(doc, TONE_INFO, "[info: %s] %.*s%s", first->id,
		      end ? (int)(end + 1 - first->text) : INT_MAX, first->text,
		      others ? PHRASE(" [also info: %s]", others) : "");
}

/* How many of the first @count findings are warnings with this id. */
static size_t count_warnings(const struct findings *findings, size_t count, const char *id)
{
	size_t alike = 0;

	for (const struct finding *each = findings->items; each < findings->items + count; each++)
		alike += each->severity == SEVERITY_WARNING && !strcmp(each->id, id);
	return alike;
}

/* Returns whether there is any. The worst come first. */
static bool add_warnings(struct document *doc, const struct findings *findings)
{
	bool has_any = false;

	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];
		size_t earlier;

		if (finding->severity != SEVERITY_WARNING)
			continue;
		has_any = true;
		earlier = doc->is_verbose ? 0 : count_warnings(findings, i, finding->id);
		if (earlier < MOST_ALIKE)
			doc_finding(doc, finding, findings->origin_unix_ns);
		else if (earlier == MOST_ALIKE)
			doc_paragraph(doc, TONE_WARNING, "[warning: %s] %zu more, which -v lists.",
				      finding->id,
				      count_warnings(findings, findings->count, finding->id) -
					      earlier);
	}
	return has_any;
}

void report_verdict(struct document *doc, const struct window *window,
		    const struct findings *findings)
{
	char *endings AUTO_FREE = endings_of(window), *account AUTO_FREE = account_of(window);
	bool is_clear;

	doc_paragraph(doc, TONE_PLAIN, "%s", endings ?: "");
	is_clear = !add_warnings(doc, findings) && window->sum.duration_ns;
	add_small_reclaim(window, &account);
	if (is_clear) {
		add_all_clear(doc, window);
		doc_line(doc, 0, "%s", account);
	} else {
		report_add_lost_events(&window->sum, &account);
		doc_paragraph(doc, TONE_PLAIN, "%s", account);
	}
	add_blind_spots(doc, window);
	services_headline(doc, window, findings);
	add_infos(doc, findings);
}
