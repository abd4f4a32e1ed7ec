// SPDX-License-Identifier: GPL-2.0-only
/* Where each allocation landed, and why there. This is the hot path. */
#include "calibration.h"
#include "free_blocks.h"
#include "stalls.h"

/* The value of vm.zone_reclaim_mode. User space keeps it current. */
volatile __u32 reclaim_mode;

/* The bits that settle_attempt() returns. An enum skip_cause follows from SKIP_SHIFT on. */
#define AFTER_RECLAIM 1
#define FOR_MIGRATION 2
#define SKIP_KNOWN 4
#define SKIP_SHIFT 3

/* An attempt is one walk over the zones. An allocation that has to reclaim makes several. */
#define ATTEMPT_FIRST 1
#define ATTEMPT_FAILED 2
#define ATTEMPT_LAST 4

/*
 * Note that an attempt of the running task's allocation has ended, and return what the
 * task did on the way. If it reclaimed and the attempt still failed, the later attempts
 * count as "after reclaim" too. A first attempt belongs to a new allocation, so it
 * inherits nothing from one that was given up.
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
__noinline __u32 explain(__u64 row, __u64 what, __u64 facts, __u64 spread_dirty, __u64 bytes)
{
	__u64 task = bpf_get_current_task();
	__u32 wanted = WHAT_PEER(what), cause;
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
	dirty_limited =
		spread_dirty && !(facts & (SKIP_KNOWN | AFTER_RECLAIM)) && node_has_room(wanted);
	if (!(facts & AFTER_RECLAIM) && (facts & SKIP_KNOWN || reclaim_mode)) {
		cause = facts & SKIP_KNOWN ? facts >> SKIP_SHIFT :
					     cause_before_the_call(wanted, dirty_limited);
		count(row, WHAT(SERIES_SKIPS, 0, cause, 0, wanted, 0, 0), 1, bytes);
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

/*
 * The arguments of either hook, read only when needed:
 * get_page_from_freelist(gfp, order, flags, ac) = page, or mm_page_alloc(page, order, gfp).
 */
#define ARGUMENT(n) (((volatile __u64 *)ctx)[n])
#define GFP ((__u32)(is_attempt ? ARGUMENT(0) : ARGUMENT(2)))
#define ORDER ((__u32)ARGUMENT(1))
#define PAGE ((const __u64 *)(is_attempt ? ARGUMENT(4) : ARGUMENT(0)))
#define CONTEXT ((const struct alloc_context *)ARGUMENT(3))

static __always_inline __u64 wanted_node(const __u64 *ctx, bool is_attempt)
{
	if (is_attempt)
		return (__u32)CONTEXT->preferred_zoneref->zone->node;
	return config.nr_nodes == 1 ? config.node_ids[0] : NO_NODE;
}

/* Only an allocation's first attempt is held to the low watermark. */
static __always_inline bool is_first_attempt(const __u64 *ctx)
{
	return (ARGUMENT(2) & ALLOC_WMARK_MASK) == KERNEL_VALUE(zone_watermarks, WMARK_LOW);
}

/* Movable pages have half of the slots: sixteen interleaved nodes take one each. */
static __always_inline __u64 slot_index(__u64 row, __u64 node, bool movable)
{
	return (row + node) % (BANK_SLOTS / 2) + (movable ? 0 : BANK_SLOTS / 2);
}

