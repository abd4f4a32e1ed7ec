// SPDX-License-Identifier: GPL-2.0-only
/* What reclaim did with the pages and for whom. */
#include "culprits.h"
#include "files.h"

#define NR_UNMAPPED 1024
#define SHARES_OF_A_FOLIO 16
#define MOST_PAID_PAGES 128

/* Reclaim sees a page's mapping just before it writes the page out. */
static struct unmapped {
	__u64 page;
	__u64 row;
} unmapped[NR_UNMAPPED] OWN_CACHE_LINES;

static __always_inline struct unmapped *unmapped_slot(__u64 page)
{
	return &unmapped[page / 64 % NR_UNMAPPED];
}

/* If kswapd's culprit has less credit than @bytes, use it up and go on. Returns what is left. */
__noinline __u64 use_up_credit(__u32 node, __u64 file, __u64 bytes)
{
	struct node_drivers *all = bpf_map_lookup_elem(&drivers, &(__u32){ node });
	__s64 part = all ? all->culprit.credit_bytes : 0;

	if (!all || part >= (__s64)bytes)
		return bytes;
	if (part > 0) {
		count_with_id(all->culprit.row, all->culprit.what, file, 1, part);
		note_free_bytes(all->culprit.row, all->culprit.what, file, all->culprit.free_bytes);
		all->culprit.credit_bytes = 0;
		bytes -= part;
	}
	choose_next_driver(node);
	return bytes;
}

/* A large folio can make room for many samples. Returns the part of the last one. */
__noinline __u64 share_large_folio(__u32 node, __u64 file, __u64 bytes)
{
	for (int i = 0; i < SHARES_OF_A_FOLIO; i++)
		bytes = use_up_credit(node, file, bytes);
	return bytes;
}

/* Give back to kswapd's culprit what it was charged in advance for pages that did not come. */
static __always_inline void refund(struct last_file *last)
{
	struct node_drivers *all = bpf_map_lookup_elem(&drivers, &(__u32){ last->node });

	if (all)
		all->culprit.credit_bytes += (last->paid_pages - last->more_pages)
					     << config.page_shift;
}

static __noinline int count_eviction(struct bank *bank, __u32 index, const struct page *page)
{
	const struct address_space *mapping = page->mapping;
	__u64 flags = *(const __u64 *)page, node = node_in_flags(flags), file = file_id_of(mapping);
	struct counter *counter;
	struct culprit *culprit;
	__u64 bytes;

	if (bank->file.paid_pages)
		refund(&bank->file);
	bank_settle(bank, config.page_bytes);
	bank->file.paid_pages = 0;
	culprit = find_culprit(bank, index, node);
	if (!culprit)
		return 0;
	bytes = typed_page_bytes(page, flags);
	if ((__s64)bytes > culprit->credit_bytes && WHAT_KIND(culprit->what) == RECLAIMER_KSWAPD)
		bytes = share_large_folio(WHAT_NODE(culprit->what), file, bytes);
	bank->file.slot = culprit->row + file + WHAT_NODE(culprit->what);
	counter = bank_counter(bank, bank->file.slot, culprit->row, culprit->what, file);
	keep_least_free(counter, culprit->free_bytes);
	culprit->credit_bytes -= bytes;
	counter->bytes += bytes;
	if (WHAT_KIND(culprit->what) == RECLAIMER_KSWAPD && culprit->credit_bytes > 0) {
		bank->file.mapping = (__u64)mapping;
		bank->file.node = node;
		bank->file.reclaimer = bpf_get_current_task();
		bank->file.paid_pages = (__u64)culprit->credit_bytes >> config.page_shift;
		if (bank->file.paid_pages > MOST_PAID_PAGES)
			bank->file.paid_pages = MOST_PAID_PAGES;
		culprit->credit_bytes -= bank->file.paid_pages << config.page_shift;
	}
	if (!counter->count++ && config.files)
		name_file(file, address_of(page));
	return 0;
}

/* Every eviction is counted, since the files of a target are often pushed out by others. */
SEC("tp_btf")
int BPF_PROG(cache_deleted, const struct page *page)
{
	__u32 index = BANK_INDEX(BANK_EVICT, shared.epoch);
	struct bank *bank = bpf_map_lookup_elem(&banks, &(__u32){ index });
	__u64 flags = *(const __u64 *)page;

	if (!bank)
		return 0;
	if (bank->file.more_pages >= bank->file.paid_pages ||
	    bank->file.mapping != (__u64)page->mapping || flags_compound(flags) ||
	    bank->file.node != node_in_flags(flags) ||
	    bank->file.reclaimer != bpf_get_current_task())
		return count_eviction(bank, index, page);
	bank->file.more_pages++;
	return 0;
}

