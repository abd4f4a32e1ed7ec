/* SPDX-License-Identifier: GPL-2.0-only */
/* Counting: in a hash that all CPUs share, or first in a bank of this CPU's own. */
#pragma once

#include "kernel.h"

/* A section of its own is a map of its own, which bpf/direct can use too. */
#define SHARED_SECTION SEC(".data.shared")
extern struct shared shared;

DEFINE_MAP(banks, PERCPU_ARRAY, __u32, struct bank, 2 * NR_BANKS);
DEFINE_MAP(lost, PERCPU_ARRAY, __u32, __u64, NR_KERNEL_LOSSES);

/*
 * Change a shared counter. This is one function because the verifier checks each function anew
 * for every program, which is most of the start's cost. It can take only five scalars, so
 * these bits, which no key uses, say what the last two are.
 */
#define UPDATE_TIME (1ULL << 62)
#define UPDATE_FREE_BYTES (1ULL << 63)
#define UPDATE_MASK (UPDATE_TIME | UPDATE_FREE_BYTES)
int update_counter(__u64 row, __u64 what_and_update, __u64 id, __u64 first, __u64 second);

static __always_inline int count_with_id(__u64 row, __u64 what, __u64 id, __u64 times, __u64 bytes)
{
	return update_counter(row, what, id, times, bytes);
}

static __always_inline int count_time(__u64 row, __u64 what, __u64 ns, __u64 max_ns)
{
	return update_counter(row, what | UPDATE_TIME, 0, ns, max_ns);
}

static __always_inline int note_free_bytes(__u64 row, __u64 what, __u64 id, __u64 free_bytes)
{
	return update_counter(row, what | UPDATE_FREE_BYTES, id, free_bytes, 0);
}

static __always_inline int count(__u64 row, __u64 what, __u64 times, __u64 bytes)
{
	return count_with_id(row, what, 0, times, bytes);
}

static __always_inline void count_all(const struct counter_key *key, const struct counter *amount)
{
	count_with_id(key->row, key->what, key->id, amount->count, amount->bytes);
	if (amount->ns | amount->max_ns)
		update_counter(key->row, key->what | UPDATE_TIME, key->id, amount->ns,
			       amount->max_ns);
	if (amount->min_free_bytes)
		note_free_bytes(key->row, key->what, key->id, amount->min_free_bytes);
}

/* Count once, in BANK_OWNER, what many CPUs may do for the same process at the same time. */
int count_page(__u64 row, __u64 what, __u64 id, __u64 bytes, __u64 free_bytes);

static __always_inline void keep_least_free(struct counter *counter, __u64 free_bytes)
{
	/* Subtracting 1 makes 0, which stands for "not known", the largest value. */
	if (free_bytes - 1 < counter->min_free_bytes - 1)
		counter->min_free_bytes = free_bytes;
}

static __always_inline __u64 in_epoch(__u64 row)
{
	return shared.epoch ? row | EPOCH_BIT : row;
}

static __always_inline void lose(enum loss what, __u64 amount)
{
	__u64 *sum = bpf_map_lookup_elem(&lost, &(__u32){ what });

	if (sum)
		__sync_fetch_and_add(sum, amount);
}

static __always_inline struct bank *this_bank(enum bank_id id)
{
	__u32 index = BANK_INDEX(id, shared.epoch);

	return bpf_map_lookup_elem(&banks, &index);
}

/* Returns false if this CPU was interrupted or preempted while it was using the bank. */
static __always_inline bool bank_enter(struct bank *bank)
{
	if (bank->busy)
		return false;
	bank->busy = true;
	barrier();
	return true;
}

static __always_inline void bank_leave(struct bank *bank)
{
	barrier();
	bank->busy = false;
}

/* Out of line, so that the frequent programs keep their values in registers. */
static __noinline __attribute__((unused)) int slot_reuse(struct slot *slot, __u64 row, __u64 what,
							 __u64 id)
{
	if (slot->value.count)
		count_all(&slot->key, &slot->value);
	*slot = (struct slot){ .key = { row, what, id } };
	return 0;
}

/*
 * The counter for a key in a slot of this CPU's bank, so that counting touches no shared
 * memory. If the slot holds another key, that key's figures first move to the shared table.
 */
static __always_inline struct counter *bank_counter(struct bank *bank, __u64 index, __u64 row,
						    __u64 what, __u64 id)
{
	struct slot *slot;
	__u64 differs;

	barrier_var(index);
	slot = &bank->slots[index % BANK_SLOTS];
	/* One branch in place of three, each of which would be a path for the verifier. */
	differs = (slot->key.what ^ what) | (slot->key.row ^ row) | (slot->key.id ^ id);
	barrier_var(differs);
	if (differs)
		slot_reuse(slot, row, what, id);
	return &slot->value;
}

/* Count events that can also happen in an interrupt. */
static __always_inline void bank_count(struct bank *bank, __u64 index, __u64 row, __u64 what,
				       __u64 times, __u64 bytes)
{
	struct counter *counter;

	/* Older kernels let an interrupt run a program that is already running. */
	if (!bank_enter(bank)) {
		lose(LOST_NESTED, times);
		return;
	}
	counter = bank_counter(bank, index, row, what, 0);
	counter->count += times;
	counter->bytes += bytes;
	bank_leave(bank);
}
