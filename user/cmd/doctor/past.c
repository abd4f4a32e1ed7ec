// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/doctor/doctor.h"

#include "judge/account.h"
#include "judge/rule.h"
#include "model/words.h"
#include "sys/cgroup.h"
#include "sys/managers.h"
#include "util/file.h"

/* A report is put in the terms of a trace, as bpf/failures.bpf.c does at the moment itself. */

#define logged_for_each(node, report) \
	array_for_each(node, (report)->memory.nodes, (report)->memory.nr_nodes)

struct past {
	const struct kernel_report *report;
	struct idset allowed; /* by the policy and the cpuset; empty if nothing confined it */
	int hidden_node; /* the one node that the report leaves out, or NO_NODE */
	bool is_whole; /* it accounts for all nodes */
	int constraint; /* an enum oom_constraint, or UNKNOWN */
	bool is_inferred; /* the kernel does not log the policy that must have been there */
	/* The nodes with most room among the allowed ones and among the others, or NULL. */
	const struct logged_node *inside, *outside;
};

static bool past_is_bound(const struct past *past)
{
	return past->constraint == OOM_POLICY || past->constraint == OOM_CPUSET;
}

static int id_of(const struct past *past, const struct logged_node *node)
{
	return node->id == UNKNOWN ? past->hidden_node : node->id;
}

static bool is_allowed(const struct past *past, const struct logged_node *node)
{
	if (node->id == UNKNOWN)
		return idset_is_empty(&past->allowed) ||
		       !idset_is_within(&past->allowed, &past->report->memory.shown);
	return idset_is_empty(&past->allowed) || idset_has(&past->allowed, node->id);
}

/* A warm node has little free, so a large request lacked only a block if a page would have done. */
static int64_t free_room(const struct past *past, const struct logged_node *node)
{
	int64_t bytes = node->contents.bytes[HOLDS_FREE];
	bool lacks_block = !past->report->is_kill && past->report->order > 0 && node->has_pages &&
			   is_allowed(past, node);

	return bytes > node->room_bytes || lacks_block ? bytes : 0;
}

/* What is left of a node's clean cache without @less_bytes, or 0 if that is little. */
static int64_t much_cache(const struct logged_node *node, int64_t less_bytes)
{
	int64_t bytes = node->contents.bytes[HOLDS_CACHE] - node->unwritten_bytes - less_bytes;

	return is_share(bytes, contents_total(&node->contents), SPARE_CACHE_PERCENT) ? bytes : 0;
}

/* The kernel drops all the cache that it can before it kills. A request may fail without that. */
static int64_t cache_room(const struct past *past, const struct logged_node *node)
{
	return past->report->is_kill ? much_cache(node, node->stuck_bytes) : 0;
}

static int64_t any_room(const struct past *past, const struct logged_node *node)
{
	return free_room(past, node) ?: cache_room(past, node);
}

/* The kernel can put nothing of its own in movable zones, and since 6.1 it then lists none. */
static bool is_unsuitable(const struct kernel_report *report, const struct logged_node *node)
{
	const struct mem_info *memory = &report->memory;

	if (!report->has_request || report->is_movable)
		return false;
	if (node->id == UNKNOWN)
		return !idset_is_empty(&memory->shown) || memory->lists_no_zone;
	return node->is_movable_only;
}

/* If nothing confined a request for one page, the sums alone show that none was left. */
static bool sums_suffice(const struct past *past, const struct logged_node *rest)
{
	return past->report->constraint == OOM_NONE && !past->report->order &&
	       !any_room(past, rest);
}

static void find_room(struct past *past)
{
	const struct kernel_report *report = past->report;

	past->inside = past->outside = NULL;
	past->is_whole = report->memory.is_whole;
	logged_for_each(node, report) {
		bool is_inside = is_allowed(past, node);
		const struct logged_node **best = is_inside ? &past->inside : &past->outside;

		/* The kernel lists all that the request could use, so a part is cut off. */
		if (node->id == UNKNOWN && is_inside && !sums_suffice(past, node) &&
		    !is_unsuitable(report, node))
			past->is_whole = false;
		else if (any_room(past, node) &&
			 (!*best ||
			  (COMPARE(free_room(past, node), free_room(past, *best)) ?:
				   COMPARE(any_room(past, node), any_room(past, *best))) > 0))
			*best = node;
	}
}

