// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tracepoint does not name the node that the allocator wanted. But the kernel has just raised
 * one of this CPU's counts: numa_hit of the zone that gave the page, or else numa_foreign of the
 * zone that was wanted. So the count that differs from its last value names the node.
 *
 * Several may have risen, by tasks that are not traced or were preempted before the tracepoint.
 * Or none, since reading /proc/vmstat sets them to 0. Then the likeliest node decides.
 */
#include "nodes.h"
#include "runs.h"

/* Beyond this many pages in a row that raised no count, the kernel has stopped counting. */
#define MOST_DOUBTS 8

struct last_counts {
	__u16 values[ZONES_PER_NODE][2];
};

/* By node. User space makes it as long as the highest id needs. */
DEFINE_MAP(last_counts, PERCPU_ARRAY, __u32, struct last_counts, 1);

/* A count that is 1 as before may have been set to 0 and raised again. */
enum evidence { UNCHANGED, STILL_ONE, RISEN };

/* What one count says, packed so that the greatest clue is the one to believe. */
#define CLUE(evidence, is_likely, node, zone, value) \
	((__u64)(evidence) << 33 | (__u64)(is_likely) << 32 | (node) << 20 | (zone) << 16 | (value))
#define CLUE_EVIDENCE(clue) ((clue) >> 33)
#define CLUE_NODE(clue) ((clue) >> 20 & 0xfff)
#define CLUE_ZONE(clue) ((clue) >> 16 & 0xf)

static __always_inline __u64 count_pointer(__u64 wanted, __u64 zone, __u64 node)
{
	const struct node_state *state = node_at(wanted);

	barrier_var(zone);
	return wanted == node ? state->numa_counts[zone % ZONES_PER_NODE][1] :
				state->numa_counts[zone % ZONES_PER_NODE][0];
}

/* Whether a page on @node came of a request for this zone of @wanted. */
__noinline __u64 clue_of_zone(__u64 wanted, __u64 zone, __u64 node, __u64 cpu_offset)
{
	struct last_counts *all = bpf_map_lookup_elem(&last_counts, &(__u32){ wanted });
	__u64 address = count_pointer(wanted, zone, node) + cpu_offset;
	const struct run *run = this_run(node);
	__u16 now = word_at(address), before, *last;

	if (!all || !run)
		return 0;
	barrier_var(zone);
	last = all->values[zone % ZONES_PER_NODE];
	last = wanted == node ? last + 1 : last;
	before = address == run->witness ? run->witnessed : *last;
	*last = now;
	return CLUE(now && now != before ? RISEN : now == 1, 0, wanted, zone, now);
}

__noinline __u64 better_clue(__u64 best, __u64 wanted, __u64 node, __u64 likely, __u64 cpu_offset)
{
	for (int zone = 0; zone < ZONES_PER_NODE && node_at(wanted)->zones[zone]; zone++) {
		__u64 clue = clue_of_zone(wanted, zone, node, cpu_offset) |
			     CLUE(0, wanted == likely, 0, 0, 0);

		best = clue > best ? clue : best;
	}
	return best;
}

__noinline __u64 best_clue(__u64 node, __u64 likely, __u64 cpu_offset)
{
	__u64 best = 0;

	for_each_node(wanted) best = better_clue(best, wanted, node, likely, cpu_offset);
	return best;
}

/* What the running task's own policy would have asked for, given that it got @node. */
__noinline __u64 wanted_by_policy(__u64 node)
{
	__u64 policy = task_policy(bpf_get_current_task()), nearest;
	__u32 mode = policy ? READ(mempolicy, policy, mode) : MPOL_DEFAULT;

	if (mode == MPOL_DEFAULT || mode == MPOL_LOCAL) {
		nearest = first_allowed_node(0);
		return node_has_room(nearest) ? node : nearest;
	}
	if (mode == MPOL_PREFERRED && !bpf_core_field_exists(struct mempolicy, nodes))
		return (__u16)READ(mempolicy, policy, v.preferred_node);
	return policy_names(policy, mode, node) ? node :
						  first_allowed_node(policy_nodemask(policy));
}

__noinline __u32 wanted_node(__u64 row, __u64 node)
{
	struct last_counts *first = bpf_map_lookup_elem(&last_counts, &(__u32){ 0 });
	bool is_task = row && row != ROW_INTERRUPTS;
	struct run *run = this_run(node);
	__u64 likely = NO_NODE, cpu_offset, clue;

	if (!config.reads_numa_counts || !first || !run)
		return config.nr_nodes == 1 ? node : NO_NODE;
	if (is_task && witness_rose(run, word_at)) {
		run->doubts = 0;
		return run->wanted;
	}
	if (is_task)
		likely = run->row == row ? run->wanted : wanted_by_policy(node);
	else if (row)
		likely = bpf_get_numa_node_id();
	cpu_offset = this_cpu_offset(&last_counts, 0, first);
	clue = best_clue(node, likely, cpu_offset);
	/* An interrupt may have stopped a task in the middle of its run. */
	if (!is_task)
		return CLUE_EVIDENCE(clue) ? CLUE_NODE(clue) : NO_NODE;
	run->doubts = CLUE_EVIDENCE(clue) ? 0 : run->doubts + 1;
	run->wanted = CLUE_NODE(clue);
	run->witness = count_pointer(CLUE_NODE(clue), CLUE_ZONE(clue), node) + cpu_offset;
	run->witnessed = clue;
	if (run->doubts <= MOST_DOUBTS)
		return run->wanted;
	lose(LOST_WANTED_NODES, 1);
	return NO_NODE;
}
