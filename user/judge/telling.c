// SPDX-License-Identifier: GPL-2.0-only
/* An account in words: its cause, then its losses, then what else had a part. */

#include "judge/account.h"

/* "node 1 (at least 470 MiB free)" */
static const char *room_phrase(char *out, const struct shortage *shortage)
{
	const char *node = shortage->other_node == NO_NODE ?
				   "the other nodes" :
				   PHRASE("node %d", shortage->other_node);

	if (shortage->other_node == NO_NODE && shortage->other_bytes <= 0)
		return "another node";
	if (shortage->room == CACHE_ELSEWHERE)
		return phrase(out, "%s (%sunused cache)", node,
			      shortage->other_bytes ?
				      PHRASE("at least %s of ", BYTES(shortage->other_bytes)) :
				      "");
	if (!shortage->other_bytes)
		return phrase(out, "%s", node);
	return phrase(out, "%s (at least %s free)", node, BYTES(shortage->other_bytes));
}

#define OTHER_NODE(shortage) room_phrase((char[PHRASE_SIZE]){ 0 }, shortage)

/* What a cause evicted from a node. Either may be ANY. */
static int64_t evicted_by(const struct account *account, int cause, int node)
{
	int64_t bytes = 0;

	array_for_each(scene, account->scenes, account->nr_scenes)
		if ((cause == ANY || (int)scene->cause == cause) &&
		    (node == ANY || scene->shortage.node == node))
			bytes = figure_sum(bytes, scene->evicted_bytes);
	return bytes;
}

/* What a finding says of its node. The counters do not always show which one reclaimed. */
static int64_t evicted_there(const struct account *account, int cause, int node)
{
	return figure_sum(evicted_by(account, cause, node),
			  node == NO_NODE ? 0 : evicted_by(account, cause, NO_NODE));
}

static void add_other_nodes(const struct account *account, int cause, int node, char **text)
{
	int64_t bytes = evicted_by(account, cause, ANY) - evicted_there(account, cause, node);

	if (bytes >= SOME.least_bytes)
		text_append(text, " Other nodes reclaimed %s.", BYTES(bytes));
}

static char *tell_binding(const struct account *account, const struct verdict *verdict,
			  const char *who)
{
	static const char *const bindings[] = {
		[CONFINED_BY_POLICY] = "The memory policy of",
		[CONFINED_BY_MAPPING] = "The mbind() of a mapping in",
		[CONFINED_BY_PREFERENCE] = "The preferred-many policy of",
		[CONFINED_BY_CPUSET] = "The cpuset of",
	};
	const struct shortage *shortage = &verdict->shortage;
	int64_t bytes = evicted_there(account, CAUSE_BINDING, shortage->node);
	const char *node = NODE_PHRASE(shortage->node);

	if (!who)
		return xasprintf(
			"Something made %s %s despite room on %s%s.", node,
			bytes ? PHRASE("reclaim %s", BYTES(bytes)) : "run out of memory",
			OTHER_NODE(shortage),
			is_measured(account->window.header,
				    PATTERN(SERIES_MACHINE_EVENTS, .kind = EVENT_GOOD_PASSES)) ||
					setting_number(&account->window.settings,
						       SETTING_ZONE_RECLAIM_MODE) <= 0 ?
				"" :
				". This kernel does not count how much of that zone_reclaim_mode did");
	if (!bytes)
		return xasprintf("%s %s kept it on %s, which was short, and off %s.",
				 bindings[verdict->part->confinement], who, node,
				 OTHER_NODE(shortage));
	return xasprintf("%s %s made %s reclaim %s instead of using %s.",
			 bindings[verdict->part->confinement], who, node, BYTES(bytes),
			 OTHER_NODE(shortage));
}

static char *tell_mode(const struct account *account, const struct shortage *shortage)
{
	int64_t freed = evicted_there(account, CAUSE_MODE, shortage->node);
	int64_t cache =
		SUM(&account->window.sum.totals, SERIES_RECLAIMED, .kind = STALL_NODE_RECLAIM,
		    .flag = ACTION_DROPPED, .node = shortage->node)
			.bytes;

	return xasprintf(
		"%s %s instead of using %s, because zone_reclaim_mode is on.",
		shortage->node == NO_NODE ? "The short nodes" : PHRASE("Node %d", shortage->node),
		!freed			   ? "reclaimed" :
		is_share(cache, freed, 95) ? PHRASE("evicted %s of page cache", BYTES(freed)) :
					     PHRASE("reclaimed %s", BYTES(freed)),
		OTHER_NODE(shortage));
}

