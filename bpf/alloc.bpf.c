// SPDX-License-Identifier: GPL-2.0-only
/* Where each allocation landed, and why there. This is the hot path. */
#include "stalls.h"

/* User space keeps this current. */
volatile __u32 reclaim_mode;

extern const int __preempt_count __ksym __weak;
extern const struct pcpu_hot pcpu_hot __ksym __weak;

static __always_inline bool in_interrupt(void)
{
	int preempt_count;

	if (config.preempt_count_home == PREEMPT_IN_THREAD_INFO) /* arm64 */
		preempt_count =
			READ(task_struct, bpf_get_current_task(), thread_info.preempt_count);
	else if (config.preempt_count_home == PREEMPT_IN_PCPU_HOT) /* x86 from 6.2 to 6.14 */
		preempt_count = AT(pcpu_hot, bpf_this_cpu_ptr(&pcpu_hot))->preempt_count;
	else
		preempt_count = *(int *)bpf_this_cpu_ptr(&__preempt_count);
	return preempt_count & PREEMPT_INTERRUPT_MASK;
}

/* What settle_attempt() learns from the task's state. */
#define AFTER_RECLAIM 1
#define FOR_MIGRATION 2
#define SKIP_KNOWN 4
#define SKIP_SHIFT 3

#define ATTEMPT_FIRST 1
#define ATTEMPT_FAILED 2
#define ATTEMPT_LAST 4

/*
 * Close one attempt of the running task's allocation. Reclaim in a failed attempt
 * is carried to the later attempts of that allocation, and never past a first one.
 */
__noinline __u32 settle_attempt(__u64 row, __u64 attempt, __u64 wanted, __u64 nodemask)
{
	__u64 task = bpf_get_current_task();
	bool goes_on = (attempt & (ATTEMPT_FAILED | ATTEMPT_LAST)) == ATTEMPT_FAILED;
	struct task_state *state = goes_on ? state_add(task, row) : state_find(task);
	__u32 facts;

	if (!state)
		return 0;
	facts = state->migration_depth ? FOR_MIGRATION : 0;
	/* Reclaim and compaction allocate too, inside the allocation that is waiting for them. */
	if (state->open_timers &
	    ((RECLAIM_TIMERS & ~(1 << STALL_MEMCG_RECLAIM)) | 1 << STALL_COMPACTION))
		return facts;
	if (state->passes.count)
		settle_passes(nodemask);
	if (state->reclaimed_in_attempt || (state->reclaimed_earlier && !(attempt & ATTEMPT_FIRST)))
		facts |= AFTER_RECLAIM;
	if (state->skip_known && state->skip_node == wanted)
		facts |= SKIP_KNOWN | state->skip_cause << SKIP_SHIFT;
	state->reclaimed_earlier = goes_on && facts & AFTER_RECLAIM;
	state->reclaimed_in_attempt = state->skip_known = false;
	state->failed = goes_on;
	state->failed_wanted = wanted;
	state->failed_nodemask = nodemask;
	state_release(state);
	return facts;
}

/* Why the allocator's first choice, which it got, was not the CPU's node. */
static __always_inline enum remote_reason reason_for_hit(__u64 task, __u64 what, bool known_hit)
{
	__u64 policy = READ_ADDRESS(task_struct, task, mempolicy);
	__u32 mode = policy ? READ(mempolicy, policy, mode) : MPOL_DEFAULT;
	bool has_policy = mode != MPOL_DEFAULT && mode != MPOL_LOCAL;
	__u32 cpu_node = WHAT_CPU_NODE(what);

	if (!node_at(cpu_node)->has_memory)
		return has_policy ? REASON_POLICY : REASON_MEMORYLESS;
	if (!cpuset_allows(task, cpu_node))
		return REASON_CPUSET;
	/* This policy tries again without its nodes, which makes a spill look like a hit. */
	if (has_policy && (mode == MPOL_PREFERRED_MANY || (!known_hit && mode == MPOL_PREFERRED)))
		return policy_names(policy, mode, WHAT_NODE(what)) ? REASON_POLICY : REASON_SHORT;
	if (has_policy)
		return REASON_POLICY;
	if (!known_hit)
		return node_has_room(cpu_node) ? REASON_UNKNOWN : REASON_SHORT;
	if (WHAT_KIND(what) != KIND_USER || READ(task_struct, task, flags) & PF_KTHREAD)
		return REASON_OTHER;
	if (READ(task_struct, task, atomic_flags) & PFA_SPREAD_PAGE)
		return REASON_CPUSET;
	/* The mapping has a policy, unless the task slept in reclaim and woke on another node. */
	return WHAT_FLAG(what) ? REASON_UNKNOWN : REASON_POLICY;
}

