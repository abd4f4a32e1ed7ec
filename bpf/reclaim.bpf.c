// SPDX-License-Identifier: GPL-2.0-only
/* What reclaim did with the pages and for whom, and the OOM killer as its last resort. */
#include "files.h"
#include "kswapd.h"
#include "stalls.h"

#define NR_UNMAPPED 1024
/* A task's own reclaim is explained anew after it has freed this many pages. */
#define CREDIT_PAGES 256
#define SHARES_OF_A_FOLIO 16
#define RECENT_PASS_NS 100000000ULL
#define ACTION_KEY(action) WHAT(0, 0, 0, action, 0, 0, 0)

/* Reclaim sees a page's mapping just before it writes the page out. */
static struct unmapped {
	__u64 page;
	__u64 row;
} unmapped[NR_UNMAPPED];

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} oom_events SEC(".maps");

static __always_inline struct unmapped *unmapped_slot(__u64 page)
{
	return &unmapped[page / 64 % NR_UNMAPPED];
}

/* Reclaim that no shortage of a node caused: a cgroup is at its limit, or someone asked for it. */
static __always_inline bool ignores_nodes(__u64 scan)
{
	return !scan || READ(scan_control, scan, target_mem_cgroup) || scan_is_proactive(scan);
}

/* Node reclaim is not given the request's nodemask, but the task's last pass may have seen it. */
static __always_inline __u64 survey_for_pass(const struct task_state *state, __u64 task, __u32 node)
{
	if (state->survey_task == task && state->survey_node == node &&
	    state->began_ns[STALL_NODE_RECLAIM] - state->survey_ns < RECENT_PASS_NS)
		return state->survey;
	return survey_for_request(node, task_binding(task), state->pass_gfp);
}

/* The key of SERIES_PRESSURE for the running task's reclaim, and the survey behind that key. */
static __always_inline __u64 explain_reclaim(__u64 task, __u32 node, __u64 *survey)
{
	const struct task_state *state = state_find(task);
	__u64 scan = task_scan_control(task);
	__u32 gfp = READ(scan_control, scan, gfp_mask), order = READ(scan_control, scan, order);

	if (ignores_nodes(scan)) {
		*survey = SURVEY(ROOM_IRRELEVANT, NO_NODE, 0ULL);
		return pressure_key(STALL_MEMCG_RECLAIM, *survey, 0, 0, node);
	}
	if (state && state->open_timers & 1 << STALL_NODE_RECLAIM) {
		*survey = survey_for_pass(state, task, node);
		return pressure_key(STALL_NODE_RECLAIM, *survey, order, gfp, node);
	}
	*survey = survey_for_request(node, READ_ADDRESS(scan_control, scan, nodemask), gfp);
	return pressure_key(STALL_DIRECT_RECLAIM, *survey, order, gfp, node);
}

/* Reclaim that was asked for starts no timer, and is not charged to the target that asked. */
__noinline int is_stalled_target(__u64 task)
{
	const struct task_state *state = state_find(task);

	return state && state->row && state->open_timers & RECLAIM_TIMERS;
}

/* Make the running task the culprit in the bank with this index. */
__noinline int blame_running_task(__u32 index, __u32 node)
{
	__u64 task = bpf_get_current_task(), survey, pressure, row;
	struct bank *bank = bpf_map_lookup_elem(&banks, &index);

	if (!bank)
		return 0;
	row = bank_any_row(bank, task);
	pressure = explain_reclaim(task, node, &survey);
	culprit_set(&bank->culprit, row, is_stalled_target(task), pressure, survey);
	bank->culprit.credit_bytes = (__u64)CREDIT_PAGES << config.page_shift;
	bank->culprit.reclaim_state = current_reclaim_state();
	return 0;
}

/* For whom kswapd is reclaiming a page of this node. NULL only for a node that we do not know. */
static __always_inline struct culprit *kswapds_culprit(__u32 node)
{
	struct node_drivers *all = bpf_map_lookup_elem(&drivers, &(__u32){ node });

	if (!all)
		return NULL;
	if (all->culprit.credit_bytes <= 0)
		choose_next_driver(node);
	return &all->culprit;
}

