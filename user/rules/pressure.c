// SPDX-License-Identifier: GPL-2.0-only
/* Reclaim that zone_reclaim_mode did not cause: bindings, huge pages, limits, a full machine. */
#include "rules/rule.h"

#define PRESSURE(room, ...) PATTERN(SERIES_PRESSURE, .cause = (room), .flag = false, __VA_ARGS__)
#define SWAPPED_WITH_ROOM PATTERN(SERIES_SWAPPED_OUT, .cause = ROOM_ALLOWED)

static bool is_major_cause(int64_t bytes, int64_t of_all)
{
	return bytes >= HARMFUL_BYTES && is_share(bytes, of_all, CAUSE_PERCENT);
}

/* The stalls among the pressure that matches, so without kswapd's wake-ups. */
static struct figures stalls_in(const struct scope *scope, struct key pattern)
{
	struct figures sum = {};

	scope_for_each(tally, scope, pattern)
		if (tally->key.kind != RECLAIMER_KSWAPD)
			figures_add(&sum, tally->figures);
	return sum;
}

/* The last kill under one of the constraints (a bit each) that the subject caused or suffered. */
static const struct oom_kill *kill_of(const struct subject *subject, unsigned int constraints)
{
	for (size_t i = subject->window->sum.nr_oom_kills; i--;) {
		const struct oom_kill *kill = &subject->window->sum.oom_kills[i];

		if (constraints & 1U << kill->constraint &&
		    (!subject->row || subject->row->pid == kill->pid ||
		     subject->row->pid == kill->victim_pid))
			return kill;
	}
	return NULL;
}

#define KILL_PHRASE(kill)                                                       \
	((kill) ? PHRASE(" The OOM killer ended %s (%d).", (kill)->victim_comm, \
			 (kill)->victim_pid) :                                  \
		  "")

static const char *unbind_advice(bool by_cpuset)
{
	return by_cpuset ?
		       "Add nodes to the cgroup's cpuset.mems (AllowedMemoryNodes= in systemd), "
		       "and accept some slower, remote memory; or make the process fit its nodes." :
		       "Use numactl --preferred or --interleave instead of --membind, and accept "
		       "some slower, remote memory; or make the process fit its nodes.";
}

static int64_t swapped_with_room_bytes(const struct scope *scope)
{
	return scope_sum(scope, SWAPPED_WITH_ROOM).bytes;
}

static bool swapped_with_room(const struct subject *subject)
{
	return is_major_cause(swapped_with_room_bytes(subject->scope),
			      SUM(subject->scope, SERIES_SWAPPED_OUT).bytes);
}

/* Swapping is the whole story unless much cache was lost beside it. */
static bool swap_explains_reclaim(const struct subject *subject)
{
	return !is_share(SUM(subject->scope, SERIES_RECLAIMED, .flag = ACTION_DROPPED).bytes,
			 swapped_with_room_bytes(subject->scope), CACHE_BESIDE_SWAP_PERCENT);
}

static int64_t bound_by(const struct scope *scope, enum room room)
{
	return scope_sum(scope, PRESSURE(room)).bytes;
}

static int64_t bound_bytes(const struct scope *scope)
{
	return bound_by(scope, ROOM_BARRED_BY_POLICY) + bound_by(scope, ROOM_BARRED_BY_CPUSET);
}

static bool bound_by_cpuset(const struct scope *scope)
{
	return bound_by(scope, ROOM_BARRED_BY_CPUSET) > bound_by(scope, ROOM_BARRED_BY_POLICY);
}

static void describe_swap(const struct subject *subject, struct finding *finding)
{
	const struct scope *scope = subject->scope;
	const struct tally *most = scope_largest(scope, SWAPPED_WITH_ROOM);
	struct figures back = SUM(scope, SERIES_STALLS, .kind = STALL_SWAP_IN);
	const char *cost = "None of it was read back during the trace.", *cause = "";
	const char *advice = "Something else keeps that node short. Trace the whole machine to see "
			     "what; interleaving the large processes spreads the load.";

	if (subject->window->header->lacks[FEATURE_SWAP_IN])
		cost = "The time to read it back is unknown.";
	if (bound_bytes(scope) >= NOTABLE_BYTES) {
		cause = bound_by_cpuset(scope) ? ", which its cpuset bars" :
						 ", which its memory policy bars";
		advice = unbind_advice(bound_by_cpuset(scope));
	} else if (SUM(scope, SERIES_RECLAIMED, .kind = STALL_NODE_RECLAIM, .flag = ACTION_SWAPPED)
			   .bytes) {
		advice = "Node reclaim did it. To use remote memory instead of swap: "
			 "sysctl vm.zone_reclaim_mode=0";
	}
	finding->text = xasprintf(
		"%s had %s swapped out of node %d despite room on %s%s. %s", subject->who,
		BYTES(swapped_with_room_bytes(scope)), most->key.node, ROOM_PHRASE(most), cause,
		back.count ? PHRASE("Swapping it back in took %s.", STALL_PHRASE(back)) : cost);
	finding->advice = xstrdup(advice);
}