/* The root's cpuset has every node. */
static bool has_root_cpuset(const struct kernel_report *report)
{
	return report->cpuset && !strcmp(report->cpuset, "/");
}

static int hidden_node_of(const struct kernel_report *report, const struct host *host)
{
	struct idset all = idset_of_list(has_root_cpuset(report) ? report->cpuset_nodes : NULL);

	host_for_each_node(node, host ?: &(struct host){})
		if (node->total_bytes)
			idset_add(&all, node->id);
	all = idset_without(&all, &report->memory.shown);
	return idset_count(&all) == 1 ? idset_next(&all, -1) : NO_NODE;
}

/* An old kernel lists all nodes. If some ran dry beside one with room, a policy held the task. */
static void infer_policy(struct past *past)
{
	const struct kernel_report *report = past->report;
	struct idset dry = {};

	if (report->logs_policy || !report->is_kill || !report->has_request || report->order ||
	    report->is_from_fault || report->low_zone || !past->inside ||
	    past->inside->id == UNKNOWN || is_unsuitable(report, past->inside))
		return;
	logged_for_each(node, report)
		if (node->id != UNKNOWN && !any_room(past, node))
			idset_add(&dry, node->id);
	if (idset_is_empty(&dry))
		return;
	past->allowed = dry;
	past->constraint = OOM_POLICY;
	past->is_inferred = true;
	find_room(past);
}

/* @host is the machine that wrote the report, or NULL. */
static struct past past_of(const struct kernel_report *report, const struct host *host)
{
	struct idset policy = idset_of_list(report->policy_nodes);
	struct idset cpuset = idset_of_list(report->cpuset_nodes);
	struct past past = { report, report->cpuset_nodes ? cpuset : policy,
			     hidden_node_of(report, host), .constraint = report->constraint };
	bool is_by_policy = report->policy_nodes && !idset_is_within(&cpuset, &policy);

	if (idset_meets(&policy, &cpuset))
		past.allowed = idset_common(&policy, &cpuset);
	if (report->constraint == OOM_NONE ||
	    (report->constraint == UNKNOWN && !is_by_policy && has_root_cpuset(report)))
		past.allowed = (struct idset){};
	find_room(&past);
	if (report->constraint != UNKNOWN)
		return past;
	past.constraint = is_by_policy ? OOM_POLICY : past.is_whole ? OOM_NONE : UNKNOWN;
	if (!is_by_policy && past.outside)
		past.constraint = report->cpuset_nodes ? OOM_CPUSET : OOM_POLICY;
	if (!past_is_bound(&past))
		infer_policy(&past);
	return past;
}

static bool has_only_movable_memory(const struct past *past)
{
	const struct kernel_report *report = past->report;
	bool is_listed = false;

	if (!report->has_request || report->is_movable || report->low_zone ||
	    idset_is_empty(&past->allowed))
		return false;
	logged_for_each(node, report) {
		if (node->id == UNKNOWN || !is_allowed(past, node))
			continue;
		if (!node->is_movable_only)
			return false;
		is_listed = true;
	}
	return is_listed || report->memory.lists_no_zone;
}

/* A kill beside free memory that did not suit the request has the cause of any such failure. */
static bool past_is_failure(const struct past *past)
{
	const struct kernel_report *report = past->report;

	if (!report->is_kill || has_only_movable_memory(past))
		return true;
	return past->inside && free_room(past, past->inside) &&
	       (report->order > 0 || report->low_zone || is_unsuitable(report, past->inside));
}

static const struct logged_node *node_with_stuck_cache(const struct past *past)
{
	logged_for_each(node, past->report)
		if (node->stuck_bytes && is_allowed(past, node) && much_cache(node, 0))
			return node;
	return NULL;
}