static char *tell_shortage(const struct account *account, const struct verdict *verdict,
			   const char *who)
{
	const struct shortage *shortage = &verdict->shortage;
	int64_t bytes = evicted_by(account, ANY, ANY);
	const char *reclaim =
		!bytes ? "" :
		who    ? PHRASE(", so %s made the kernel reclaim %s", who, BYTES(bytes)) :
			 PHRASE(", so the kernel reclaimed %s", BYTES(bytes));

	if (account->severity == SEVERITY_INFO)
		return xasprintf("No node had memory free%s.", reclaim);
	if (is_id(verdict, "evicted_by_neighbour"))
		return xasprintf("%s took memory that others were using, while %s.",
				 who ?: "A process",
				 shortage->room == NO_ROOM ? "every node was short" :
							     "no node had any free");
	if (is_guess(account))
		return xstrdup("Memory ran out too briefly to see on which nodes.");
	if (is_id(verdict, "machine_full"))
		return xasprintf("Every node was short%s. None had free memory or unused cache.",
				 reclaim);
	if (is_id(verdict, "memory_stalls"))
		return xasprintf("Tasks had to %s, %s.%s",
				 account_harm(account).waited_ns ? "wait for memory" :
								   "fetch memory again",
				 verdict->part->cause == CAUSE_OTHER ?
					 "but no shortage was seen to cause that" :
					 "although the machine had room",
				 bytes ? PHRASE(" The kernel reclaimed %s.", BYTES(bytes)) : "");
	bytes = evicted_there(account, ANY, shortage->node);
	return xasprintf("The memory in use did not fit on %s, which %s although there was room on "
			 "%s. The tasks that needed more were not %s there: the kernel takes "
			 "memory from the node where a task runs.",
			 NODE_PHRASE(shortage->node),
			 bytes ? PHRASE("reclaimed %s", BYTES(bytes)) : "reclaimed",
			 OTHER_NODE(shortage),
			 account->window.header->no_bpf ? "seen to be bound" : "bound");
}

static char *tell_cause(const struct account *account, const struct verdict *verdict,
			const char *who)
{
	enum cause cause = verdict->part->cause;
	int64_t bytes = evicted_by(account, cause, ANY);
	const char *freed = bytes ? PHRASE(", and that evicted %s", BYTES(bytes)) : "";
	bool is_cgroup = account->window.header->no_bpf;

	if (cause == CAUSE_LIMIT && !who)
		return xasprintf("Some cgroup was at its memory limit%s.", freed);
	if (cause == CAUSE_LIMIT)
		return xasprintf("%s%s hit %s memory limit%s.", is_cgroup ? "The cgroup " : "", who,
				 is_cgroup ? "its" : "a cgroup's", freed);
	if (cause == CAUSE_REQUEST)
		return xasprintf(
			"%s asked the kernel to reclaim memory%s. No shortage caused that.",
			who ?: "The kernel's own DAMON or a task", freed);
	if (account->severity == SEVERITY_INFO || is_id(verdict, "machine_full"))
		return tell_shortage(account, verdict, who);
	if (cause == CAUSE_HUGE_PAGES)
		return xasprintf(
			"To get huge pages%s%s, the kernel had to compact and reclaim memory%s.",
			who ? " for " : "", who ?: "", freed);
	if (cause == CAUSE_BOOST)
		return xasprintf(
			"kswapd evicted %s from %s although memory was free. Kernel allocations%s%s "
			"had fragmented the node, and the kernel answers that by raising its watermarks.",
			bytes ? BYTES(bytes) : "memory", NODE_PHRASE(verdict->shortage.node),
			who ? " of " : "", who ?: "");
	if (cause == CAUSE_TIERING)
		return xasprintf(
			"To make room, the kernel demoted %s from %s to a slower tier while tasks waited.",
			BYTES(SUM(&account->window.sum.totals, SERIES_RECLAIMED,
				  .flag = ACTION_DEMOTED)
				      .bytes),
			NODE_PHRASE(verdict->shortage.node));
	if (cause == CAUSE_MODE)
		return tell_mode(account, &verdict->shortage);
	if (cause == CAUSE_BINDING && verdict->shortage.room <= CACHE_ELSEWHERE)
		return tell_binding(account, verdict, who);
	return tell_shortage(account, verdict, who);
}

