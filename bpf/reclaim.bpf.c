// SPDX-License-Identifier: GPL-2.0-only
/* What reclaim did with the pages, kswapd's part in it, and the OOM killer as its last resort. */
#include "files.h"
#include "stalls.h"

#define NR_UNMAPPED 1024

/* kswapd's work is put down to the task that last woke it. */
static struct waker {
	__u64 row;
	__u64 survey;
} wakers[NODE_IDS];

/* Reclaim sees a page's mapping just before it writes the page out. */
static struct unmapped {
	__u64 page;
	__u64 row;
} unmapped[NR_UNMAPPED];

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} oom_events SEC(".maps");

static __always_inline struct waker *waker_of(__u64 node)
{
	barrier_var(node);
	return &wakers[node % NODE_IDS];
}

static __always_inline struct unmapped *unmapped_slot(__u64 page)
{
	return &unmapped[page / 64 % NR_UNMAPPED];
}

SEC("raw_tp")
int BPF_PROG(kswapd_woken, int node_id, int zone, int order, unsigned int gfp)
{
	__u64 task = bpf_get_current_task(), row = target_row(task), survey, what;
	const struct task_state *state = state_find(task);
	__u32 node = node_id % (unsigned int)NODE_IDS;

	count(ROW_MACHINE, WHAT(SERIES_KSWAPD, 0, 0, 0, node, 0, 0), 1, 0);
	count(named_row(task), WHAT(SERIES_WAKERS, 0, 0, 0, node, 0, 0), 1, 0);
	waker_of(node)->row = row;
	if (!row)
		return 0;
	if (!gfp) /* to undo fragmentation, however much is free */
		survey = SURVEY(ROOM_IRRELEVANT, NO_NODE, 0ULL);
	else if (state && state->failed)
		survey = survey_for_request(node, state->failed_nodemask, gfp);
	else
		survey = survey_for_request(node, task_binding(task), gfp);
	waker_of(node)->survey = survey;
	what = pressure_key(RECLAIMER_KSWAPD, survey, 0, gfp, node);
	count(row, what, 1, 0);
	return count_time(row, what, 0, 0, SURVEY_FREE_BYTES(survey));
}

/* Who is reclaiming, and for whom. */
struct culprit {
	__u64 row;
	__u64 survey;
	enum reclaimer kind;
};

static __always_inline struct culprit find_culprit(__u64 task, __u32 node)
{
	struct culprit culprit = { ROW_NONE, SURVEY(ROOM_UNKNOWN, NO_NODE, 0ULL),
				   RECLAIMER_KSWAPD };
	const struct task_state *state;

	if (READ(task_struct, task, flags) & PF_KSWAPD) {
		culprit.row = waker_of(node)->row;
		culprit.survey = waker_of(node)->survey;
		return culprit;
	}
	state = state_find(task);
	culprit.kind = STALL_MEMCG_RECLAIM;
	if (!state || !(state->open_timers & RECLAIM_TIMERS))
		return culprit;
	culprit.row = state->row;
	if (state->open_timers & 1 << STALL_NODE_RECLAIM)
		culprit.kind = STALL_NODE_RECLAIM;
	else if (state->open_timers & 1 << STALL_DIRECT_RECLAIM)
		culprit.kind = STALL_DIRECT_RECLAIM;
	return culprit;
}

static __always_inline __u64 reclaimed_key(const struct culprit *culprit,
					   enum reclaim_action action, __u32 node)
{
	return WHAT(SERIES_RECLAIMED, culprit->kind, SURVEY_ROOM(culprit->survey), action, node,
		    SURVEY_NODE(culprit->survey), 0);
}

SEC("raw_tp")
int BPF_PROG(cache_deleted, __u64 page)
{
	__u64 task = bpf_get_current_task(), flags, bytes;
	struct bank *bank = this_bank(BANK_EVICT);
	struct culprit culprit;
	__u32 node;

	/* Truncation and unlinking come this way too. */
	if (!bank || !task_scan_control(task))
		return 0;
	flags = word_at(page);
	node = node_in_flags(flags);
	bytes = page_bytes(page, flags);
	culprit = find_culprit(task, node);
	if (culprit.row)
		bank_count(bank, node, culprit.row, reclaimed_key(&culprit, ACTION_DROPPED, node),
			   bytes);
	if (culprit.kind == RECLAIMER_KSWAPD)
		bank_count(bank, node + BANK_SLOTS / 4, ROW_MACHINE,
			   WHAT(SERIES_KSWAPD, 1, 0, 0, node, 0, 0), bytes);
	/* Whoever evicts it: the files of a target are often pushed out by another process. */
	if (config.files)
		bank_count(bank, node + BANK_SLOTS / 2, file_row(page),
			   WHAT(SERIES_FILES, 0, 0, true, node, 0, 0), bytes);
	return 0;
}

SEC("fentry")
int BPF_PROG(page_unmapped, const void *folio, const void *vma)
{
	__u64 page = address_of(folio), owner;
	struct unmapped *slot = unmapped_slot(page);

	if (!flags_swap_backed(word_at(page)) || !task_scan_control(bpf_get_current_task()))
		return 0;
	/* Of the processes that share a page, the first target gets it. */
	owner = slot->page == page && slot->row ? 0 : mapping_owner(address_of(vma));
	if (owner)
		*slot = (struct unmapped){ page, target_row(owner) };
	return 0;
}

SEC("raw_tp")
int BPF_PROG(page_written, __u64 page)
{
	__u64 task = bpf_get_current_task(), flags = word_at(page);
	__u64 bytes = page_bytes(page, flags), scan = task_scan_control(task), owner, survey, what;
	struct unmapped *slot = unmapped_slot(page);
	__u32 node = node_in_flags(flags);
	struct culprit culprit = find_culprit(task, node);
	enum reclaim_action action = flags_swap_backed(flags) ? ACTION_SWAPPED : ACTION_WRITTEN;

	if (culprit.row)
		count(culprit.row, reclaimed_key(&culprit, action, node), 1, bytes);
	if (action != ACTION_SWAPPED)
		return 0;
	if (culprit.kind == RECLAIMER_KSWAPD)
		count(ROW_MACHINE, WHAT(SERIES_KSWAPD, 1, 0, 0, node, 0, 0), 1, bytes);

	/* A page that nobody maps, as in tmpfs, is put down to whoever caused the reclaim. */
	owner = slot->page == page ? slot->row : culprit.row;
	slot->page = 0;
	if (!owner)
		return 0;
	if (!scan || READ(scan_control, scan, target_mem_cgroup) || scan_is_proactive(scan))
		survey = SURVEY(ROOM_IRRELEVANT, NO_NODE, 0ULL);
	else
		survey = survey_machine(node);
	what = WHAT(SERIES_SWAPPED_OUT, 0, SURVEY_ROOM(survey), 0, node, SURVEY_NODE(survey), 0);
	count(owner, what, 1, bytes);
	return count_time(owner, what, 0, 0, SURVEY_FREE_BYTES(survey));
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
