// SPDX-License-Identifier: GPL-2.0-only
/* The counters that all CPUs share. User space empties them each second. */
#include "counters.h"

char LICENSE[] SEC("license") = "GPL";

const volatile struct config config = {};
volatile __u32 epoch;
__u64 lost[NR_KERNEL_LOSSES];

DEFINE_MAP(counters, HASH, struct counter_key, struct counter, 16384);
/* When the first table is full, counts go here under ROW_OTHER, so the totals stay right. */
DEFINE_MAP(overflow, HASH, struct counter_key, struct counter, 8192);

static __always_inline struct counter *find_or_add(void *map, const struct counter_key *key)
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
	struct counter *counter = find_or_add(&counters, &key);

	if (counter)
		return counter;
	key.row = (key.row & EPOCH_BIT) | ROW_OTHER;
	key.id = 0;
	counter = find_or_add(&overflow, &key);
	if (!counter)
		lose(LOST_COUNTS, 1);
	return counter;
}

__noinline int count_with_id(__u64 row, __u64 what, __u64 id, __u64 times, __u64 bytes)
{
	struct counter *counter = counter_of(row, what, id);

	if (counter) {
		__sync_fetch_and_add(&counter->count, times);
		__sync_fetch_and_add(&counter->bytes, bytes);
	}
	return 0;
}

__noinline int count_time(__u64 row, __u64 what, __u64 ns, __u64 max_ns, __u64 free_bytes)
{
	struct counter *counter = counter_of(row, what, 0);

	if (!counter)
		return 0;
	__sync_fetch_and_add(&counter->ns, ns);
	/* 5.10 has no compare-and-swap. If two CPUs set a maximum at once, the lower may win. */
	if (max_ns > counter->max_ns)
		counter->max_ns = max_ns;
	if (free_bytes && (!counter->min_free_bytes || free_bytes < counter->min_free_bytes))
		counter->min_free_bytes = free_bytes;
	return 0;
}
