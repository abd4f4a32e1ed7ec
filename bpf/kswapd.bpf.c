// SPDX-License-Identifier: GPL-2.0-only
/*
 * Share kswapd's work among the tasks that drove it.
 *
 * kswapd frees what others have taken from its node, and the task that happens to wake it
 * may have taken very little. So while a node is short, what is taken from it is sampled onto
 * a stack. kswapd's work is charged to the samples, newest first, and to each for as many
 * bytes as it stands for. When kswapd frees more than was taken, recent samples are charged
 * again. The last waker is charged only for what is never sampled: the kernel's own memory,
 * and reclaim against fragmentation.
 */
#include "kswapd.h"

#include "runs.h"
#include "stalls.h"

/* How many of the last samples may be charged again. */
#define RECENT_TAKERS (NR_TAKERS / 2)

volatile bool takers_matter;

static __always_inline struct node_drivers *drivers_of(__u32 node)
{
	return bpf_map_lookup_elem(&drivers, &node);
}

static __always_inline struct driver *taker_at(struct node_drivers *all, __u64 position)
{
	barrier_var(position);
	return &all->takers[position % NR_TAKERS];
}

static __always_inline __u16 *unpaid_at(struct node_drivers *all, __u64 position)
{
	barrier_var(position);
	return &all->unpaid[position % NR_TAKERS];
}

static __always_inline struct driver *waker_of(struct node_drivers *all, __u64 row)
{
	barrier_var(row);
	return &all->wakers[row % NR_WAKERS];
}

/* Copy a nodemask, because its task may be gone by the time that kswapd works for it. */
static __always_inline bool copy_mask(__u64 *copy, __u64 mask)
{
	return mask && !bpf_probe_read_kernel(copy, config.nodemask_bytes, (void *)mask);
}

/* @task is 0 for an interrupt. */
static __always_inline void note_limits(struct driver *driver, __u64 task, __u64 nodemask)
{
	driver->bound_by = copy_mask(driver->policy, nodemask) ? origin_of(nodemask, task) : 0;
	driver->has_cpuset = task && copy_mask(driver->cpuset, task_cpuset(task));
}

/*
 * A page that has just been allocated is on no list, unlike one that moves from one LRU list to
 * another. If a kernel thread adds one with data in it, that has only replaced another, as in
 * compaction.
 */
static __always_inline bool is_new(__u64 page, __u64 flags, __u32 task_flags)
{
	if (task_flags & PF_KTHREAD && flags >> KERNEL_VALUE(pageflags, PG_uptodate) & 1)
		return false;
	/* From 5.14 on the allocator overwrites the poison, with 0 or a flag. */
	return (__u32)READ_ADDRESS(page, page, lru.next) <= LIST_POISON;
}

/* Any task may flush a batch that is not full. The pages are its own if it flushed the last too. */
static __always_inline bool flushed_last_batch(void)
{
	struct bank *bank = this_bank(BANK_STALL);
	__u64 task = bpf_get_current_task(), last;

	if (!bank)
		return false;
	last = bank->flusher;
	bank->flusher = task;
	return last == task;
}

/* A page that is being read from swap belongs to no mapping yet. @page is 0 for a file's. */
__noinline __u64 policy_of_taking(__u64 task, __u64 page)
{
	const struct task_state *state = state_find(task);
	__u64 policy = 0;

	if (state && state->open_timers & 1 << STALL_SWAP_IN)
		policy = state->swap_in_policy;
	else if (page)
		policy = page_policy(page);
	return policy ?: task_policy(task);
}

/* Two CPUs that push at the same instant lose one sample, which changes no share on average. */
__noinline int push_taker(__u64 node, __u64 bytes, __u64 page)
{
	struct node_drivers *all = drivers_of(node);
	struct bank *bank = this_bank(BANK_STALL);
	__u64 task = bpf_get_current_task();
	struct driver *taker;

	if (!all || !bank || !bank_enter(bank))
		return 0;
	taker = taker_at(all, all->nr_taken);
	taker->row = bank_any_row(bank, task);
	taker->is_target = bank->row != ROW_NONE;
	bank_leave(bank);
	taker->bytes = bytes;
	note_limits(taker, task, policy_first_nodes(policy_of_taking(task, page)));
	all->last_taker = READ_ADDRESS(task_struct, task, group_leader);
	*unpaid_at(all, all->top++) = all->nr_taken++ % NR_TAKERS;
	if (all->nr_unpaid < NR_TAKERS)
		all->nr_unpaid++;
	node_at(node)->has_takers = true;
	return 0;
}

