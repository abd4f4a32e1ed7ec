/* SPDX-License-Identifier: GPL-2.0-only */
/* Which row a task counts in, and what it is in the middle of. */
#pragma once

#include "counters.h"

#define NR_MARKS 4096

extern struct mark marks[NR_MARKS];
extern __u32 cgroup_moves;

DEFINE_MAP(states, HASH, __u64, struct task_state, 4096);

/* ROW_NONE if the task is no target. */
__u64 target_row(__u64 task);
/* A row for any task, target or not. */
__u64 named_row(__u64 task);
__u32 visible_pid(__u64 task);

static __always_inline struct mark *mark_of(__u64 task)
{
	return &marks[(task >> 11) % NR_MARKS];
}

static __always_inline __u32 generation_of(__u64 task)
{
	return mark_of(task)->generation + (config.follows_cgroups ? cgroup_moves : 0);
}

/* Whether bank->row is that of the task. */
static __always_inline bool bank_knows(const struct bank *bank, __u64 task)
{
	return bank->task == task && bank->generation == generation_of(task);
}

/* target_row() of the running task, at the cost of two comparisons if it was here last. */
static __always_inline __u64 bank_row(struct bank *bank, __u64 task)
{
	__u32 generation = generation_of(task);

	if (bank->task != task || bank->generation != generation) {
		bank->row = target_row(task);
		barrier();
		bank->task = task;
		bank->generation = generation;
	}
	return bank->row;
}

static __always_inline struct task_state *state_find(__u64 task)
{
	return mark_of(task)->states ? bpf_map_lookup_elem(&states, &task) : NULL;
}

static __always_inline struct task_state *state_add(__u64 task, __u64 row)
{
	static const struct task_state empty;
	struct task_state *state = state_find(task);

	if (!state) {
		if (!bpf_map_update_elem(&states, &task, &empty, BPF_NOEXIST))
			__sync_fetch_and_add(&mark_of(task)->states, 1);
		state = bpf_map_lookup_elem(&states, &task);
	}
	if (state)
		state->row = row;
	else
		lose(LOST_TASK_STATES, 1);
	return state;
}

/* The state of the running task, or NULL if it is no target. */
static __always_inline struct task_state *state_of_target(void)
{
	const struct bank *bank = this_bank(BANK_ALLOC);
	__u64 task = bpf_get_current_task(), row = ROW_NONE;

	/*
	 * Most stalls follow an allocation, so that bank usually knows the row. Check again
	 * after reading it, because we may be preempted by a task that uses the same bank.
	 */
	if (bank && bank->task == task)
		row = *(volatile __u64 *)&bank->row;
	barrier();
	if (!bank || !row || !bank_knows(bank, task))
		row = target_row(task);
	return row ? state_add(task, row) : NULL;
}

static __always_inline void state_drop(__u64 task)
{
	if (!bpf_map_delete_elem(&states, &task))
		__sync_fetch_and_add(&mark_of(task)->states, -1);
}

/* Drop the running task's state if nothing in it is pending. */
static __always_inline void state_release(const struct task_state *state)
{
	if (!(state->open_timers | state->failed | state->reclaimed_in_attempt |
	      state->reclaimed_earlier | state->skip_known | state->migration_depth))
		state_drop(bpf_get_current_task());
}