static __always_inline enum skip_cause cause_before_the_call(__u32 wanted, bool dirty_limited)
{
	__u64 waiters = FIELD_ADDRESS(pglist_data, node_at(wanted)->pgdat, kswapd_wait.head);

	if (dirty_limited)
		return SKIP_DIRTY_LIMIT;
	/* 6.18 passes over a node whose kswapd is not waiting. */
	return word_at(waiters) == waiters ? SKIP_KSWAPD_AWAKE : SKIP_UNKNOWN;
}

/* Returns the enum remote_reason of a page that is not on the CPU's node, or not the wanted one. */
__noinline __u32 explain(__u64 row, __u64 what, __u64 facts, __u64 spread_dirty, __u64 bytes)
{
	__u64 task = bpf_get_current_task();
	__u32 wanted = WHAT_PEER(what), cause;
	bool dirty_limited;

	if (row == ROW_INTERRUPTS)
		return wanted == NO_NODE	 ? REASON_UNKNOWN :
		       wanted == WHAT_NODE(what) ? REASON_OTHER :
						   REASON_SHORT;
	if (wanted == NO_NODE || wanted == WHAT_NODE(what))
		return reason_for_hit(task, what, wanted != NO_NODE);
	/* The slow path works the wanted node out without the cpuset's mask. */
	if (!cpuset_allows(task, wanted))
		return REASON_CPUSET;
	dirty_limited =
		spread_dirty && !(facts & (SKIP_KNOWN | AFTER_RECLAIM)) && node_has_room(wanted);
	if (!(facts & AFTER_RECLAIM) && (facts & SKIP_KNOWN || reclaim_mode)) {
		cause = facts & SKIP_KNOWN ? facts >> SKIP_SHIFT :
					     cause_before_the_call(wanted, dirty_limited);
		count(row, WHAT(SERIES_SKIPS, 0, cause, 0, wanted, 0, 0), 1, bytes);
	}
	return dirty_limited ? REASON_OTHER : REASON_SHORT;
}

static __always_inline __u64 allocation_key(__u32 gfp, __u32 facts, __u32 node, __u32 wanted,
					    __u32 cpu_node)
{
	__u32 kind = !(gfp & GFP_MOVABLE)  ? KIND_KERNEL :
		     facts & FOR_MIGRATION ? KIND_MIGRATION :
					     KIND_USER;

	return WHAT(SERIES_ALLOCATIONS, kind, 0, facts & AFTER_RECLAIM, node, wanted, cpu_node);
}

#define REASON_KEY(reason) WHAT(0, 0, reason, 0, 0, 0, 0)

