// SPDX-License-Identifier: GPL-2.0-only
/* Pages that become page cache or shared memory. Other movable pages are anonymous. */
#include "files.h"
#include "tasks.h"

static __always_inline int page_added(enum bank_id id, enum content content, __u64 page)
{
	struct bank *bank = this_bank(id);
	__u64 row, flags, bytes, node;
	bool movable = true;

	row = bank ? bank_row(bank, bpf_get_current_task()) : ROW_NONE;
	if (!row)
		return 0;
	flags = word_at(page);
	node = node_in_flags(flags);
	bytes = page_bytes(page, flags);
	if (content == CONTENT_CACHE)
		movable = READ(page, page, mapping, gfp_mask) & GFP_MOVABLE;
	bank_count(bank, node, row, WHAT(SERIES_CONTENTS, content, 0, movable, node, 0, 0), bytes);
	if (content == CONTENT_CACHE && config.files)
		bank_count(bank, node + BANK_SLOTS / 2, file_row(page),
			   WHAT(SERIES_FILES, 0, 0, false, node, 0, 0), bytes);
	return 0;
}

SEC("raw_tp")
int BPF_PROG(cache_added, __u64 folio)
{
	return page_added(BANK_CACHE, CONTENT_CACHE, folio);
}

/* Shared memory does not fire the page cache's tracepoint. */
SEC("fentry")
int BPF_PROG(shared_added, const void *folio)
{
	return page_added(BANK_SHARED, CONTENT_SHARED, address_of(folio));
}