SEC("fentry")
int page_unmapped(__u64 *ctx)
{
	struct unmapped *slot;
	__u64 page = ARGUMENT(0), owner;

	if (!flags_swap_backed(word_at(page)) || !(CURRENT(flags) & PF_MEMALLOC))
		return 0;
	slot = unmapped_slot(page);
	/* Of the processes that share a page, the first target gets it. */
	owner = slot->page == page && slot->row ? 0 : mapping_owner(ARGUMENT(1));
	if (owner)
		*slot = (struct unmapped){ page, remembered_row(BANK_OWNER, owner) };
	return 0;
}

/* Count a page for the target that loses it, together with the culprit's row and its key. */
__noinline int count_swapped(__u64 page, __u64 bytes, __u64 culprit_row, __u64 reclaimed,
			     __u64 survey)
{
	__u64 node = WHAT_NODE(reclaimed), cause = WHAT_CAUSE(reclaimed), flag = CAUSE_ROOM(cause);
	__u64 owner, what;
	struct unmapped *slot = unmapped_slot(page);

	/* A page that nobody maps, as in tmpfs, is put down to whoever caused the reclaim. */
	owner = WHAT_FLAG(reclaimed) & RECLAIMED_FOR_BYSTANDER ? ROW_NONE : culprit_row;
	if (slot->page == page)
		owner = slot->row;
	slot->page = 0;
	if (!owner)
		return 0;
	if (WHAT_FLAG(reclaimed) & RECLAIMED_FOR_HUGE)
		flag |= SWAPPED_FOR_HUGE;
	what = WHAT(SERIES_SWAPPED_OUT, WHAT_KIND(reclaimed),
		    KEY_CAUSE(SURVEY_ROOM(survey), CAUSE_CONFINEMENT(cause)), flag, node,
		    SURVEY_NODE(survey), WHAT_PEER(reclaimed));
	return count_page(owner, what, culprit_row, bytes, SURVEY_FREE_BYTES(survey));
}

/* Whether another node had room for a page that is swapped out, whatever bound the culprit. */
static __always_inline __u64 open_survey(struct culprit *culprit)
{
	__u64 kind = WHAT_KIND(culprit->what), survey = culprit->open_survey;

	if (kind == STALL_MEMCG_RECLAIM || kind == RECLAIMER_REQUEST)
		return SURVEY(ROOM_IRRELEVANT, NO_NODE, 0ULL);
	if (!survey)
		culprit->open_survey = survey = survey_within(WHAT_NODE(culprit->what), 0, 0, 0);
	return survey;
}

static __always_inline int page_written(__u64 page)
{
	__u64 flags = word_at(page), bytes;
	struct culprit *culprit = culprit_on(node_in_flags(flags));

	if (!culprit)
		return 0;
	bytes = page_bytes(page, flags);
	/* A page of cache that is written back is freed only later, when it is dropped. */
	if (!flags_swap_backed(flags))
		return count(culprit->row, culprit->what | ACTION_KEY(ACTION_WRITTEN), 1, bytes);
	culprit->credit_bytes -= bytes;
	count_reclaimed(culprit, ACTION_SWAPPED, bytes);
	return count_swapped(page, bytes, culprit->row, culprit->what, open_survey(culprit));
}

/* This tracepoint has the number of pages that vmstat counts as scanned, but not their node. */
static __always_inline int batch_taken(__u64 skipped, __u64 taken, __u32 list)
{
	__u64 task = bpf_get_current_task();
	struct task_state *state;

	if (!taken || list & LRU_ACTIVE)
		return 0;
	state = state_find(task) ?: state_add(task, ROW_NONE);
	if (state)
		state->scanned_pages += skipped + taken;
	return 0;
}

SEC("raw_tp")
int batch_began(__u64 *ctx)
{
	return batch_taken(ctx[4], ctx[5], ctx[6]);
}

/* Before 6.7 a mode comes before the list. */
SEC("raw_tp")
int batch_began_in_mode(__u64 *ctx)
{
	return batch_taken(ctx[4], ctx[5], ctx[7]);
}

static __always_inline int batch_ended(__u32 node)
{
	struct task_state *state = state_find(bpf_get_current_task());
	struct bank *bank = this_bank(BANK_WRITE);
	struct culprit *culprit;
	__u64 scanned, demoted;

	if (!state)
		return 0;
	scanned = (__u64)state->scanned_pages << config.page_shift;
	demoted = (__u64)state->demoted_pages << config.page_shift;
	state->scanned_pages = state->demoted_pages = 0;
	culprit = culprit_on(node);
	if (bank && culprit && scanned)
		bank_count(bank, culprit->row + node, culprit->row,
			   culprit->what | ACTION_KEY(ACTION_SCANNED), 1, scanned);
	if (culprit && demoted) {
		culprit->credit_bytes -= demoted;
		count_reclaimed(culprit, ACTION_DEMOTED, demoted);
	}
	state_release(state);
	return 0;
}

/*
 * One program serves both tracepoints, so that the search for a culprit is verified once.
 * The first argument is a node's number for the one, and a page's address for the other.
 */
SEC("raw_tp")
int BPF_PROG(reclaim_worked, __u64 subject)
{
	return subject < NODE_IDS ? batch_ended(subject) : page_written(subject);
}