static void add_limit(const struct account *account, int pid, char **text)
{
	rows_for_each(row, &account->window.sum.tables[TABLE_PROCESSES])
		if (row->pid == pid && row->limit_cgroup) {
			text_append(text, " Its tightest limit is %s, on the cgroup %s.",
				    BYTES(row->limit_bytes), row->limit_cgroup);
			return;
		}
}

static void add_lesser_causes(const struct account *account, enum cause main, char **text)
{
	static const char *const words[NR_CAUSES] = {
		[CAUSE_MODE] = "zone_reclaim_mode",
		[CAUSE_BINDING] = "A memory policy or a cpuset",
		[CAUSE_HUGE_PAGES] = "The making of huge pages",
		[CAUSE_BOOST] = "A boosted watermark",
		[CAUSE_LIMIT] = "A cgroup's limit",
		[CAUSE_REQUEST] = "A request to reclaim",
		[CAUSE_TIERING] = "Memory tiering",
	};
	double all = account_weight(account, SEVERITY_WARNING);

	for (int cause = 0; cause < NR_CAUSES; cause++) {
		double weight = 0;

		array_for_each(part, account->parts, account->nr_parts)
			weight +=
				(int)part->cause == cause ? part_weight(part, SEVERITY_WARNING) : 0;
		if (words[cause] && cause != (int)main && weight >= 1 &&
		    weight * 100 >= all * CAUSE_PERCENT)
			text_append(text, " %s caused about %.0f%% of that harm.", words[cause],
				    weight * 100 / all);
	}
}

static void add_whose_counters(const struct account *account, char **text)
{
	const struct row *most = NULL;
	int64_t most_bytes = MUCH.least_bytes;

	rows_for_each(row, &account->window.sum.tables[TABLE_PROCESSES])
		if (SUM(&row->scope, SERIES_GROWTH).bytes >= most_bytes) {
			most = row;
			most_bytes = SUM(&row->scope, SERIES_GROWTH).bytes;
		}
	text_append(text, " This is inferred from the whole machine's counters.");
	if (most)
		text_append(text, " Meanwhile %s grew by %s.",
			    PROCESS_PHRASE(most->name, most->pid), BYTES(most_bytes));
}

/* The counters show a culprit only if it is a cgroup at its limit or a service that is bound. */
static struct naming name_culprits(const struct account *account, const struct verdict *verdict)
{
	const struct part *part = verdict->part;
	struct programs culprits = account->culprits;
	const struct program *neighbour = NULL;

	if (account->window.header->no_bpf && part->cause != CAUSE_LIMIT &&
	    (part->cause != CAUSE_BINDING || part->confinement == CONFINED_UNSEEN))
		return (struct naming){};
	if (account->severity == SEVERITY_INFO)
		return name_them(&culprits, ANY, SEVERITY_INFO);
	for (size_t i = 0; verdict->is_by_neighbour && i < culprits.count; i++)
		if (culprits.items[i].cause == part->cause &&
		    (!neighbour || culprits.items[i].done_to_others > neighbour->done_to_others))
			neighbour = &culprits.items[i];
	if (neighbour)
		culprits = (struct programs){ (struct program *)neighbour, 1 };
	return name_them(&culprits, part->cause, SEVERITY_WARNING);
}