/* Why the report shows no cause, on the heap; or NULL if it does. */
static char *past_doubt(const struct past *past)
{
	const struct kernel_report *report = past->report;
	const struct logged_node *node = past->inside, *stuck = node_with_stuck_cache(past);
	bool is_held = report->is_kill && past_is_bound(past);
	const char *room = !node ? NULL :
				   PHRASE("%s, which had %s %s", NODE_PHRASE(id_of(past, node)),
					  BYTES(any_room(past, node)),
					  free_room(past, node) ? "free" : "of clean cache");

	if (report->order < 0)
		return xstrdup("Somebody asked for that with SysRq.");
	if (past->constraint == OOM_MEMCG || has_only_movable_memory(past))
		return NULL;
	if (report->is_from_fault && report->is_kill)
		return xasprintf(
			"A page fault ran out of memory, and the kernel does not log where.%s",
			room ? PHRASE(" The task could use %s.", room) : "");
	/* A bound task may well have been killed beside cache of its own that was locked. */
	if (node && !past_is_failure(past) && (free_room(past, node) || !past->outside))
		return xasprintf("The report does not show why: the request could use %s.", room);
	if (stuck && past->is_whole && !past->outside && !past_is_failure(past))
		return xasprintf(
			"Every node was short, and reclaim had given up on node %d, which held %s of clean cache. The report does not show what kept that cache from being dropped.",
			stuck->id, BYTES(much_cache(stuck, 0)));
	if (past->is_whole || is_held)
		return NULL;
	return xstrdup(
		past->constraint == OOM_NONE ?
			"No policy, cpuset or limit confined the request, and the log lacks what the nodes held." :
			"The log lacks the part of the report that says why.");
}

/* The log does not name the node of a request for one node, so it is taken to be a short one. */
static const struct logged_node *short_node(const struct past *past)
{
	logged_for_each(node, past->report)
		if (node->id != UNKNOWN && is_allowed(past, node) && !free_room(past, node))
			return node;
	return NULL;
}

/* A failure's tally of SERIES_FAILURES. */
static struct tally past_failure(const struct past *past)
{
	const struct kernel_report *report = past->report;
	const struct logged_node *inside = past->inside, *outside = past->outside;
	struct key key = KEY(SERIES_FAILURES, report->is_movable ? FAILED_USER : FAILED_KERNEL,
			     OBSTACLE_EXHAUSTED, report->order, .node = NO_NODE, .peer = NO_NODE);
	struct figures figures = { 1, report->memory.page_bytes << report->order };

	if (!idset_is_empty(&past->allowed))
		key.node = idset_next(&past->allowed, -1);
	if (has_only_movable_memory(past)) {
		key.cause = OBSTACLE_MOVABLE_ONLY;
	} else if (inside && inside->id != UNKNOWN && report->is_for_one_node && short_node(past)) {
		key.cause = OBSTACLE_ONE_NODE;
		key.node = short_node(past)->id;
		key.peer = inside->id;
	} else if (inside) {
		key.cause = report->order && !report->low_zone && inside->id != UNKNOWN &&
					    !is_unsuitable(report, inside) ?
				    OBSTACLE_FRAGMENTATION :
				    OBSTACLE_UNKNOWN;
		key.node = id_of(past, inside);
	} else if (outside && !report->in_interrupt) {
		key.cause = past->constraint == OOM_POLICY ? OBSTACLE_POLICY : OBSTACLE_CPUSET;
		key.peer = id_of(past, outside);
		figures.min_free_bytes = free_room(past, outside);
	}
	return (struct tally){ key, figures };
}

/* For any other kill, the room that there was. */
static struct shortage past_shortage(const struct past *past)
{
	const struct logged_node *other = past->outside;
	struct shortage shortage = { NO_ROOM, NO_NODE, NO_NODE };

	if (!past_is_bound(past))
		return shortage;
	if (idset_count(&past->allowed) == 1)
		shortage.node = idset_next(&past->allowed, -1);
	/* Without figures, the kernel's word stands that a binding was the constraint. */
	if (!past->is_whole)
		shortage.room = FREE_ELSEWHERE;
	if (other) {
		shortage.room = free_room(past, other) ? FREE_ELSEWHERE : CACHE_ELSEWHERE;
		shortage.other_node = id_of(past, other);
		shortage.other_bytes = any_room(past, other);
	}
	return shortage;
}

