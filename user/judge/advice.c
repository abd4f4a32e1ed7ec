// SPDX-License-Identifier: GPL-2.0-only
/* The cure for each cause of reclaim. It is always for the cause, which need not be the victim. */
#include "judge/account.h"
#include "model/interval.h"

/* A node is clogged if this share of it is unwritten. The cure lets this share be dirty. */
#define CLOGGED_PERCENT 20
#define DIRTY_PERCENT 10

/* Interleaving passes over a node that is full of cache, however old. */
#define INTERLEAVE "numactl --interleave=all if each node has memory free"
#define UNBIND "Start it with numactl %s instead of --membind, or with " INTERLEAVE
#define PREFER(node) ((node) == NO_NODE ? "--preferred=NODE" : PHRASE("--preferred=%d", node))
#define NEEDS_RESTART "only a restart can change a process's memory policy"

const struct manager *manager_of_process(const struct window *window, int pid)
{
	const struct row *row = service_with_pid(&window->sum.tables[TABLE_SERVICES], pid);

	return row ? manager_of(row->service->cgroup) : NULL;
}

void advise_on_binding(struct finding *finding, const struct header *header, int node,
		       enum confinement confinement, const struct manager *manager)
{
	const char *gently = PHRASE("Start it with numactl %s, which takes another node's memory "
				    "before it reclaims, or with " INTERLEAVE,
				    PREFER(node));
	const char *nodes_setting = manager ? manager->nodes_setting : NULL;
	char *widen AUTO_FREE = xasprintf("Add nodes to the cgroup's cpuset.mems (%s)",
					  nodes_setting ?: "AllowedMemoryNodes= in systemd");
	const char *change = PHRASE(UNBIND, PREFER(node));

	/* systemd manages cpusets only in cgroup v2. */
	if (confinement == CONFINED_BY_CPUSET)
		change =
			header->cpuset_cgroup_v1 && !nodes_setting ?
				"Add nodes to the cgroup's cpuset.mems (cgroup v1), after those of its parents" :
				widen;
	else if (manager && manager->unbind &&
		 (runs_guests(manager) ||
		  (confinement != CONFINED_BY_MAPPING && confinement != CONFINED_BY_PREFERENCE &&
		   !host_has_slow_nodes(&header->host))))
		change = manager->unbind;
	else if (confinement == CONFINED_BY_MAPPING)
		change =
			"Have the program give mbind() more nodes or only a preference (for a virtual machine, that is the mode of its numatune)";
	else if (confinement == CONFINED_BY_PREFERENCE)
		change = gently;
	/* A page under any policy is never promoted again once it has been demoted. */
	else if (host_has_slow_nodes(&header->host))
		change = "Use numactl --cpunodebind alone, without --membind";
	text_join(&finding->advice, " ",
		  "%s, and accept some slower, remote memory; or make the process fit its nodes.",
		  change);
	cure_withheld(finding,
		      confinement == CONFINED_BY_CPUSET ?
			      "the cpuset may be what keeps it out of a neighbour's memory" :
			      NEEDS_RESTART);
}

void advise_on_limit(struct finding *finding, const struct header *header,
		     const struct manager *manager)
{
	bool is_v1 = header->memory_cgroup_v1;
	const char *setting = manager ? manager->limit_setting : NULL;

	text_join(
		&finding->advice, " ",
		"To give it room, raise %s (%s)%s, which leaves less for other cgroups, or shrink "
		"the workload.",
		is_v1 ? "memory.limit_in_bytes" : "memory.max or memory.high",
		setting	      ?:
			is_v1 ? "MemoryLimit= in systemd" :
				"MemoryMax= or MemoryHigh= in systemd",
		is_v1 ? ", and before it any memory.memsw.limit_in_bytes" : "");
	cure_withheld(finding, "a trace cannot tell how much it should have");
}

void advise_on_huge_pages(struct finding *finding, const struct settings *settings)
{
	if (!strcmp(settings->values[SETTING_THP_DEFRAG], "never"))
		cure_withheld(finding, "transparent_hugepage/defrag is never already");
	else
		cure_by_setting(finding, CURE_NO_DEFRAG);
}

bool is_clogged(const struct host *host, const struct shortage *shortage)
{
	return shortage->unwritten_bytes > 0 &&
	       is_share(shortage->unwritten_bytes, node_size(host, shortage->node),
			CLOGGED_PERCENT);
}

static void advise_on_unseen_binding(struct finding *finding, int node)
{
	text_join(&finding->advice, " ",
		  "The usual cause is a process that a memory policy or a cpuset binds to that "
		  "node, and numatrace where -p PID shows both. " UNBIND
		  ". For a cpuset, add nodes "
		  "to cpuset.mems. Either way, accept some slower, remote memory.",
		  PREFER(node));
	cure_withheld(finding, "the counters do not show who is bound");
}

static void advise_on_waits(const struct account *account, struct finding *finding)
{
	static const char *const words[NR_STALLS] = {
		[STALL_NODE_RECLAIM] =
			"At vm.zone_reclaim_mode=0, kswapd would do that work in the background.",
		[STALL_DIRECT_RECLAIM] =
			"kswapd did not keep up. Raising vm.watermark_scale_factor wakes it earlier, and leaves less memory for cache.",
		[STALL_COMPACTION] =
			"The kernel needed large blocks, and free memory was fragmented. Raising vm.compaction_proactiveness does that work in the background instead.",
	};
	const struct program *victim = heaviest_program(&account->victims, ANY, SEVERITY_WARNING);
	struct part *any = account->parts;
	double waits = 0, comebacks = 0;

	for (; any < account->parts + account->nr_parts; any++) {
		waits += any->sizes[GAUGE_WAITED];
		comebacks += any->sizes[GAUGE_READ_AGAIN];
	}
	if (victim && waits > comebacks && words[longest_wait(victim)]) {
		text_join(&finding->advice, " ", "%s", words[longest_wait(victim)]);
		cure_withheld(finding, "only trying can show the right value");
		return;
	}
	text_join(&finding->advice, " ",
		  "It is getting back memory that it lost earlier, and a recording of that time "
		  "shows why. If nothing takes that memory again, this ends by itself.");
	cure_withheld(finding, "the cause is not known");
}