static void tell_reclaim(const struct account *account, const struct verdict *verdict,
			 const struct naming *victims, struct finding *finding)
{
	struct naming culprits CLEANUP(naming_free) = name_culprits(account, verdict);
	const struct host *host = &account->window.header->host;
	bool is_warning = account->severity == SEVERITY_WARNING;
	bool is_full = is_id(verdict, "machine_full");
	enum cause cause = verdict->part->cause;

	if (is_warning)
		pids_add_all(&finding->pids, &victims->pids);
	if (!verdict->is_by_neighbour)
		pids_add_all(&finding->pids, &culprits.pids);
	pids_add_all(&finding->caused_by, &culprits.pids);
	finding->text = tell_cause(account, verdict, culprits.program ? culprits.phrase : NULL);
	if (cause == CAUSE_LIMIT)
		add_limit(account, culprits.pid, &finding->text);
	if (is_warning && !is_full && cause <= CAUSE_BINDING &&
	    verdict->shortage.room <= CACHE_ELSEWHERE && !is_id(verdict, "memory_stalls"))
		add_other_nodes(account, cause <= CAUSE_SHORTAGE ? ANY : (int)cause,
				verdict->shortage.node, &finding->text);
	add_losses(account, verdict, finding);
	add_lesser_causes(account, cause, &finding->text);
	if (is_warning && cause != CAUSE_LIMIT && is_clogged(host, &verdict->shortage))
		text_append(
			&finding->text,
			" Up to %s of the cache on node %d was dirty or under writeback, and reclaim "
			"cannot free that before the disk has it. The limit on dirty pages is a "
			"share of the whole machine, so one node can fill with them.",
			BYTES(verdict->shortage.unwritten_bytes), verdict->shortage.node);
	else if (cause == CAUSE_LIMIT || (is_warning && is_full && !is_guess(account)))
		text_append(&finding->text, " This is not a NUMA problem.");
	advise_on_reclaim(account, verdict, culprits.program ? culprits.program->name : NULL,
			  finding);
	if (is_full)
		add_what_filled_machine(&account->window, finding);
	else if (cause <= CAUSE_BINDING && !is_id(verdict, "memory_stalls"))
		add_what_filled_node(&account->window, verdict->shortage.node, finding);
}

static void tell_flow(const struct account *account, const struct verdict *verdict,
		      const struct naming *victims, struct finding *finding)
{
	const struct window *window = &account->window;
	struct subject subject = { window, &window->sum.totals, .who = victims->phrase,
				   .row = &(struct row){} };
	const struct flow_rule *flow = verdict->flow;

	rows_for_each(row, &window->sum.tables[TABLE_PROCESSES])
		if (row->pid == victims->pid)
			subject.row = row;
	if (window->header->no_bpf)
		subject.who = "tasks";
	else
		pids_add_all(&finding->pids, &victims->pids);
	flow->describe(&subject, finding);
	if (flow->cause == CAUSE_MODE) {
		pids_add_all(&finding->caused_by, &finding->pids);
		add_victims(account, finding);
	}
	if (flow->short_node)
		add_what_filled_node(window, flow->short_node(subject.scope), finding);
}

static void capitalise_sentences(char *text)
{
	for (char *at = text; (at = strstr(at, ALL_TARGETS)); at++)
		if (at == text || (at > text + 1 && at[-2] == '.'))
			*at = 'T';
}

struct finding account_describe(const struct account *account)
{
	const struct header *header = account->window.header;
	struct verdict verdict = verdict_of(account);
	struct finding finding = { xstrdup(verdict.id), account->severity };
	struct naming victims CLEANUP(naming_free) =
		name_them(&account->victims, ANY, account->severity);
	const struct program *cause = heaviest_program(
		&account->culprits, account->severity ? (int)verdict.part->cause : ANY,
		account->severity);

	if (verdict.flow)
		tell_flow(account, &verdict, &victims, &finding);
	else
		tell_reclaim(account, &verdict, &victims, &finding);
	if (header->no_bpf)
		add_whose_counters(account, &finding.text);
	capitalise_sentences(finding.text);
	finding.harm = account_harm(account);
	if (header->lacks[FEATURE_REFAULTS] && !header->no_bpf)
		finding.harm.read_again_bytes = UNKNOWN;
	finding_set_episode(&finding, (cause ?: victims.program ?: &(struct program){})->name ?: "",
			    account_weight(account, account->severity), account->start_ns,
			    account->end_ns[account->severity]);
	return finding;
}