const struct rule swapped_with_room_rule = {
	"swapped_with_room",
	SEVERITY_WARNING,
	swapped_with_room,
	describe_swap,
	swapped_with_room_bytes,
	.replaces = { &bound_reclaim_rule, &reclaim_instead_of_remote_rule },
	swap_explains_reclaim,
};

static const struct oom_kill *bound_kill_of(const struct subject *subject)
{
	const struct oom_kill *kill = kill_of(subject, 1 << OOM_CPUSET | 1 << OOM_POLICY);

	return kill && kill->other_node != NO_NODE ? kill : NULL;
}

static bool kills_with_room(const struct subject *subject)
{
	return bound_kill_of(subject);
}

static void describe_kill(const struct subject *subject, struct finding *finding)
{
	const struct oom_kill *kill = bound_kill_of(subject);
	bool by_cpuset = kill->constraint == OOM_CPUSET;

	finding->text = xasprintf(
		"%s (%d) filled the nodes that its %s allows, and the OOM killer ended %s (%d), "
		"while node %d had %s free.",
		kill->comm, kill->pid, by_cpuset ? "cpuset" : "memory policy", kill->victim_comm,
		kill->victim_pid, kill->other_node, BYTES(kill->other_free_bytes));
	finding->advice = xstrdup(unbind_advice(by_cpuset));
	/* Either of the two may be no target, and so have no row. */
	finding_add_pid(finding, kill->pid);
	finding_add_pid(finding, kill->victim_pid);
}

const struct rule bound_oom_rule = {
	"bound_oom",   SEVERITY_WARNING, kills_with_room,
	describe_kill, bound_bytes,	 .replaces = { &bound_reclaim_rule },
};

static bool is_bound(const struct subject *subject)
{
	return is_major_cause(bound_bytes(subject->scope),
			      SUM(subject->scope, SERIES_PRESSURE).bytes);
}

static void describe_bound(const struct subject *subject, struct finding *finding)
{
	bool by_cpuset = bound_by_cpuset(subject->scope);
	struct key bound = PRESSURE(by_cpuset ? ROOM_BARRED_BY_CPUSET : ROOM_BARRED_BY_POLICY);
	const struct tally *most = scope_largest(subject->scope, bound);
	struct figures stalls = stalls_in(subject->scope, bound);

	finding->text = xasprintf(
		"The %s of %s made node %d reclaim %s instead of using %s. %s",
		by_cpuset ? "cpuset" : "memory policy", subject->who, most->key.node,
		BYTES(scope_sum(subject->scope, bound).bytes), ROOM_PHRASE(most),
		stalls.count ? PHRASE("It waited %s.", STALL_PHRASE(stalls)) :
			       "kswapd did it all, so the cost is in what must be read again.");
	finding->advice = xstrdup(unbind_advice(by_cpuset));
}

const struct rule bound_reclaim_rule = {
	"bound_reclaim", SEVERITY_WARNING, is_bound, describe_bound, bound_bytes,
};

/* Node reclaim with room elsewhere is the mode's doing, whatever the size of the request. */
static struct figures huge_stalls(const struct scope *scope)
{
	struct figures sum = {};

	scope_for_each(tally, scope, PATTERN(SERIES_PRESSURE, .flag = true))
		if (tally->key.kind != STALL_NODE_RECLAIM || tally->key.cause != ROOM_ALLOWED)
			figures_add(&sum, tally->figures);
	return sum;
}

static int64_t huge_stall_count(const struct scope *scope)
{
	return huge_stalls(scope).count;
}

