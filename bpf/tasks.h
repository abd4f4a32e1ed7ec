/* SPDX-License-Identifier: GPL-2.0-only */
/* Which row a task counts in, and what it is in the middle of. */
#pragma once

#include "counters.h"

extern struct task_state states[NR_STATES];

/* ROW_NONE if the task is no target. */
__u64 target_row(__u64 task);
/* A row for any task, target or not. */
__u64 named_row(__u64 task);
/* target_row(), which is cheap if the task is the last that this CPU's bank was asked about. */
__u64 remembered_row(enum bank_id id, __u64 task);
__u32 visible_pid(__u64 task);
/* The running process was refused memory. If it then exits with an error, that counts. */
int note_refusal(void);

/* These return a place for state_at(), or NO_STATE. A task must not get a second state. */
#define NO_STATE (~0ULL)
__u64 state_place(__u64 task);
__u64 state_create(__u64 task);
int state_drop(__u64 task);

static __always_inline __u64 current_row(void)
{
	return remembered_row(BANK_STALL, bpf_get_current_task());
}

static __always_inline struct mark *mark_of(__u64 task)
{
	return &shared.marks[(task >> MARK_SHIFT) % NR_MARKS];
}

static __always_inline __u64 generation_of(__u64 task)
{
	return (__u64)mark_of(task)->generation + shared.cgroup_moves;
}

/* Whether bank->row is that of the task. */
static __always_inline bool bank_knows(const struct bank *bank, __u64 task)
{
	return bank->task == task && bank->generation == generation_of(task);
}

/* target_row() of the running task, at the cost of two comparisons if it was here last. */
static __always_inline __u64 bank_row(struct bank *bank, __u64 task)
{
	__u64 generation = generation_of(task);

	if (bank->task != task || bank->generation != generation) {
		bank->row = target_row(task);
		bank->bystander_row = ROW_NONE;
		barrier();
		bank->task = task;
		bank->generation = generation;
	}
	return bank->row;
}

/* The same for named_row(). Afterwards bank->row tells whether the task is a target. */
static __always_inline __u64 bank_any_row(struct bank *bank, __u64 task)
{
	if (bank_row(bank, task))
		return bank->row;
	if (!bank->bystander_row)
		bank->bystander_row = named_row(task);
	return bank->bystander_row;
}

static __always_inline bool in_interrupt(struct bank *bank, __u64 task)
{
	return is_interrupted(task, &bank->preempt_count_address);
}

static __always_inline struct task_state *state_at(__u64 place)
{
	barrier_var(place);
	return &states[place % NR_STATES];
}

static __always_inline struct task_state *state_find(__u64 task)
{
	__u64 place = mark_of(task)->states ? state_place(task) : NO_STATE;

	return place == NO_STATE ? NULL : state_at(place);
}

static __always_inline struct task_state *state_add(__u64 task, __u64 row)
{
	__u64 place = mark_of(task)->states ? state_place(task) : NO_STATE;
	struct task_state *state;

	if (place == NO_STATE)
		place = state_create(task);
	if (place == NO_STATE)
		return NULL;
	state = state_at(place);
	state->row = row;
	return state;
}

/* The state of the running task, or NULL if it is no target. */
static __always_inline struct task_state *state_of_target(void)
{
	__u64 row = current_row();

	return row ? state_add(bpf_get_current_task(), row) : NULL;
}

/* Drop the running task's state if nothing in it is pending. */
static __always_inline void state_release(const struct task_state *state)
{
	if (!(state->open_timers | state->failed | state->has_reclaimed | state->skip_known |
	      state->migration_depth | state->scanned_pages))
		state_drop(bpf_get_current_task());
}
