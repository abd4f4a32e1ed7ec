// SPDX-License-Identifier: GPL-2.0-only
/* Requests for memory that failed and had no fallback. */

#include "judge/rule.h"
#include "model/series.h"

static bool is_hugetlb(struct key key)
{
	return key.kind == FAILED_HUGETLB_FAULT || key.kind == FAILED_HUGETLB_RESERVATION;
}

static bool is_pool_elsewhere(struct key key)
{
	return is_hugetlb(key) && (key.cause == OBSTACLE_POLICY || key.cause == OBSTACLE_CPUSET);
}

/* Many programs ask for hugetlb pages, and use small ones if there are none. */
static bool may_fall_back(struct key key)
{
	return key.kind == FAILED_HUGETLB_RESERVATION && !is_pool_elsewhere(key);
}

static bool is_other_failure(struct key key)
{
	return !is_pool_elsewhere(key);
}

static bool has_no_fallback(struct key key)
{
	return is_other_failure(key) && !may_fall_back(key);
}

static int64_t count_of(const struct scope *scope, bool (*counts)(struct key))
{
	int64_t count = 0;

	scope_for_each(tally, scope, PATTERN(SERIES_FAILURES))
		count = figure_sum(count, counts(tally->key) ? tally->figures.count : 0);
	return count;
}

static const struct tally *commonest(const struct scope *scope, bool (*counts)(struct key))
{
	const struct tally *most = NULL;

	scope_for_each(tally, scope, PATTERN(SERIES_FAILURES))
		if (counts(tally->key) && (!most || tally->figures.count > most->figures.count))
			most = tally;
	return most;
}

static int64_t size_of(const struct subject *subject, const struct tally *failure)
{
	return MAX(subject->window->header->host.page_bytes, 0) << failure->key.flag;
}

/* "mysqld (2214) could not reserve 64 MiB of hugetlb pages", on the heap. */
static char *what_failed(const struct subject *subject, const struct tally *failure)
{
	const char *size = BYTES(size_of(subject, failure));
	int64_t count = MAX(failure->figures.count, 1);

	switch (failure->key.kind) {
	case FAILED_HUGETLB_RESERVATION:
		return xasprintf("%s could not reserve %s in hugetlb pages of %s", subject->who,
				 BYTES(failure->figures.bytes / count), size);
	case FAILED_HUGETLB_FAULT:
		return xasprintf("%s touched a hugetlb page of %s and got none", subject->who,
				 size);
	case FAILED_POOL:
		return xasprintf("%s could not add pages of %s to the hugetlb pool", subject->who,
				 size);
	default:
		return xasprintf(
			"%s for %s of %s memory failed in %s", COUNT_PHRASE(count, "request"), size,
			failure->key.kind == FAILED_USER ? "user" : "kernel", subject->who);
	}
}

static void add_ending(const struct subject *subject, char **text)
{
	const struct tally *own = bad_ending(&subject->row->scope);

	if (own) {
		text_append(text, " Then it %s.", ENDING_PHRASE(own->key));
		return;
	}
	/* When a parent cannot copy a hugetlb page, the kernel takes it from the child. */
	rows_for_each(row, &subject->window->sum.tables[TABLE_PROCESSES]) {
		if (!bad_ending(&row->scope))
			continue;
		text_append(text, " Then %s %s.", PROCESS_PHRASE(row->name, row->pid),
			    ENDING_PHRASE(bad_ending(&row->scope)->key));
		return;
	}
}

static int64_t short_evidence(const struct scope *scope)
{
	return count_of(scope, is_pool_elsewhere);
}

static double short_size(const struct subject *subject)
{
	return HARM_OF_KILL * (double)short_evidence(subject->scope);
}

static void describe_short(const struct subject *subject, struct finding *finding)
{
	const struct tally *most = commonest(subject->scope, is_pool_elsewhere);
	bool by_cpuset = most->key.cause == OBSTACLE_CPUSET;

	finding->text = what_failed(subject, most);
	text_append(
		&finding->text,
		": its %s keeps it on node %d, whose pool had too few, while that of node %d had "
		"%s free.",
		by_cpuset ? "cpuset" : "memory policy", most->key.node, most->key.peer,
		BYTES(most->figures.min_free_bytes ?: UNKNOWN));
	add_ending(subject, &finding->text);
	finding->advice = xasprintf(
		"Each node has a pool of its own, and vm.nr_hugepages is only their sum. Raise "
		"/sys/devices/system/node/node%d/hugepages/hugepages-%lldkB/nr_hugepages, which "
		"takes that memory from everything else there; or %s node %d. Then start it again.",
		most->key.node, (long long)(size_of(subject, most) / KIB),
		by_cpuset ? "give its cpuset" : "bind it to", most->key.peer);
	cure_withheld(finding,
		      "a trace cannot tell how many pages it will need, or who needs the others");
}

const struct flow_rule hugetlb_short_flow = {
	"hugetlb_short", SEVERITY_WARNING, CAUSE_POOL,	   BYTES_PERIOD_NS,
	short_evidence,	 short_size,	   describe_short,
};

static int64_t failure_evidence(const struct scope *scope)
{
	return count_of(scope, bad_ending(scope) ? is_other_failure : has_no_fallback);
}

static double failure_size(const struct subject *subject)
{
	return HARM_OF_KILL * (double)failure_evidence(subject->scope);
}

