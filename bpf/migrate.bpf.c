// SPDX-License-Identifier: GPL-2.0-only
/* Pages that move between nodes, and the hint faults that make the balancer move them. */
#include "stalls.h"

#define HISTORY_BITS 16

/*
 * Where recently moved pages came from: a hash of the page's place in its file or
 * process, with the node in the low bits. Newer pages push out older ones.
 */
DEFINE_MAP(history, ARRAY, __u32, __u64, 1 << HISTORY_BITS);

static __always_inline bool is_return(__u64 page, __u32 from, __u32 to)
{
	__u64 place = READ_ADDRESS(page, page, mapping) * GOLDEN_RATIO + page_index(page);
	__u64 hash = place * GOLDEN_RATIO, tag = hash & ~(NODE_IDS - 1ULL);
	__u32 index = hash >> (64 - HISTORY_BITS);
	__u64 *last = bpf_map_lookup_elem(&history, &index);
	bool returned;

	if (!last || from == to)
		return false;
	returned = *last == (tag | to);
	*last = tag | from;
	return returned;
}

static __always_inline void count_moved(struct task_state *state, __u64 row)
{
	if (state->moved_page && row)
		count_page(row, state->moved_what, 0, state->moved_bytes, 0);
	state->moved_page = 0;
}

/* Any task gets a state here, target or not, since it may be moving a target's pages. */
static __always_inline int begin_migration(__u64 kernel_reason)
{
	__u64 task = bpf_get_current_task();
	struct task_state *state = state_add(task, current_row());
	__u64 level, reason;

	if (!state)
		return 0;
	level = state->migration_depth++;
	barrier_var(level);
	barrier_var(kernel_reason);
	reason = config.migration_reasons[kernel_reason % KERNEL_REASONS];
	state->migration_reason[level & 1] = reason;
	state->migration_began_ns[level & 1] = bpf_ktime_get_ns();
	/* The balancer moves a page in the thread that touched it, which waits meanwhile. */
	if (reason == MOVED_MISPLACED)
		begin_numa_migration();
	return 0;
}

static __always_inline __u64 innermost(const struct task_state *state)
{
	__u64 level = state->migration_depth - 1;

	barrier_var(level);
	return level & 1;
}

SEC("raw_tp")
int BPF_PROG(migration_ended, unsigned long moved_pages, unsigned long failed_pages)
{
	__u64 task = bpf_get_current_task(), row = current_row(), ns = 0, what;
	struct task_state *state = state_find(task);
	__u32 reason = MOVED_UNKNOWN;

	if (state && state->migration_depth) {
		reason = state->migration_reason[innermost(state)];
		ns = bpf_ktime_get_ns() - state->migration_began_ns[innermost(state)];
		count_moved(state, row);
		if (reason == MOVED_MISPLACED)
			end_numa_migration();
		if (reason == MOVED_DEMOTION && state->scanned_pages)
			state->demoted_pages += moved_pages;
		state->migration_depth--;
		state_release(state);
	}
	if (moved_pages)
		count_page(ROW_MACHINE, WHAT(SERIES_ALL_MIGRATED, reason, 0, 0, 0, 0, 0), 0,
			   moved_pages << config.page_shift, 0);
	if (!row)
		return 0;
	what = WHAT(SERIES_MIGRATION_CALLS, reason, 0, 0, 0, 0, 0);
	count(row, what, 1, moved_pages << config.page_shift);
	count_time(row, what, ns, ns);
	if (failed_pages)
		count(row, WHAT(SERIES_MIGRATION_FAILURES, reason, 0, 0, 0, 0, 0), failed_pages, 0);
	return 0;
}

SEC("raw_tp")
int BPF_PROG(migration_began, int mode, unsigned int reason)
{
	return begin_migration(reason);
}

/* Before 5.13 there is no tracepoint at the start. */
SEC("fentry")
int migration_entered(__u64 *ctx)
{
	return begin_migration(ctx[5]);
}

static __always_inline __u64 move_key(__u64 page, __u64 old, enum migration_reason reason)
{
	__u32 from = node_in_flags(word_at(old)), to = node_in_flags(word_at(page));

	return WHAT(SERIES_MIGRATIONS, reason, 0, is_return(old, from, to) * MOVE_RETURNS, to, from,
		    0);
}

SEC("fentry")
int page_moved(__u64 *ctx)
{
	__u64 task = bpf_get_current_task(), page = ARGUMENT(0), old = ARGUMENT(1);
	__u64 bytes = page_bytes(old, word_at(old)), row;
	struct task_state *state = state_find(task);
	__u32 reason;

	if (!state || !state->migration_depth) {
		row = config.moves_huge_pages_apart && bytes >> config.page_shift > 1 ?
			      target_row(task) :
			      ROW_NONE;
		if (row)
			count(row, move_key(page, old, MOVED_MISPLACED), 1, bytes);
		return 0;
	}
	/* The previous page had no traced owner, so charge the task that moves it. */
	count_moved(state, state->row);
	reason = state->migration_reason[innermost(state)];
	/* Add the pages that the tracepoint at the end of the call will leave out. */
	if (config.counts_huge_page_as_one && state->row && bytes > config.page_bytes)
		count(state->row, WHAT(SERIES_MIGRATION_CALLS, reason, 0, 0, 0, 0, 0), 0,
		      bytes - config.page_bytes);
	state->moved_page = page;
	state->moved_bytes = bytes;
	state->moved_what = move_key(page, old, reason);
	/* The balancer runs in the task that touched the page, so that task is the owner. */
	if (!config.sees_owners || (reason == MOVED_MISPLACED && state->row))
		count_moved(state, state->row);
	return 0;
}

SEC("fentry")
int page_remapped(__u64 *ctx)
{
	struct task_state *state = state_find(bpf_get_current_task());
	__u64 owner, row;

	if (!state || state->moved_page != ARGUMENT(0))
		return 0;
	owner = mapping_owner(ARGUMENT(1));
	row = owner ? remembered_row(BANK_OWNER, owner) : ROW_NONE;
	if (row) {
		state->moved_what |= WHAT(0, 0, 0, MOVE_OF_OWN_PAGE, 0, 0, 0);
		count_moved(state, row);
	}
	return 0;
}

/* The second argument is the page's node after migration, so take locality from the flags. */
SEC("fentry")
int hint_fault(__u64 *ctx)
{
	__u32 pages = ctx[2], flags = ctx[3];
	struct bank *bank = this_bank(BANK_HINT);
	__u64 row = bank ? bank_row(bank, bpf_get_current_task()) : ROW_NONE;
	bool remote = !(flags & TNF_FAULT_LOCAL);

	if (row)
		bank_count(bank, row * 2 + remote, row,
			   WHAT(SERIES_HINT_FAULTS, 0, 0, remote, 0, 0, 0), 1,
			   (__u64)pages << config.page_shift);
	return 0;
}