/* A report becomes the interval that a trace would have had, and is then judged like one. */

static const char *asker_of(const struct kernel_report *report)
{
	return report->in_interrupt ? "an interrupt" : report->comm ?: "a task";
}

/* What filled a node is told of the fullest, so nodes that were out of reach must not be there. */
static void add_nodes(const struct past *past, struct interval *interval)
{
	bool is_machine_full = !past_is_failure(past) && !past->outside && past->is_whole;

	logged_for_each(node, past->report) {
		struct node_sample sample = { node->id == UNKNOWN ? MAX_NODES : node->id,
					      .contents = node->contents };

		if (node->id != UNKNOWN || is_machine_full)
			*APPEND(interval->nodes, interval->nr_nodes) = sample;
	}
}

static void add_failure(const struct past *past, struct interval *interval)
{
	struct row *row = rows_get(&interval->tables[TABLE_PROCESSES], OWN_ROW(1));
	struct tally failure = past_failure(past);

	row_rename(row, asker_of(past->report));
	row->pid = past->report->pid;
	scope_add(&row->scope, failure.key, failure.figures);
	scope_add(&interval->totals, failure.key, failure.figures);
}

/* The limit of a slice, or of all pods together, is no setting of the victim's. */
static bool is_own_limit(const char *limited, const char *cgroup)
{
	char *unit AUTO_FREE = unit_of_cgroup(cgroup);

	if (!unit || !limited)
		return false;
	/* A pod's cgroup is its containers' parent, unless it is a part of their names. */
	if (manager_of(unit)->form == FORM_KUBERNETES && !strchr(basename(unit), ':'))
		*strrchr(unit, '/') = '\0';
	return path_is_within(limited, unit);
}

/* The log has the cgroup only of the victim, which need not be the task that was confined. */
static const struct manager *manager_in(const struct past *past)
{
	const struct kernel_report *report = past->report;
	const char *cgroup = report->victim_cgroup;
	bool is_own;

	if (!cgroup)
		return NULL;
	if (past->constraint == OOM_MEMCG)
		is_own = is_own_limit(report->limited_cgroup, cgroup);
	else
		is_own = report->pid == report->victim_pid ||
			 (report->cpuset && *report->cpuset != '/' &&
			  strstr(cgroup, report->cpuset));
	return is_own ? manager_of(cgroup) : NULL;
}

/* Compaction cannot move what the kernel holds, so much of that is why large blocks are scarce. */
static bool is_fragmented_by_kernel(const struct past *past)
{
	return past->inside && past_is_failure(past) &&
	       past_failure(past).key.cause == OBSTACLE_FRAGMENTATION &&
	       contents_is_suspect(&past->inside->contents,
				   contents_culprit(&past->inside->contents));
}

static struct finding judge(const struct past *past, const struct host *host)
{
	const struct kernel_report *report = past->report;
	struct header header = { host ? *host : (struct host){}, .is_from_log = true,
				 .memory_cgroup_v1 = report->has_cgroup_v1,
				 .cpuset_cgroup_v1 = report->has_cgroup_v1 };
	struct oom_kill kill = { .constraint = past->constraint,
				 .other_node = NO_NODE,
				 .pid = report->pid,
				 .comm = (char *)asker_of(report),
				 .victim_pid = report->victim_pid,
				 .victim_comm = report->victim };
	struct interval interval = { NS_PER_S, NS_PER_S, .oom_kills = &kill,
				     .nr_oom_kills = !past_is_failure(past) };
	struct window whole = { &header };
	struct postings postings;
	struct account account;
	struct finding finding;

	header.host.page_bytes = report->memory.page_bytes;
	add_nodes(past, &interval);
	if (past_is_failure(past))
		add_failure(past, &interval);
	postings = post_interval(&whole, &(struct rooms){ &header.host }, &interval);
	if (interval.nr_oom_kills)
		postings.items->shortage = past_shortage(past);
	account = account_of(&whole, &interval, postings.items, postings.count);
	account.parts->manager = manager_in(past);
	/* The account takes over the rest of the interval. */
	interval.oom_kills = NULL;
	interval.nr_oom_kills = 0;
	account.window.sum = interval;
	finding = account_describe(&account);
	if (is_fragmented_by_kernel(past))
		add_what_filled_node(&account.window, past->inside->id, &finding);
	account_free(&account);
	free(postings.items);
	/* A log's times may have neither a year nor a zone, so they make no episodes. */
	free(finding.episodes->text);
	finding.nr_episodes = 0;
	finding.is_timed = false;
	return finding;
}