static __always_inline int count_fully(const __u64 *ctx, bool is_attempt)
{
	__u64 task = bpf_get_current_task(), row, what, bytes;
	struct bank *bank = this_bank(BANK_ALLOC);
	__u32 gfp = GFP, wanted, node, cpu_node, attempt, facts = 0;
	const __u64 *page = PAGE;

	wanted = wanted_node(ctx, is_attempt) & NO_NODE;
	/* This comes before the bank learns of the task, so the quick path never takes it. */
	if (task == calibration.watched_task)
		return note_sighting(gfp, ORDER, page ? node_in_flags(*page) : NO_NODE, wanted,
				     is_attempt && is_first_attempt(ctx));
	row = bank ? bank_row(bank, task) : ROW_NONE;
	if (!row)
		return 0;
	/* An interrupt never blocks, and allocates on the stack of whichever task it stopped. */
	if (!(gfp & gfp_masks.direct_reclaim) && in_interrupt(bank, task)) {
		if (config.target != TARGET_MACHINE)
			return 0;
		row = ROW_INTERRUPTS;
	} else if (mark_of(task)->states || !page) {
		attempt = page ? 0 : ATTEMPT_FAILED;
		if (!is_attempt)
			attempt |= ATTEMPT_LAST;
		else if (is_first_attempt(ctx))
			attempt |= ATTEMPT_FIRST;
		facts = settle_attempt(row, attempt, wanted,
				       is_attempt ? address_of(CONTEXT->nodemask) : 0);
	}
	if (!page)
		return 0;
	node = node_in_flags(*page);
	cpu_node = bpf_get_numa_node_id();
	bytes = 1ULL << (ORDER + config.page_shift);
	what = allocation_key(gfp, facts, node, wanted, cpu_node);
	if ((node != cpu_node || (is_attempt && node != wanted)) &&
	    WHAT_KIND(what) != KIND_MIGRATION)
		what |= REASON_KEY(explain(row, what, facts,
					   is_attempt && CONTEXT->spread_dirty_pages, bytes));
	bank_count(bank, slot_index(row, node, gfp & GFP_MOVABLE), row, what, bytes);
	return 0;
}

/* Finding why a page is remote is costly, so a run of like pages is explained once in this many. */
#define EXPLAIN_EVERY 64

/*
 * Count one more user page like those that the bank's task has been getting, which is the
 * common case. Returns false for anything else.
 * An interrupt never asks for a page that may block, so none can change these slots.
 */
static __always_inline bool count_quickly(const __u64 *ctx, bool is_attempt, struct bank *bank)
{
	__u64 task = bank->task, row = bank->row, node, wanted, cpu_node, index;
	const __u64 *page = PAGE;
	struct slot *slot;

	if (!page || mark_of(task)->states || ~GFP & gfp_masks.user)
		return false;
	cpu_node = bpf_get_numa_node_id();
	node = node_in_flags(*page);
	wanted = wanted_node(ctx, is_attempt);
	if (is_attempt ? node != wanted && (reclaim_mode || CONTEXT->spread_dirty_pages || ORDER) :
			 node != cpu_node)
		return false;
	index = slot_index(row, node, true);
	slot = &bank->slots[index];
	if (slot->key.row != row || slot->value.count % EXPLAIN_EVERY == 0 ||
	    (slot->key.what & ~REASON_KEY(0x3f)) !=
		    WHAT(SERIES_ALLOCATIONS, KIND_USER, 0, false, node, wanted, cpu_node))
		return false;
	slot->value.count++;
	slot->value.bytes += (__u64)config.page_bytes << ARGUMENT(1);
	return true;
}

/* These are out of line, so that a task that is not traced saves few registers. */
static __noinline int count_attempt(const __u64 *ctx, struct bank *known)
{
	return known && count_quickly(ctx, true, known) ? 0 : count_fully(ctx, true);
}

static __noinline int count_page(const __u64 *ctx, struct bank *known)
{
	return known && count_quickly(ctx, false, known) ? 0 : count_fully(ctx, false);
}

/* This CPU's bank if it has the row of the running task, or else NULL. */
static __always_inline struct bank *bank_that_knows(void)
{
	__u64 task = bpf_get_current_task();
	struct bank *bank = this_bank(BANK_ALLOC);

	return bank && bank_knows(bank, task) ? bank : NULL;
}

SEC("fexit")
int alloc_attempt(const __u64 *ctx)
{
	struct bank *known = bank_that_knows();

	if (!known || known->row)
		count_attempt(ctx, known);
	return 0;
}

SEC("tp_btf")
int alloc_page(const __u64 *ctx)
{
	struct bank *known = bank_that_knows();

	if (!known || known->row)
		count_page(ctx, known);
	return 0;
}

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
 * Pages that the bulk allocator takes in a batch pass neither hook. It returns how many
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
