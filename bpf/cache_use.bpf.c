// SPDX-License-Identifier: GPL-2.0-only
/*
 * How much of a node's cache is in use. A page's flags say whether the kernel takes it for part of
 * a working set: after two reads, or five under multi-generational LRU from 6.14 on. But on a node
 * that need not reclaim they never age. So the reads of files are noted here, and user space has
 * pages drawn at random. A sample of the reads also shows which node's cache serves them.
 */
#include "nodes.h"
#include "tasks.h"

#define DRAWS 128
#define FREE_ORDERS 11
#define FREE_TYPES 3
#define LARGEST_FOLIO_PAGES (1 << 18)

#define FILE_SLOT_BITS 13
/* A file is in use for this many rounds of drawing after a read. */
#define RECENT_ROUNDS 12

/* One byte is sampled of each this many that are read. */
#define READ_SAMPLE_BYTES (1 << 20)
#define XARRAY_LEVELS 8
/* The low bits of an entry. A small internal one names the slot where a large folio begins. */
#define XA_KIND_MASK 3
#define XA_INTERNAL 2
#define XA_LEAST_NODE 4096

struct cache_draw cache_draw;
__u32 draw_round; /* user space counts these */
/* The last round in which each file counts as in use. Files that share a slot err towards that. */
static __u32 used_until[1 << FILE_SLOT_BITS];

static __always_inline __u32 *slot_of(__u64 mapping)
{
	return &used_until[mapping * GOLDEN_RATIO >> (64 - FILE_SLOT_BITS)];
}

/* The entry for @index in the node of an xarray. */
__noinline __u64 entry_below(__u64 node, __u64 index)
{
	__u64 slots = FIELD_ADDRESS(xa_node, node, slots);
	__u64 last = bpf_core_field_size(struct xa_node, slots) / 8 - 1;
	__u64 entry = word_at(slots + 8 * (index >> READ(xa_node, node, shift) & last));

	if ((entry & XA_KIND_MASK) == XA_INTERNAL && entry >> 2 <= last)
		return word_at(slots + 8 * (entry >> 2));
	return entry;
}

/* The node of the cached page that has this byte of a file. NO_NODE if it has left again. */
static __always_inline __u32 node_of_byte(__u64 mapping, __u64 position)
{
	__u64 entry = READ_ADDRESS(address_space, mapping, i_pages.xa_head);

	for (int level = 0; level < XARRAY_LEVELS; level++) {
		if ((entry & XA_KIND_MASK) != XA_INTERNAL || entry < XA_LEAST_NODE)
			break;
		entry = entry_below(entry - XA_INTERNAL, position >> config.page_shift);
	}
	return entry && !(entry & XA_KIND_MASK) ? node_in_flags(word_at(entry)) : NO_NODE;
}

/* A read that is larger than the gap between samples stands for itself. */
__noinline int sample_read(__u64 mapping, __u64 end, __u64 bytes)
{
	__u64 row = current_row(), node;

	if (!row)
		return 0;
	node = node_of_byte(mapping, end - 1 - bpf_get_prandom_u32() % bytes);
	return count(row, WHAT(SERIES_CACHE_READS, 0, 0, 0, node, 0, bpf_get_numa_node_id()), 1,
		     bytes > READ_SAMPLE_BYTES ? bytes : READ_SAMPLE_BYTES);
}

/* Returns whether the read, of so many bytes or with an error, is to be sampled. */
static __always_inline bool note_read(__u64 mapping, __s64 bytes)
{
	__u32 *until = slot_of(mapping);

	/* All CPUs share the slot, so it is written only once in a round. */
	if (*until != draw_round + RECENT_ROUNDS)
		*until = draw_round + RECENT_ROUNDS;
	return config.samples_reads && bpf_get_prandom_u32() % READ_SAMPLE_BYTES < bytes;
}

/* Only when a read returns is it known how much it got, and are its pages in the cache. */
SEC("fexit")
int BPF_PROG(file_was_read, const struct kiocb *request, void *to, long earlier, long bytes)
{
	__u64 mapping = address_of(request->ki_filp->f_mapping);

	if (note_read(mapping, bytes))
		sample_read(mapping, request->ki_pos, bytes);
	return 0;
}

/* filemap_splice_read(file, &position, pipe, length, flags) serves splice and sendfile. */
SEC("fexit")
int file_was_spliced(__u64 *ctx)
{
	__u64 mapping = address_of(((const struct file *)ctx[0])->f_mapping), bytes = ctx[5];

	if (note_read(mapping, bytes))
		sample_read(mapping, word_at(word_at((__u64)&ctx[1])), bytes);
	return 0;
}

/* The second word of a later page of a folio is odd, and has its head's address or a mask. */
static __always_inline __u64 head_of(__u64 page)
{
	__u64 word = word_at(page + 8);

	if (!(word & 1))
		return page;
	if (page - (word - 1) < LARGEST_FOLIO_PAGES * bpf_core_type_size(struct page))
		return word - 1;
	return page & word;
}

/* All struct pages lie in one array, so a node's are within its span of any one of them. */
__noinline int draw_page(__u64 known_page, __u64 span)
{
	__u64 dice = (__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();
	__u64 page = known_page + (dice % (2 * span + 1) - span) * bpf_core_type_size(struct page);
	__u64 head = head_of(page), flags = word_at(head);
	__u64 used_again = 1ULL << KERNEL_VALUE(pageflags, PG_workingset) |
			   1ULL << KERNEL_VALUE(pageflags, PG_active);

	if (node_in_flags(flags) != cache_draw.node ||
	    !(flags >> KERNEL_VALUE(pageflags, PG_lru) & 1) || flags_swap_backed(flags))
		return 0;
	cache_draw.cached++;
	if (READ(page, page, _mapcount.counter) >= 0 ||
	    (flags & used_again && *slot_of(READ_ADDRESS(page, head, mapping)) > draw_round))
		cache_draw.used++;
	return 0;
}

/* A free page of this order, or 0. */
__noinline __u64 free_page_in(__u64 zone, __u64 order)
{
	__u64 list =
		FIELD_ADDRESS(zone, zone, free_area) + order * bpf_core_type_size(struct free_area);

	for (int type = 0; type < FREE_TYPES;
	     type++, list += bpf_core_type_size(struct list_head)) {
		__u64 first = word_at(list);

		if (first && first != list)
			return first - bpf_core_field_offset(struct page, lru);
	}
	return 0;
}

SEC("raw_tp")
int draw_cache(void *ctx)
{
	const struct node_state *node = node_at(cache_draw.node);
	__u64 pgdat = node->pgdat, page = 0, span = READ(pglist_data, pgdat, node_spanned_pages);

	for (__u32 order = 0; !page && order < FREE_ORDERS; order++)
		page = free_page_in(node->zones[0], order);
	for (int i = 0; page && i < DRAWS; i++)
		draw_page(page, span);
	return 0;
}