static void add_victim(const struct kernel_report *report, struct finding *finding)
{
	text_join(&finding->text, " ", "The OOM killer ended %s.",
		  PROCESS_PHRASE(report->victim, report->victim_pid));
	pids_add(&finding->pids, report->victim_pid);
}

static void add_doubt(const struct kernel_report *report, const char *doubt,
		      struct findings *findings)
{
	const char *who = PROCESS_PHRASE(asker_of(report), report->pid);
	char *advice = xstrdup(
		"A trace with --stalls-only can stay on, and records what leads up to the next one.");
	struct finding *finding =
		report->is_kill ?
			findings_add(findings, "oom_kill", SEVERITY_WARNING, NULL, advice) :
			findings_add(findings, "allocation_failed", SEVERITY_WARNING, NULL, advice);

	if (report->victim)
		add_victim(report, finding);
	else if (report->is_kill)
		finding->text = xasprintf("The OOM killer ran for %s.", who);
	else
		finding->text =
			xasprintf("A request for %s failed in %s.",
				  BYTES(report->memory.page_bytes << MAX(report->order, 0)), who);
	text_append(&finding->text, " %s", doubt);
	cure_withheld(finding, "the cause is not known");
}

static bool tells_of_estimated_slab(const struct past *past, const char *text)
{
	return past->report->memory.slab_is_estimated && strstr(text, "reclaimable slab") &&
	       (past_is_failure(past) || past->outside);
}

/* Words for a cgroup's path, or for the bare name that the log has of a cpuset; on the heap. */
static char *cgroup_words(const char *cgroup)
{
	char *path AUTO_FREE = xasprintf("%s%s", *cgroup == '/' ? "" : "/", cgroup);
	char *unit AUTO_FREE = unit_of_cgroup(path);
	char *label AUTO_FREE = unit ? label_from_path(unit) : NULL;

	if (!label)
		return xstrdup(cgroup);
	return xasprintf("%s of %s", strcmp(unit, path) ? "a part" : "that", label);
}

static void add_constraint(const struct past *past, char **text)
{
	const struct kernel_report *report = past->report;
	struct idset cpuset = idset_of_list(report->cpuset_nodes);
	char *limited AUTO_FREE = cgroup_words(report->limited_cgroup ?: "");
	char *name AUTO_FREE = cgroup_words(report->cpuset ?: "");

	if (past->constraint == OOM_MEMCG && report->limited_cgroup)
		text_append(text, " The cgroup was %s%s.", limited,
			    report->limit_bytes > 0 ?
				    PHRASE(", with a limit of %s", BYTES(report->limit_bytes)) :
				    "");
	if (!past_is_bound(past) || !report->is_kill)
		return;
	if (idset_count(&past->allowed) > 1)
		text_append(text, " It could use nodes %s.", IDS(&past->allowed));
	if (past->constraint == OOM_CPUSET && report->cpuset)
		text_append(text, " The name of the cpuset was %s.", name);
	else if (report->cpuset && idset_equal(&cpuset, &past->allowed))
		text_append(text, " Its cpuset, %s, allowed no other node either.", name);
	if (past->is_inferred)
		text_append(text, " This kernel does not log policies, so that one is inferred.");
	if (!past->is_whole && !past->outside)
		text_append(text, " The log lacks what the other nodes had.");
}

static void add_low_zone(const struct kernel_report *report, char **text)
{
	int64_t bytes = report->memory.low_free_bytes[report->low_zone];

	if (!report->low_zone)
		return;
	text_append(text, " The request could use no zone above %s",
		    report->low_zone == LOW_ZONE_DMA ? "DMA" : "DMA32");
	text_append(text, "%s.",
		    bytes == UNKNOWN || report->memory.is_cut ?
			    "" :
			    PHRASE(", which left it %s of free memory", BYTES(bytes)));
}

