/* SPDX-License-Identifier: GPL-2.0-only */
/* Counting: in a hash that all CPUs share, or first in a bank of this CPU's own. */
#pragma once

#include "kernel.h"

/* The index of the present epoch's first bank: 0 or NR_BANKS. */
extern volatile __u32 epoch;
extern __u64 lost[NR_KERNEL_LOSSES];

#define DEFINE_MAP(name, kind, key_type, value_type, size) \
	struct {                                           \
		__uint(type, BPF_MAP_TYPE_##kind);         \
		__type(key, key_type);                     \
		__type(value, value_type);                 \
		__uint(max_entries, size);                 \
	} name __weak SEC(".maps")

DEFINE_MAP(banks, PERCPU_ARRAY, __u32, struct bank, 2 * NR_BANKS);

int count_with_id(__u64 row, __u64 what, __u64 id, __u64 times, __u64 bytes);
int count_time(__u64 row, __u64 what, __u64 ns, __u64 max_ns, __u64 free_bytes);

static __always_inline int count(__u64 row, __u64 what, __u64 times, __u64 bytes)
{
	return count_with_id(row, what, 0, times, bytes);
}

static __always_inline __u64 in_epoch(__u64 row)
{
	return epoch ? row | EPOCH_BIT : row;
}

static __always_inline void lose(enum loss what, __u64 amount)
{
	__sync_fetch_and_add(&lost[what], amount);
}

static __always_inline struct bank *this_bank(enum bank_id id)
{
	__u32 index = epoch + id;

	return bpf_map_lookup_elem(&banks, &index);
}

/*
 * Count one event in a slot of this CPU's bank, touching no shared memory. If the slot
 * holds another key, that key's count is first moved to the shared table.
 */
static __always_inline void bank_count(struct bank *bank, __u64 index, __u64 row, __u64 what,
				       __u64 bytes)
{
	struct slot *slot;

	barrier_var(index);
	slot = &bank->slots[index % BANK_SLOTS];

	/* Older kernels let an interrupt run a program that is already running. */
	if (bank->busy) {
		lose(LOST_NESTED, 1);
		return;
	}
	bank->busy = true;
	barrier();
	if (slot->key.what != what || slot->key.row != row) {
		if (slot->count)
			count_with_id(slot->key.row, slot->key.what, slot->key.id, slot->count,
				      slot->bytes);
		*slot = (struct slot){ .key = { row, what, 0 } };
	}
	slot->count++;
	slot->bytes += bytes;
	barrier();
	bank->busy = false;
}