/* For whom the running task is reclaiming a page of this node, or NULL. @index is the bank's. */
static __always_inline struct culprit *find_culprit(struct bank *bank, __u32 index, __u32 node)
{
	struct culprit *culprit = &bank->culprit;
	__u64 reclaim_state;

	if (CURRENT(flags) & PF_KSWAPD)
		return kswapds_culprit(node);
	/* Truncation, unlinking and MADV_PAGEOUT pass the same tracepoints, outside any reclaim. */
	reclaim_state = current_reclaim_state();
	if (!reclaim_state)
		return NULL;
	if (culprit->credit_bytes <= 0 || !bank_knows(bank, bpf_get_current_task()) ||
	    culprit->reclaim_state != reclaim_state || WHAT_NODE(culprit->what) != node)
		blame_running_task(index, node);
	return culprit;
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

/* Every eviction is counted, since the files of a target are often pushed out by others. */
SEC("tp_btf")
int BPF_PROG(cache_deleted, const struct page *page)
{
	__u64 flags, file, bytes;
	__u32 index = epoch + BANK_EVICT;
	struct counter *counter;
	struct culprit *culprit;
	struct bank *bank;

	/* The verifier searches all of BTF on each path that loads these pointers, so do it first.
	 */
	file = file_id(page->mapping->host);
	barrier_var(file);
	flags = *(const __u64 *)page;
	bank = bpf_map_lookup_elem(&banks, &(__u32){ index });
	culprit = bank ? find_culprit(bank, index, node_in_flags(flags)) : NULL;
	if (!culprit)
		return 0;
	bytes = typed_page_bytes(page, flags);
	if ((__s64)bytes > culprit->credit_bytes && WHAT_KIND(culprit->what) == RECLAIMER_KSWAPD)
		bytes = share_large_folio(WHAT_NODE(culprit->what), file, bytes);
	counter = bank_counter(bank, culprit->row + file + WHAT_NODE(culprit->what), culprit->row,
			       culprit->what, file);
	keep_least_free(counter, culprit->free_bytes);
	culprit->credit_bytes -= bytes;
	counter->bytes += bytes;
	if (!counter->count++ && config.files)
		name_file(file, address_of(page));
	return 0;
}

SEC("fentry")
int BPF_PROG(page_unmapped, const void *folio, const void *vma)
{
	struct unmapped *slot;
	__u64 page, owner;

	if (!flags_swap_backed(*(const __u64 *)folio) || !current_reclaim_state())
		return 0;
	page = address_of(folio);
	slot = unmapped_slot(page);
	/* Of the processes that share a page, the first target gets it. */
	owner = slot->page == page && slot->row ? 0 : mapping_owner(address_of(vma));
	if (owner)
		*slot = (struct unmapped){ page, target_row(owner) };
	return 0;
}

/* Count a page for the target that loses it, together with the culprit's row and its key. */
__noinline int count_swapped(__u64 page, __u64 bytes, __u64 culprit_row, __u64 reclaimed)
{
	__u64 node = WHAT_NODE(reclaimed), flag = WHAT_CAUSE(reclaimed), owner, survey, what;
	struct unmapped *slot = unmapped_slot(page);

	/* A page that nobody maps, as in tmpfs, is put down to whoever caused the reclaim. */
	owner = WHAT_FLAG(reclaimed) & RECLAIMED_FOR_BYSTANDER ? ROW_NONE : culprit_row;
	if (slot->page == page)
		owner = slot->row;
	slot->page = 0;
	if (!owner)
		return 0;
	if (WHAT_KIND(reclaimed) == STALL_MEMCG_RECLAIM)
		survey = SURVEY(ROOM_IRRELEVANT, NO_NODE, 0ULL);
	else
		survey = survey_within(node, 0, 0, 0);
	if (WHAT_FLAG(reclaimed) & RECLAIMED_FOR_HUGE)
		flag |= SWAPPED_FOR_HUGE;
	what = WHAT(SERIES_SWAPPED_OUT, WHAT_KIND(reclaimed), SURVEY_ROOM(survey), flag, node,
		    SURVEY_NODE(survey), WHAT_PEER(reclaimed));
	count_with_id(owner, what, culprit_row, 1, bytes);
	return note_free_bytes(owner, what, culprit_row, SURVEY_FREE_BYTES(survey));
}

SEC("raw_tp")
int BPF_PROG(page_written, __u64 page)
{
	__u64 flags = word_at(page), bytes, row, what;
	__u32 index = epoch + BANK_WRITE;
	struct bank *bank = bpf_map_lookup_elem(&banks, &(__u32){ index });
	struct culprit *culprit;

	culprit = bank ? find_culprit(bank, index, node_in_flags(flags)) : NULL;
	if (!culprit)
		return 0;
	bytes = page_bytes(page, flags);
	row = culprit->row;
	/* A page of cache that is written back is freed only later, when it is dropped. */
	if (!flags_swap_backed(flags))
		return count(row, culprit->what | ACTION_KEY(ACTION_WRITTEN), 1, bytes);
	culprit->credit_bytes -= bytes;
	what = culprit->what | ACTION_KEY(ACTION_SWAPPED);
	count(row, what, 1, bytes);
	note_free_bytes(row, what, 0, culprit->free_bytes);
	return count_swapped(page, bytes, row, what);
}

static __always_inline enum oom_constraint constraint_of(__u64 control)
{
	__u64 constraint = READ(oom_control, control, constraint);

	if (constraint == KERNEL_VALUE(oom_constraint___kernel, CONSTRAINT_CPUSET))
		return OOM_CPUSET;
	if (constraint == KERNEL_VALUE(oom_constraint___kernel, CONSTRAINT_MEMORY_POLICY))
		return OOM_POLICY;
	if (constraint == KERNEL_VALUE(oom_constraint___kernel, CONSTRAINT_MEMCG))
		return OOM_MEMCG;
	return OOM_NONE;
}

SEC("fentry")
int BPF_PROG(oom_killed, const void *oom_control)
{
	__u64 control = address_of(oom_control), task = bpf_get_current_task();
	__u64 victim = READ_ADDRESS(oom_control, control, chosen, group_leader);
	__u64 leader = READ_ADDRESS(task_struct, task, group_leader);
	__u64 nodemask = READ_ADDRESS(oom_control, control, nodemask), survey;
	struct oom_event event = {};

	if (!target_row(task) && !target_row(victim))
		return 0;
	survey = survey_for_request(first_allowed_node(nodemask), nodemask, 0);
	event.time_ns = bpf_ktime_get_ns();
	event.constraint = constraint_of(control);
	event.other_node = SURVEY_NODE(survey);
	event.other_free_bytes = SURVEY_FREE_BYTES(survey);
	event.pid = visible_pid(leader);
	event.victim_pid = visible_pid(victim);
	BPF_CORE_READ_STR_INTO(&event.comm, AT(task_struct, leader), comm);
	BPF_CORE_READ_STR_INTO(&event.victim_comm, AT(task_struct, victim), comm);
	if (bpf_ringbuf_output(&oom_events, &event, sizeof(event), 0))
		lose(LOST_OOM_KILLS, 1);
	return 0;
}