/* @ac is NULL where only the allocator's tracepoint is seen. */
static __always_inline int allocated(__u32 gfp, __u32 order, __u32 attempt,
				     const struct alloc_context *ac, const void *page,
				     bool has_context, bool sees_interrupts)
{
	__u64 task = bpf_get_current_task(), row, what, bytes;
	struct bank *bank = this_bank(BANK_ALLOC);
	__u32 wanted, node, cpu_node, facts = 0;

	if (!bank)
		return 0;
	row = bank_row(bank, task);
	if (!row)
		return 0;
	if (has_context)
		wanted = ac->preferred_zoneref->zone->node % (unsigned int)NODE_IDS;
	else
		wanted = config.nr_nodes == 1 ? config.node_ids[0] : NO_NODE;

	/* An interrupt never blocks, and allocates on the stack of whichever task it stopped. */
	if (sees_interrupts && !(gfp & config.gfp_direct_reclaim) && in_interrupt()) {
		if (config.target != TARGET_MACHINE)
			return 0;
		row = ROW_INTERRUPTS;
	} else if (__builtin_expect(mark_of(task)->states || !page, 0)) {
		facts = settle_attempt(row, page ? attempt : attempt | ATTEMPT_FAILED, wanted,
				       has_context ? (__u64)BPF_CORE_READ(ac, nodemask) : 0);
	}
	if (!page)
		return 0;

	node = node_in_flags(*(const __u64 *)page);
	cpu_node = bpf_get_numa_node_id();
	bytes = 1ULL << (order + config.page_shift);
	what = allocation_key(gfp, facts, node, wanted, cpu_node);
	if (__builtin_expect(node != cpu_node || (has_context && node != wanted), 0) &&
	    WHAT_KIND(what) != KIND_MIGRATION)
		what |= REASON_KEY(
			explain(row, what, facts, has_context && ac->spread_dirty_pages, bytes));
	/* Sixteen interleaved nodes, user and kernel pages alike, take a slot each. */
	bank_count(bank, row + node + (gfp & GFP_MOVABLE) * 2, row, what, bytes);
	return 0;
}

/*
 * Each hook comes in two forms, because a program that names the preemption
 * count cannot be loaded, even as dead code, where the kernel hides that symbol.
 */
#define ALLOCATION_HOOKS(attempt_name, tracepoint_name, sees_interrupts)                        \
	SEC("fexit")                                                                            \
	int BPF_PROG(attempt_name, unsigned int gfp, unsigned int order, int flags,             \
		     const struct alloc_context *ac, const void *page)                          \
	{                                                                                       \
		return allocated(gfp, order, (flags & ALLOC_WMARK_MASK) == ALLOC_WMARK_LOW, ac, \
				 page, true, sees_interrupts);                                  \
	}                                                                                       \
	SEC("tp_btf")                                                                           \
	int BPF_PROG(tracepoint_name, const void *page, unsigned int order, unsigned int gfp)   \
	{                                                                                       \
		return allocated(gfp, order, ATTEMPT_LAST, NULL, page, false, sees_interrupts); \
	}

ALLOCATION_HOOKS(alloc_attempt, alloc_page, true)
ALLOCATION_HOOKS(alloc_attempt_plain, alloc_page_plain, false)

__noinline int count_captured(__u64 page, __u64 order, __u64 gfp)
{
	struct task_state *state = state_find(bpf_get_current_task());
	__u32 node = node_in_flags(word_at(page)), cpu_node = bpf_get_numa_node_id();
	__u64 bytes = 1ULL << (order + config.page_shift), row, what;
	__u32 wanted, facts;

	if (!state)
		return 0;
	row = state->row;
	wanted = state->failed ? state->failed_wanted : NO_NODE;
	facts = settle_attempt(row, ATTEMPT_LAST, wanted, 0);
	what = allocation_key(gfp, facts, node, wanted, cpu_node);
	if ((node != cpu_node || node != wanted) && WHAT_KIND(what) != KIND_MIGRATION)
		what |= REASON_KEY(explain(row, what, facts, false, bytes));
	return count(row, what, 1, bytes);
}

/*
 * The bulk allocator's batches pass no hook. It returns how many of the caller's
 * slots are now filled, some perhaps earlier or singly, which bounds what went unseen.
 */
static __always_inline int bulk_allocated(__u64 filled)
{
	if (filled > 1 && target_row(bpf_get_current_task()))
		lose(LOST_BULK_PAGES, filled);
	return 0;
}

SEC("fexit")
int bulk_with_list(__u64 *ctx)
{
	return bulk_allocated(ctx[6]);
}

/* 6.14 took the list away. */
SEC("fexit")
int bulk_array(__u64 *ctx)
{
	return bulk_allocated(ctx[5]);
}
