// SPDX-License-Identifier: GPL-2.0-only
/* Where each allocation landed, and why there. This is the hot path. */
#include "calibration.h"
#include "free_blocks.h"
#include "runs.h"
#include "stalls.h"

/* The value of vm.zone_reclaim_mode. User space keeps it current. */
volatile __u32 reclaim_mode;

/* The bank's slots: sixteen for hits of movable pages, then for misses, the kernel and skips. */
#define MISSES_SLOT 16
#define KERNEL_SLOT 24
#define SKIPS_SLOT 28

/* The bits that settle_request() returns. An enum skip_cause follows from SKIP_SHIFT on. */
#define AFTER_RECLAIM 1
#define FOR_MIGRATION 2
#define SKIP_KNOWN 4
#define SKIP_SHIFT 3

/* The running task's allocation has ended. Return what the task did on the way. */
__noinline __u32 settle_request(__u64 wanted)
{
	struct task_state *state = state_find(bpf_get_current_task());
	__u32 facts;

	if (!state)
		return 0;
	facts = state->migration_depth ? FOR_MIGRATION : 0;
	/* Reclaim and compaction allocate too, inside the allocation that is waiting for them. */
	if (state->open_timers &
	    ((RECLAIM_TIMERS & ~(1 << STALL_MEMCG_RECLAIM)) | 1 << STALL_COMPACTION))
		return facts;
	if (state->has_reclaimed)
		facts |= AFTER_RECLAIM;
	if (state->skip_known && state->skip_node == wanted)
		facts |= SKIP_KNOWN | state->skip_cause << SKIP_SHIFT;
	state->failed = state->has_reclaimed = state->skip_known = false;
	state_release(state);
	return facts;
}

/* The allocator got the node that it wanted. Say why it wanted another than the CPU's. */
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
	/*
	 * Only a policy of the mapping itself is left as a reason. But a task that reclaimed
	 * may have slept and woken on another node, and then we cannot tell.
	 */
	return WHAT_FLAG(what) ? REASON_UNKNOWN : REASON_POLICY;
}

/* Why the allocator passed over the wanted node without even calling node_reclaim(). */
static __always_inline enum skip_cause cause_before_the_call(__u32 wanted, bool dirty_limited)
{
	if (dirty_limited)
		return SKIP_DIRTY_LIMIT;
	return kswapd_is_awake(wanted) ? SKIP_KSWAPD_AWAKE : SKIP_UNKNOWN;
}

/* Returns REASON_SHORT, or else REASON_PASSED_OVER with its cause. */
__noinline __u32 reason_for_miss(__u64 wanted, __u64 bytes)
{
	const struct node_state *node = node_at(wanted);
	__s64 spare_bytes = node_free_bytes(wanted) - node->room_bytes;

	/* Without the zones the free memory is a second old, and proves nothing. */
	if (spare_bytes <= 0 || !node->pgdat)
		return REASON_SHORT;
	if (spare_bytes <= (__s64)node_boost_bytes(wanted))
		return REASON_PASSED_OVER + PASSED_BOOST;
	if (bytes > config.page_bytes && !has_free_block(node->zones[0], bytes))
		return REASON_PASSED_OVER + PASSED_FRAGMENTED;
	/* From 6.18 on, the allocator passes over a node whose kswapd is not waiting. */
	if (kswapd_is_awake(wanted))
		return REASON_PASSED_OVER + PASSED_KSWAPD_AWAKE + node->kswapd_is_for_huge;
	return REASON_PASSED_OVER + PASSED_UNKNOWN;
}