static void add_sizes(const struct kernel_report *report, char **text)
{
	char *cgroup AUTO_FREE = cgroup_words(report->victim_cgroup ?: "");

	if (report->victim_cgroup &&
	    strcmp(report->victim_cgroup, report->limited_cgroup ?: "/") != 0)
		text_append(text, " The victim's cgroup was %s.", cgroup);
	if (report->victim_bytes > 0)
		text_append(text, " The victim had %s of anonymous and shared memory.",
			    BYTES(report->victim_bytes));
	/* Without the victim's line, the list of processes may be cut short. */
	if (report->victim && report->largest && report->largest_pid != report->victim_pid &&
	    report->largest_pages * report->memory.page_bytes > report->victim_bytes)
		text_append(text, " The largest process was %s, with %s on all nodes together.",
			    PROCESS_PHRASE(report->largest, report->largest_pid),
			    BYTES(report->largest_pages * report->memory.page_bytes));
	if (report->more_victims)
		text_append(text, " memory.oom.group ended %d more.", report->more_victims);
	if (report->is_kill && !report->victim)
		text_append(text, " The log does not show whom the OOM killer ended, if anyone.");
}

struct finding *explain_report(const struct kernel_report *report, const struct host *host,
			       struct findings *findings)
{
	struct past past = past_of(report, host);
	char *doubt AUTO_FREE = past_doubt(&past), *text AUTO_FREE = NULL;
	struct finding *finding;

	if (doubt)
		add_doubt(report, doubt, findings);
	else
		*APPEND(findings->items, findings->count) = judge(&past, host);
	finding = &findings->items[findings->count - 1];
	if (!doubt && past_is_failure(&past) && report->victim)
		add_victim(report, finding);
	if (tells_of_estimated_slab(&past, finding->text))
		text_append(&finding->text, " A node's slab is estimated from the machine's.");
	if (report->memory.is_cut && finding->tells_contents)
		text_append(
			&finding->text,
			" The report is incomplete, so hugetlb pages and the kernel's own memory may be miscounted.");
	if (!doubt)
		add_constraint(&past, &finding->text);
	else if (past_is_bound(&past) && !idset_is_empty(&past.allowed))
		text_append(&finding->text, " A %s kept it on node%s %s.",
			    past.constraint == OOM_POLICY ? "memory policy" : "cpuset",
			    PLURAL(idset_count(&past.allowed)), IDS(&past.allowed));
	add_low_zone(report, &finding->text);
	add_sizes(report, &finding->text);
	if (report->time) {
		text = xasprintf("At %s, by the kernel's log: %s", report->time, finding->text);
		SWAP(text, finding->text);
	}
	return finding;
}

/* Each program that a binding got killed needs a cure of its own. */
static bool are_alike(const struct finding *a, const struct finding *b)
{
	return !strcmp(a->id, b->id) && !strcmp(a->advice, b->advice) &&
	       (strcmp(a->id, "bound_oom") != 0 || !strcmp(a->cause, b->cause));
}

void find_in_log(const struct kernel_log *log, const struct host *host, struct findings *findings)
{
	struct earlier {
		size_t count;
		const char *since;
	} *earlier AUTO_FREE = xcalloc(log->count + 1, sizeof(*earlier));
	size_t first = findings->count;

	for (size_t i = log->count; i--;) {
		struct finding *finding = explain_report(&log->reports[i], host, findings);
		size_t at = 0;

		while (!are_alike(&findings->items[first + at], finding))
			at++;
		if (&findings->items[first + at] == finding)
			continue;
		earlier[at] = (struct earlier){ earlier[at].count + 1, log->reports[i].time };
		finding_free(&findings->items[--findings->count]);
	}
	for (size_t i = 0; first + i < findings->count; i++) {
		struct finding *finding = &findings->items[first + i];

		if (earlier[i].count)
			text_append(&finding->text, " The log has %s %s%s%s.",
				    COUNT_PHRASE(earlier[i].count, "earlier report"),
				    finding->cause ? "like it" : "without a known cause",
				    earlier[i].since ? ", since " : "", earlier[i].since ?: "");
	}
}