static void add_binding(const struct subject *subject, const struct tally *most,
			struct finding *finding)
{
	bool by_cpuset = most->key.cause == OBSTACLE_CPUSET;

	text_append(&finding->text, ": node %d was short, and its %s kept it off %s.",
		    most->key.node, by_cpuset ? "cpuset" : "memory policy", ROOM_PHRASE(most));
	advise_on_binding(finding, subject->window->header, most->key.node,
			  by_cpuset ? CONFINED_BY_CPUSET : CONFINED_BY_POLICY, NULL);
}

static void add_obstacle(const struct tally *most, struct finding *finding)
{
	const char *why, *advice;
	int node = most->key.node;
	char words[PHRASE_SIZE];

	if (most->key.cause == OBSTACLE_MOVABLE_ONLY) {
		why = phrase(
			words,
			"its cpuset keeps it on node %d, which has only movable memory, where the kernel can put nothing of its own",
			node);
		advice =
			"Add a node that is listed in /sys/devices/system/node/has_normal_memory to its cpuset.mems. Programs that run there then get memory from that node too.";
	} else if (most->key.cause == OBSTACLE_FRAGMENTATION) {
		why = phrase(words, "%s had memory free, but in no block that large",
			     NODE_PHRASE(node));
		advice =
			most->key.kind == FAILED_POOL ?
				"Make the pool at boot, with hugepages= on the kernel's command line, before memory is fragmented. If the node is too small for the pool, ask for less." :
				"A higher vm.min_free_kbytes or vm.compaction_proactiveness keeps more large blocks free, at the cost of cache and of CPU time. The kernel's log names the caller.";
	} else if (most->key.cause == OBSTACLE_ONE_NODE) {
		why = phrase(words,
			     "the request was for node %d alone, which was short, unlike node %d",
			     node, most->key.peer);
		advice = "Make room on that node first, or ask for another.";
	} else if (most->key.cause == OBSTACLE_WITHHELD) {
		why = "the pool had free pages, but others had reserved them or a limit applied";
		advice =
			"Compare HugePages_Rsvd with HugePages_Free in /proc/meminfo, and check the cgroup's hugetlb limits and the size= of the hugetlbfs mount.";
	} else if (most->key.cause == OBSTACLE_EXHAUSTED && is_hugetlb(most->key)) {
		why = "the pools of all nodes together had too few";
		advice = "Raise vm.nr_hugepages, which takes that memory from everything else.";
	} else if (most->key.cause == OBSTACLE_EXHAUSTED) {
		why = "every node was short";
		advice =
			most->key.kind == FAILED_POOL ?
				"Ask for a smaller pool, or add memory." :
				"A higher vm.min_free_kbytes keeps more in reserve for requests that cannot wait, and leaves less for cache.";
	} else {
		why = phrase(words,
			     "%s had room, but perhaps not in a zone that the request could use",
			     NODE_PHRASE(node));
		advice = "The kernel's log has the request's flags and each zone's free memory.";
	}
	text_append(&finding->text, ": %s.", why);
	finding->advice = xstrdup(advice);
}

static void describe_failure(const struct subject *subject, struct finding *finding)
{
	bool fatal =
		finding->severity != SEVERITY_INFO && count_of(subject->scope, has_no_fallback);
	const struct tally *most =
		commonest(subject->scope, fatal ? has_no_fallback : may_fall_back);
	int64_t others = count_of(subject->scope, is_other_failure) - most->figures.count;

	/* The end may come some seconds after the refusal. */
	if (bad_ending(subject->scope))
		finding->severity = SEVERITY_WARNING;
	finding->text = what_failed(subject, most);
	if (most->key.cause == OBSTACLE_POLICY || most->key.cause == OBSTACLE_CPUSET) {
		add_binding(subject, most, finding);
	} else {
		add_obstacle(most, finding);
		cure_withheld(finding, "the right change depends on what else the machine must do");
	}
	if (others)
		text_append(&finding->text, " %s failed too.",
			    COUNT_PHRASE(others, "other request"));
	if (finding->severity == SEVERITY_INFO)
		text_append(&finding->text, " It may have gone on with small pages.");
	add_ending(subject, &finding->text);
}

static int node_that_was_short(const struct scope *scope)
{
	const struct tally *most = commonest(scope, has_no_fallback);

	if (!most || is_hugetlb(most->key) || most->key.cause == OBSTACLE_MOVABLE_ONLY ||
	    most->key.cause == OBSTACLE_FRAGMENTATION)
		return ANY;
	return most->key.node;
}

const struct flow_rule failed_flow = {
	"allocation_failed", SEVERITY_WARNING, CAUSE_FAILURE,	 BYTES_PERIOD_NS,
	failure_evidence,    failure_size,     describe_failure, node_that_was_short,
};

static int64_t refusals(const struct scope *scope)
{
	return count_of(scope, may_fall_back);
}

static double refusal_size(const struct subject *subject)
{
	return (double)refusals(subject->scope);
}

/* How a process ended is part of the story of a request that it was refused earlier. */
static int64_t refusal_evidence(const struct scope *scope)
{
	return refusals(scope) + !!bad_ending(scope);
}

const struct flow_rule refused_flow = {
	"allocation_failed", SEVERITY_INFO, CAUSE_FAILURE,    BYTES_PERIOD_NS,
	refusal_evidence,    refusal_size,  describe_failure,
};