static bool stalls_for_huge_pages(const struct subject *subject)
{
	struct figures stalls = huge_stalls(subject->scope);

	return stalls.ns >= HARMFUL_STALL_NS || stalls.bytes >= HARMFUL_BYTES;
}

static void describe_huge(const struct subject *subject, struct finding *finding)
{
	struct figures stalls = huge_stalls(subject->scope);

	finding->text =
		xasprintf("To get huge pages, %s waited for compaction and reclaim: %s.%s",
			  subject->who, STALL_PHRASE(stalls),
			  stalls.bytes ? PHRASE(" That freed %s.", BYTES(stalls.bytes)) : "");
	finding->advice =
		xstrdup("To take small pages rather than wait, at the cost of more TLB "
			"misses: echo defer > /sys/kernel/mm/transparent_hugepage/defrag");
}

const struct rule thp_reclaim_rule = {
	"thp_reclaim", SEVERITY_WARNING, stalls_for_huge_pages, describe_huge, huge_stall_count,
};

static int64_t memcg_stall_count(const struct scope *scope)
{
	return SUM(scope, SERIES_STALLS, .kind = STALL_MEMCG_RECLAIM).count;
}

static bool hits_limit(const struct subject *subject)
{
	struct figures stalls = SUM(subject->scope, SERIES_STALLS, .kind = STALL_MEMCG_RECLAIM);

	return stalls.ns >= HARMFUL_STALL_NS || stalls.bytes >= HARMFUL_BYTES ||
	       kill_of(subject, 1 << OOM_MEMCG);
}

static void describe_limit(const struct subject *subject, struct finding *finding)
{
	struct figures stalls = SUM(subject->scope, SERIES_STALLS, .kind = STALL_MEMCG_RECLAIM);
	const struct oom_kill *kill = kill_of(subject, 1 << OOM_MEMCG);

	finding->text = xasprintf("%s hit a cgroup's memory limit%s.%s This is not a NUMA problem.",
				  subject->who,
				  stalls.count ? PHRASE(" and reclaimed %s, waiting %s",
							BYTES(stalls.bytes), STALL_PHRASE(stalls)) :
						 "",
				  KILL_PHRASE(kill));
	finding->advice = xstrdup("Raise memory.max or memory.high (MemoryMax= in systemd), which "
				  "leaves less for other cgroups, or shrink the workload.");
}

const struct rule memcg_limit_rule = {
	"memcg_limit", SEVERITY_WARNING, hits_limit, describe_limit, memcg_stall_count,
};

static int64_t freed_without_room(const struct scope *scope)
{
	return scope_sum(scope, PRESSURE(ROOM_NONE)).bytes;
}

static bool is_full(const struct subject *subject)
{
	return is_major_cause(freed_without_room(subject->scope),
			      SUM(subject->scope, SERIES_PRESSURE).bytes) ||
	       stalls_in(subject->scope, PRESSURE(ROOM_NONE)).ns >= HARMFUL_STALL_NS ||
	       kill_of(subject, 1 << OOM_NONE);
}

static void describe_full(const struct subject *subject, struct finding *finding)
{
	struct figures stalls = stalls_in(subject->scope, PRESSURE(ROOM_NONE));
	int64_t swapped = SUM(subject->scope, SERIES_RECLAIMED, .flag = ACTION_SWAPPED).bytes;
	const struct oom_kill *kill = kill_of(subject, 1 << OOM_NONE);
	/* Any machine that has read more than its memory lives like this. */
	bool routine = stalls.ns < HARMFUL_STALL_NS && swapped < HARMFUL_BYTES && !kill;

	finding->text = xasprintf(
		"Every node was short, so %s made the kernel reclaim %s%s%s.%s This is not a NUMA "
		"problem.",
		subject->who, BYTES(freed_without_room(subject->scope)),
		swapped ? PHRASE(" (%s by swapping)", BYTES(swapped)) : "",
		stalls.count ? PHRASE(" and waited %s", STALL_PHRASE(stalls)) : "",
		KILL_PHRASE(kill));
	finding->advice = xstrdup(
		routine ?
			"Old cache making way for new is normal. It matters only if it is read again." :
			"No placement will help: add memory, or shrink the largest processes.");
	if (routine)
		finding->severity = SEVERITY_INFO;
}

const struct rule machine_full_rule = {
	"machine_full", SEVERITY_WARNING, is_full, describe_full, freed_without_room,
};
