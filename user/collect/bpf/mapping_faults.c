// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/mapping_faults.h"

int64_t take_mapping_faults(struct batch *batch, struct fault_counts *faults)
{
	int64_t time_ns = now_ns(), unnamed = 0;
	size_t kept = 0;

	for (size_t i = 0; i < batch->nr_counters; i++) {
		struct counter_key key = batch->counters[i].key;
		int64_t count = (int64_t)batch->counters[i].value.count;
		int64_t remote = WHAT_FLAG(key.what) ? count : 0;

		if (WHAT_SERIES(key.what) != SERIES_MAPPING_FAULTS)
			batch->counters[kept++] = batch->counters[i];
		else if (key.row & ROW_NAMED)
			*APPEND(faults->items, faults->count) =
				(struct fault_count){ (int)(key.row & ~ROW_NAMED), (int64_t)key.id,
						      count - remote, remote, time_ns };
		else
			unnamed += count;
	}
	batch->nr_counters = kept;
	return unnamed;
}