static void advise_on_shortage(const struct account *account, const struct verdict *verdict,
			       const char *culprit, struct finding *finding)
{
	if (is_id(verdict, "evicted_by_neighbour")) {
		text_join(&finding->advice, " ",
			  "Give %s a memory limit of its own (MemoryHigh= in systemd), so that it "
			  "reuses its own memory and may run slower; or add memory.",
			  culprit ?: "it");
		cure_withheld(finding, "too low a limit would stall it");
	} else if (is_id(verdict, "machine_full") && is_guess(account)) {
		cure_withheld(finding, "the cause is not known");
	} else if (is_id(verdict, "machine_full")) {
		text_join(&finding->advice, " ", "No command will help: add memory, or use less.");
	} else if (is_id(verdict, "memory_stalls")) {
		advise_on_waits(account, finding);
	} else {
		text_join(
			&finding->advice, " ",
			"This can end by itself, as the other nodes' old cache makes way. If a later "
			"trace still shows it, spread the memory that fills %s, and accept that some "
			"is remote: drop the cache, and start its largest owner with numactl "
			"--interleave=all.",
			NODE_PHRASE(verdict->shortage.node));
		cure_withheld(finding, NEEDS_RESTART);
	}
}

static void advise_on_turnover(const struct account *account, const struct verdict *verdict,
			       struct finding *finding)
{
	if (verdict->part->cause == CAUSE_LIMIT)
		finding->advice =
			xstrdup("Nothing to change: the limit is holding it back, at little cost.");
	else if (verdict->part->cause == CAUSE_REQUEST)
		finding->advice = xstrdup(
			"Nothing to change if that is meant. Such requests come through a cgroup's "
			"memory.reclaim, a node's reclaim file, MADV_PAGEOUT or DAMON.");
	else if (account_harm(account).read_again_bytes >= SOME.least_bytes)
		finding->advice = xstrdup(
			"Old cache making way for new is normal, and too little was read again to do harm.");
	else
		finding->advice = xstrdup("Old cache making way for new is normal.");
}

static void advise_on_cause(const struct account *account, const struct verdict *verdict,
			    const char *culprit, struct finding *finding)
{
	const struct header *header = account->window.header;
	enum cause cause = verdict->part->cause;

	if (is_id(verdict, "machine_full") || is_id(verdict, "memory_stalls") ||
	    (cause == CAUSE_BINDING && verdict->shortage.room > CACHE_ELSEWHERE))
		cause = CAUSE_SHORTAGE;
	if (cause == CAUSE_BINDING && !culprit) {
		advise_on_unseen_binding(finding, verdict->shortage.node);
	} else if (cause == CAUSE_BINDING) {
		if (verdict->is_by_neighbour)
			text_join(&finding->advice, " ", "The change is for %s.", culprit);
		advise_on_binding(finding, header, verdict->shortage.node,
				  verdict->part->confinement, verdict->part->manager);
	} else if (cause == CAUSE_MODE) {
		cure_by_setting(finding, is_id(verdict, "swapped_with_room") ? CURE_STOP_SWAPPING :
									       CURE_KEEP_CACHE);
	} else if (cause == CAUSE_HUGE_PAGES) {
		advise_on_huge_pages(finding, &account->window.settings);
	} else if (cause == CAUSE_BOOST) {
		cure_by_setting(finding, CURE_NO_BOOST);
	} else if (cause == CAUSE_LIMIT) {
		text_join(&finding->advice, " ",
			  "Nothing to change if the limit is meant to hold it back.");
		advise_on_limit(finding, header, verdict->part->manager);
	} else if (cause == CAUSE_REQUEST) {
		text_join(&finding->advice, " ",
			  "Make %s ask for less: it takes memory that is in use.", culprit ?: "it");
		cure_withheld(finding, "that is a setting of the program");
	} else if (cause == CAUSE_TIERING) {
		text_join(
			&finding->advice, " ",
			"Let kswapd demote in the background instead: that takes vm.zone_reclaim_mode=0, and a higher vm.watermark_scale_factor wakes it earlier. More new memory may then be remote or slow.");
		cure_withheld(finding, "only trying can show the right value");
	} else {
		advise_on_shortage(account, verdict, culprit, finding);
	}
}

void advise_on_reclaim(const struct account *account, const struct verdict *verdict,
		       const char *culprit, struct finding *finding)
{
	const struct header *header = account->window.header;

	if (account->severity == SEVERITY_INFO) {
		advise_on_turnover(account, verdict, finding);
		return;
	}
	if (header->no_bpf && account_harm(account).kills)
		finding->advice = xstrdup(
			"In dmesg, constraint= gives the cause: CONSTRAINT_NONE is a full machine, and any other value names a policy, a cpuset or a cgroup's limit.");
	if (verdict->part->cause != CAUSE_LIMIT && is_clogged(&header->host, &verdict->shortage)) {
		cure_by_dirty_limit(finding, node_size(&header->host, verdict->shortage.node) /
						     100 * DIRTY_PERCENT);
		return;
	}
	advise_on_cause(account, verdict, culprit, finding);
}