__noinline __u64 likely_binding(__u64 node)
{
	struct node_drivers *all = drivers_of(node);
	__u64 task = bpf_get_current_task();
	const struct run *run = config.sees_allocations ? this_run(node) : NULL;
	const struct driver *taker;

	if (run && run->task == task && run->last_page)
		return policy_first_nodes(page_policy(run->last_page) ?: task_policy(task));
	if (all && all->nr_taken &&
	    all->last_taker == READ_ADDRESS(task_struct, task, group_leader)) {
		taker = taker_at(all, all->nr_taken - 1);
		if (taker->bound_by == CONFINED_BY_MAPPING)
			return address_of(taker->policy);
	}
	return policy_first_nodes(task_policy(task));
}

/* Whoever took from a node when it was last short has no part in its next shortage. */
static __always_inline int forget_takers(__u32 node)
{
	struct node_drivers *all = drivers_of(node);

	if (all && all->nr_taken) {
		node_at(node)->has_takers = false;
		all->nr_taken = all->nr_unpaid = 0;
	}
	return 0;
}

/*
 * New pages wait in a batch on their CPU, and the task that fills or flushes it puts them all on
 * the LRU lists. That makes this function a sample of one in 15 or 31 of all user pages, at
 * a fraction of the cost of a hook on the allocator. A large folio ends its batch at once.
 */
SEC("fentry")
int BPF_PROG(pages_taken, const void *batch)
{
	__u64 page, flags, bytes, node;
	struct node_state *state;
	__u32 pages, task_flags;

	if (!takers_matter)
		return 0;
	pages = *(const __u8 *)batch;
	if (!pages)
		return 0;
	task_flags = CURRENT(flags);
	/* Reclaim puts pages back on the lists, but takes none. */
	if (task_flags & PF_MEMALLOC)
		return 0;
	page = batch_page(address_of(batch), pages - 1);
	flags = word_at(page);
	node = node_in_flags(flags);
	state = node_at(node);
	if (!state->is_short)
		return forget_takers(node);
	if (!is_new(page, flags, task_flags) ||
	    (!flushed_last_batch() && pages < batch_capacity() && !flags_compound(flags)))
		return 0;
	bytes = flags_compound(flags) ? compound_bytes(page) : (__u64)pages << config.page_shift;
	if (!flags_swap_backed(flags))
		page = 0;
	if (bytes >= state->sample_bytes)
		return push_taker(node, bytes, page);
	if (bpf_get_prandom_u32() % state->sample_bytes < bytes)
		return push_taker(node, state->sample_bytes, page);
	return 0;
}

/* Whether the driver could use another node now, were it to ask for these flags. */
static __always_inline __u64 survey_for_driver(const struct driver *driver, __u64 node, __u32 gfp)
{
	__u64 survey = survey_within(node, driver->bound_by ? address_of(driver->policy) : 0,
				     driver->has_cpuset ? address_of(driver->cpuset) : 0, gfp);

	return survey_bound_by(survey, driver->bound_by);
}

static __always_inline void charge(struct node_drivers *all, const struct driver *driver,
				   __u64 node, __u64 survey, __u64 bytes)
{
	bool is_for_huge =
		SURVEY_ROOM(survey) == ROOM_FRAGMENTED && node_at(node)->kswapd_is_for_huge;

	culprit_set(&all->culprit, driver->row ?: ROW_MACHINE, driver->is_target,
		    pressure_key(RECLAIMER_KSWAPD, survey, 0, 0, node) |
			    WHAT(0, 0, 0, is_for_huge, 0, 0, 0),
		    survey);
	all->culprit.credit_bytes += bytes;
}

/* The samples of one process often follow each other, and then share one look at the nodes. */
static __always_inline bool extend_credit(struct node_drivers *all, const struct driver *taker)
{
	all->fresh_bytes -= taker->bytes;
	if (all->fresh_bytes < 0 || taker->row != all->culprit.row || taker->bound_by)
		return false;
	all->culprit.credit_bytes += taker->bytes;
	return true;
}

#define NO_TAKER (~0ULL)

/* The place of the sample to charge next, or NO_TAKER if the last waker is to be charged. */
static __always_inline __u64 next_taker(struct node_drivers *all)
{
	__u64 taken = all->nr_taken, unpaid = all->nr_unpaid;

	if (unpaid) {
		all->nr_unpaid = unpaid - 1;
		return *unpaid_at(all, --all->top);
	}
	if (!taken || !(waker_of(all, all->last_waker)->gfp & GFP_MOVABLE))
		return NO_TAKER;
	return taken - 1 - bpf_get_prandom_u32() % (taken < RECENT_TAKERS ? taken : RECENT_TAKERS);
}

/* The allocator gives no flags when it wakes kswapd for a boost. Nor does promotion. */
static __always_inline bool is_woken_by_boost(const struct driver *waker, __u64 node)
{
	return waker->row && !waker->gfp && (!node_at(node)->pgdat || node_boost_bytes(node));
}