/* Returns the enum remote_reason of a page that is not on the CPU's node, or not the wanted one. */
__noinline __u32 explain(__u64 row, __u64 what, __u64 facts, __u64 gfp, __u64 bytes)
{
	__u64 task = bpf_get_current_task();
	__u32 wanted = WHAT_PEER(what), cause;
	struct bank *bank = this_bank(BANK_ALLOC);
	bool dirty_limited;

	if (row == ROW_INTERRUPTS)
		return wanted == NO_NODE	 ? REASON_UNKNOWN :
		       wanted == WHAT_NODE(what) ? REASON_OTHER :
						   reason_for_miss(wanted, bytes);
	if (wanted == NO_NODE || wanted == WHAT_NODE(what))
		return reason_for_hit(task, what, wanted != NO_NODE);
	/* The slow path works the wanted node out without the cpuset's mask. */
	if (!cpuset_allows(task, wanted))
		return REASON_CPUSET;
	dirty_limited = gfp & gfp_masks.write && !(facts & (SKIP_KNOWN | AFTER_RECLAIM)) &&
			node_has_room(wanted);
	if (bank && !(facts & AFTER_RECLAIM) && (facts & SKIP_KNOWN || reclaim_mode)) {
		cause = facts & SKIP_KNOWN ? facts >> SKIP_SHIFT :
					     cause_before_the_call(wanted, dirty_limited);
		bank_count(bank, SKIPS_SLOT + (row + wanted) % 4, row,
			   WHAT(SERIES_SKIPS, 0, cause, 0, wanted, 0, 0), 1, bytes);
	}
	return dirty_limited ? REASON_PASSED_OVER + PASSED_DIRTY_LIMIT :
			       reason_for_miss(wanted, bytes);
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

__noinline int count_pages(__u64 row, __u64 what, __u64 times, __u64 bytes)
{
	struct bank *bank = this_bank(BANK_ALLOC);
	__u64 index = row + WHAT_NODE(what) + WHAT_FLAG(what);

	if (WHAT_KIND(what) == KIND_KERNEL)
		index = KERNEL_SLOT + index % (SKIPS_SLOT - KERNEL_SLOT);
	else if (WHAT_PEER(what) != WHAT_NODE(what))
		index = MISSES_SLOT + index % (KERNEL_SLOT - MISSES_SLOT);
	else
		index %= MISSES_SLOT;
	if (bank)
		bank_count(bank, index, row, what, times, bytes);
	return 0;
}

/* Count an allocation with all that is known of it, and return its key. */
__noinline __u64 count_allocation(__u64 row, __u64 node, __u32 order, __u32 gfp)
{
	__u32 wanted = wanted_node(row, node), cpu_node = bpf_get_numa_node_id();
	__u32 facts = row == ROW_INTERRUPTS ? 0 : settle_request(wanted);
	__u64 what = allocation_key(gfp, facts, node, wanted, cpu_node);
	__u64 bytes = (__u64)config.page_bytes << order;

	if ((node != cpu_node || (node != wanted && wanted != NO_NODE)) &&
	    WHAT_KIND(what) != KIND_MIGRATION)
		what |= REASON_KEY(explain(row, what, facts, gfp, bytes));
	count_pages(row, what, 1, bytes);
	return what;
}

/* An allocation that continues no run. It begins one if more like it can be taken on trust. */
__noinline int begin_run(__u64 page, __u32 order, __u32 gfp)
{
	__u64 task = bpf_get_current_task(), row, what = 0;
	__u64 node = node_in_flags(word_at(page));
	struct bank *bank = this_bank(BANK_ALLOC);
	bool may_block = gfp & gfp_masks.direct_reclaim, is_plain = !mark_of(task)->states;
	struct run *run = this_run(node);

	if (task == calibration.watched_task)
		return page ? note_sighting(gfp, order, node, wanted_node(ROW_NONE, node)) : 0;
	if (!bank || !run)
		return 0;
	row = bank_row(bank, task);
	/* An interrupt never blocks, and allocates on the stack of whichever task it stopped. */
	if (!may_block && in_interrupt(bank, task)) {
		if (page && config.target == TARGET_MACHINE)
			count_allocation(ROW_INTERRUPTS, node, order, gfp);
		return 0;
	}
	if (!page)
		return settle_request(NO_NODE);
	if (run->more_pages) {
		count_pages(run->row, run->what, run->more_pages,
			    (__u64)run->more_pages << config.page_shift);
		run->more_pages = run->doubts = 0;
	}
	if (row)
		what = count_allocation(row, node, order, gfp);
	if (gfp & GFP_MOVABLE || run->task != task)
		run->last_page = row && gfp & GFP_MOVABLE ? page : 0;
	run->task = task;
	/* A state ends a target's run, but changes nothing for a task that is not counted. */
	run->stamp = bank->generation + (row ? 0 : (__u64)mark_of(task)->states << 32);
	run->row = row;
	run->what = what;
	/* While the mode is on, each miss has a skipped pass to explain. */
	is_plain &= !reclaim_mode || WHAT_PEER(what) == node;
	run->gfp = is_plain && may_block && !order ? gfp : NO_GFP;
	return 0;
}

/* mm_page_alloc(page, order, gfp) fires for every allocation of the machine, with or without a
 * page. */
SEC("tp_btf")
int page_allocated(const __u64 *ctx)
{
	if (!continues_run(ctx, word_at))
		begin_run(ARGUMENT(0), ctx[1], ctx[2]);
	return 0;
}

/*
 * Pages that the bulk allocator takes in a batch pass no tracepoint. It returns how many
 * of the caller's slots are now filled. Some may have been filled earlier, or by single
 * allocations that we did see, so the number is an upper bound on what was missed.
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

/* 6.14 removed the list argument, which moves the return value down by one. */
SEC("fexit")
int bulk_array(__u64 *ctx)
{
	return bulk_allocated(ctx[5]);
}
