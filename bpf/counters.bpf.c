// SPDX-License-Identifier: GPL-2.0-only
/* The counters that all CPUs share. User space empties them each second. */
#include "counters.h"

char LICENSE[] SEC("license") = "GPL";

const volatile struct config config = {};
struct shared shared SHARED_SECTION;

DEFINE_MAP(counters, HASH, struct counter_key, struct counter, 16384);
/*
 * Keys with an id have a table of their own, because there can be millions of files. When it
 * is full, a count loses its id and goes to the first table, so each row's figures stay right.
 */
DEFINE_MAP(details, HASH, struct counter_key, struct counter, 16384);
/* When the first table is full, counts go here under ROW_OTHER, so the totals stay right. */
DEFINE_MAP(overflow, HASH, struct counter_key, struct counter, 8192);

/* Out of line, because the kernel copies the whole program for each lookup that it inlines. */
static __noinline struct counter *find_or_add(void *map, const struct counter_key *key)
{
	static const struct counter zero;
	struct counter *counter = bpf_map_lookup_elem(map, key);

	if (counter)
		return counter;
	bpf_map_update_elem(map, key, &zero, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, key);
}

static __always_inline struct counter *counter_of(__u64 row, __u64 what, __u64 id)
{
	struct counter_key key = { in_epoch(row), what, id };
	struct counter *counter = id ? find_or_add(&details, &key) : NULL;

	if (counter)
		return counter;
	key.id = 0;
	counter = find_or_add(&counters, &key);
	if (counter)
		return counter;
	key.row = (key.row & EPOCH_BIT) | ROW_OTHER;
	counter = find_or_add(&overflow, &key);
	if (!counter)
		lose(LOST_COUNTS, 1);
	return counter;
}

__noinline int update_counter(__u64 row, __u64 what_and_update, __u64 id, __u64 first, __u64 second)
{
	struct counter *counter = counter_of(row, what_and_update & ~UPDATE_MASK, id);

	if (!counter)
		return 0;
	if (what_and_update & UPDATE_FREE_BYTES) {
		keep_least_free(counter, first);
	} else if (what_and_update & UPDATE_TIME) {
		__sync_fetch_and_add(&counter->ns, first);
		/* 5.10 has no compare-and-swap. If two CPUs set a maximum at once, the lower may
		 * win. */
		if (second > counter->max_ns)
			counter->max_ns = second;
	} else {
		__sync_fetch_and_add(&counter->count, first);
		__sync_fetch_and_add(&counter->bytes, second);
	}
	return 0;
}

__noinline int count_page(__u64 row, __u64 what, __u64 id, __u64 bytes, __u64 free_bytes)
{
	struct bank *bank = this_bank(BANK_OWNER);
	struct counter *counter;

	if (!bank || !bank_enter(bank)) {
		count_with_id(row, what, id, 1, bytes);
		return note_free_bytes(row, what, id, free_bytes);
	}
	counter = bank_counter(bank, (row + what + id) * GOLDEN_RATIO >> 56, row, what, id);
	counter->count++;
	counter->bytes += bytes;
	keep_least_free(counter, free_bytes);
	bank_leave(bank);
	return 0;
}