/*
 * Why kswapd is working on a node that has room: ROOM_IRRELEVANT for a boosted watermark, and
 * ROOM_FRAGMENTED for a large block. Otherwise it is finishing what a shortage began.
 */
__noinline __u32 why_despite_room(__u64 node, __u64 was_woken_by_boost)
{
	__u64 scan = task_scan_control(bpf_get_current_task());

	if (!node_has_room(node))
		return ROOM_UNKNOWN;
	if (was_woken_by_boost || node_boost_bytes(node))
		return ROOM_IRRELEVANT;
	if (READ(scan_control, scan, order))
		return ROOM_FRAGMENTED;
	return ROOM_UNKNOWN;
}

__noinline int choose_next_driver(__u64 node)
{
	struct node_drivers *all = drivers_of(node);
	__u64 bytes = node_at(node)->sample_bytes, place, survey;
	const struct driver *driver, *waker;
	__u32 gfp = GFP_MOVABLE;
	bool is_for_boost;

	if (!all)
		return 0;
	waker = waker_of(all, all->last_waker);
	place = next_taker(all);
	if (place != NO_TAKER) {
		driver = taker_at(all, place);
		if (extend_credit(all, driver))
			return 0;
		bytes = driver->bytes;
	} else {
		driver = waker;
		gfp = driver->gfp;
	}
	is_for_boost = is_woken_by_boost(waker, node);
	survey = SURVEY(why_despite_room(node, is_for_boost), NO_NODE, 0ULL);
	if (SURVEY_ROOM(survey) == ROOM_UNKNOWN && driver->row)
		survey = survey_for_driver(driver, node, gfp);
	/* A taker that can use another node would have done so, and left kswapd asleep. */
	if (is_for_boost && SURVEY_ROOM(survey) == ROOM_ALLOWED)
		survey = SURVEY(ROOM_IRRELEVANT, NO_NODE, 0ULL);
	if (is_for_boost && SURVEY_ROOM(survey) == ROOM_IRRELEVANT)
		driver = waker;
	charge(all, driver, node, survey, bytes);
	all->fresh_bytes = place == NO_TAKER || driver->bound_by ?
				   0 :
				   ((__s64)CREDIT_PAGES << config.page_shift) - (__s64)bytes;
	return 0;
}

static __always_inline bool woken_by_interrupt(__u64 task, __u32 gfp)
{
	struct bank *bank = this_bank(BANK_STALL);

	/* An interrupt can neither block nor ask for user memory. */
	if (!bank || gfp & gfp_masks.user)
		return false;
	/* Where the kernel does not show it, blame no task for what could be an interrupt's. */
	return config.preempt_count_home == PREEMPT_HIDDEN ? gfp != 0 : in_interrupt(bank, task);
}

__noinline int note_waker(__u64 node, __u64 row, __u64 is_target, __u64 gfp)
{
	struct node_drivers *all = drivers_of(node);
	__u64 task = bpf_get_current_task(), survey, what;
	const struct task_state *state = state_find(task);
	struct driver *waker;

	if (!all)
		return 0;
	waker = waker_of(all, row);
	waker->row = all->last_waker = row;
	waker->is_target = is_target;
	waker->gfp = gfp;
	if (row == ROW_INTERRUPTS)
		note_limits(waker, 0, 0);
	else
		note_limits(waker, task,
			    state && state->failed ? state->failed_nodemask : likely_binding(node));
	all->culprit.credit_bytes = all->fresh_bytes = 0;
	if (!is_target)
		return 0;
	survey = gfp ? survey_for_driver(waker, node, gfp) : SURVEY(ROOM_IRRELEVANT, NO_NODE, 0ULL);
	what = pressure_key(RECLAIMER_KSWAPD, survey, 0, gfp, node);
	count(row, what, 1, 0);
	return note_free_bytes(row, what, 0, SURVEY_FREE_BYTES(survey));
}

SEC("raw_tp")
int BPF_PROG(kswapd_woken, int node_id, int zone, int order, unsigned int gfp)
{
	__u64 task = bpf_get_current_task(), row = ROW_INTERRUPTS;
	__u32 node = node_id % (unsigned int)NODE_IDS;
	bool is_target = config.target == TARGET_MACHINE;

	if (!woken_by_interrupt(task, gfp)) {
		row = named_row(task);
		is_target = target_row(task) != ROW_NONE;
	}
	count(ROW_MACHINE, WHAT(SERIES_KSWAPD, 0, 0, 0, node, 0, 0), 1, 0);
	count(row, WHAT(SERIES_WAKERS, 0, 0, 0, node, 0, 0), 1, 0);
	node_at(node)->kswapd_is_for_huge = is_for_huge_page(order, gfp);
	/* User space looks only once a second, and a node can fill much faster than that. */
	if (!node_has_room(node))
		note_shortage(node);
	return note_waker(node, row, is_target, gfp);
}
