// SPDX-License-Identifier: GPL-2.0-only
/* Every way in which memory management makes a task wait. */
#include "stalls.h"

#include "kswapd.h"

/* User space remembers a row's name for some seconds after it was last given. */
#define NAME_REFRESH_NS 1000000000ULL
#define SURVEY_LIFETIME_NS 1000000ULL
/* A longer pass has searched for pages, and the next may well find some. */
#define STORM_PASS_NS 100000ULL
/* The kernel waives a penalty at memory.high that would be shorter. */
#define LEAST_SLEEP_NS 10000000ULL

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} stall_events SEC(".maps");

/* User space sets this, so that it can empty the ring while the hooks are still attached. */
volatile bool has_ended;

/* The faults that each task had taken when it last reclaimed, by its mark. */
static __u32 faults_at_reclaim[NR_MARKS] OWN_CACHE_LINES;

static __always_inline void timer_start(struct task_state *state, __u32 timer, __u64 now_ns)
{
	state->sleeps_at_begin = CURRENT(nvcsw);
	state->open_timers |= 1 << timer;
	state->stalled_at_begin_ns[timer] = state->stalled_ns;
	state->began_ns[timer] = now_ns;
}

static __always_inline int begin(__u32 timer)
{
	struct task_state *state = state_of_target();

	if (state)
		timer_start(state, timer, bpf_ktime_get_ns());
	return 0;
}

/* The running task's state, with the timer closed; NULL if that was not open. */
static __always_inline struct task_state *timer_close(__u32 timer)
{
	struct task_state *state = state_find(bpf_get_current_task());

	if (!state || !(state->open_timers & 1 << timer))
		return NULL;
	state->open_timers &= ~(1 << timer);
	return state;
}

/* No program's context reaches this far, so ask for the task's stack, which 5.11 and later can. */
static __always_inline void read_stack(struct raw_stack *stack)
{
	stack->kernel_bytes = stack->user_bytes = -1;
	if (!HAS_TYPED_CURRENT)
		return;
	stack->kernel_bytes = bpf_get_task_stack(bpf_get_current_task_btf(), stack->kernel,
						 sizeof(stack->kernel), 0);
	stack->user_bytes = bpf_get_task_stack(bpf_get_current_task_btf(), stack->user,
					       sizeof(stack->user), BPF_F_USER_STACK);
}

__noinline int emit_stall(__u64 kind, __u64 ns, __u64 freed_bytes, __u64 node, __u64 order)
{
	bool has_stack = config.stacks;
	struct stall_event *event = bpf_ringbuf_reserve(
		&stall_events, sizeof(*event) + (has_stack ? sizeof(struct raw_stack) : 0), 0);
	__u64 task = bpf_get_current_task();

	if (!event) {
		lose(LOST_STALL_LINES, 1);
		return 0;
	}
	*event = (struct stall_event){
		.end_ns = bpf_ktime_get_ns(),
		.ns = ns,
		.freed_bytes = freed_bytes,
		.others_free_bytes = free_bytes_beside(node),
		.pid = visible_pid(READ_ADDRESS(task_struct, task, group_leader)),
		.tid = visible_pid(task),
		.node = node,
		.kind = kind,
		.order = order,
	};
	bpf_get_current_comm(event->comm, COMM_SIZE);
	if (has_stack)
		read_stack((struct raw_stack *)(event + 1));
	bpf_ringbuf_submit(event, 0);
	return 0;
}

__noinline __u32 bucket_of(__u64 ns)
{
	__u64 us = ns / 1000;
	__u32 bits = 0;

	for (__u32 step = 16; step; step /= 2) {
		/* Without branches, which would multiply the verifier's paths. */
		__u64 shift = -(us >> step);

		barrier_var(shift);
		shift >>= 63;
		barrier_var(shift);
		shift *= step;
		us >>= shift;
		bits += shift;
	}
	bits += us & 1;
	return bits < NR_BUCKETS ? bits : NR_BUCKETS - 1;
}

/* Add state->amount to a counter in the stalls' bank, or directly if a preempted task has that. */
__noinline int count_amount(__u64 place, __u64 index, __u64 what)
{
	const struct task_state *state = state_at(place);
	const struct counter *amount = &state->amount;
	struct bank *bank = this_bank(BANK_STALL);
	struct counter *counter;

	/* A slot whose count is 0 is taken to be empty. */
	if (!bank || !amount->count || !bank_enter(bank)) {
		count_all(&(struct counter_key){ state->row, what, 0 }, amount);
		return 0;
	}
	counter = bank_counter(bank, state->row + index, state->row, what, 0);
	counter->count += amount->count;
	counter->bytes += amount->bytes;
	counter->ns += amount->ns;
	if (amount->max_ns > counter->max_ns)
		counter->max_ns = amount->max_ns;
	keep_least_free(counter, amount->min_free_bytes);
	bank_leave(bank);
	return 0;
}

/* Nobody is kept waiting when khugepaged or a kworker reclaims. */
static __always_inline bool waiting_harms(void)
{
	return !(CURRENT(flags) & PF_KTHREAD);
}

/* The time of a stall without that of the stalls inside it, which have been counted already. */
static __always_inline __u64 own_ns(const struct task_state *state, __u64 kind, __u64 now_ns)
{
	return now_ns - state->began_ns[kind] -
	       (state->stalled_ns - state->stalled_at_begin_ns[kind]);
}

/*
 * A task that needs memory again without having taken a fault is reading or writing a file. If
 * it also finds that memory without sleeping, the time is part of the price of its I/O.
 */
__noinline int is_streaming(__u32 sleeps_at_begin)
{
	__u64 task = bpf_get_current_task();
	__u32 *last = &faults_at_reclaim[(task >> MARK_SHIFT) % NR_MARKS], before = *last;

	*last = CURRENT(min_flt) + CURRENT(maj_flt);
	return *last == before && (__u32)CURRENT(nvcsw) == sleeps_at_begin;
}

/* Count a stall whose timer has closed, and leave its figures in state->amount. */
__noinline int count_stall(__u64 place, __u64 kind, __u64 freed_bytes, __u32 node, __u32 order)
{
	struct task_state *state = state_at(place);
	__u64 now_ns = bpf_ktime_get_ns(), ns, bucket;

	/* An old verifier forgets what a comparison showed of a value that is on the stack. */
	kind %= NR_STALLS;
	ns = own_ns(state, kind, now_ns);
	state->stalled_ns += ns;
	state->amount = (struct counter){ 1, freed_bytes, ns, ns, 0 };
	if (now_ns - state->began_ns[kind] > NAME_REFRESH_NS)
		named_row(bpf_get_current_task());
	if (!waiting_harms())
		return 0;
	bucket = bucket_of(ns);
	count_amount(state->place, kind * 8ULL + bucket,
		     WHAT(SERIES_STALLS, kind, 0, 0, bucket, 0, 0));
	if (freed_bytes && is_streaming(state->sleeps_at_begin))
		count_amount(state->place, kind * 8ULL + NR_BUCKETS - 5,
			     WHAT(SERIES_STREAMING_STALLS, kind, 0, 0, 0, 0, 0));
	if (config.stall_events && ns >= config.min_stall_ns && !has_ended)
		emit_stall(kind, ns, freed_bytes, node, order);
	return 0;
}

/* survey_for_request(), but stalls can come by the hundred thousand a second and so share one. */
__noinline __u64 recent_survey(__u64 place, __u64 now_ns, __u64 node, __u64 nodemask, __u64 gfp)
{
	struct task_state *state = state_at(place);

	if (now_ns - state->survey_ns > SURVEY_LIFETIME_NS || state->survey_task != state->task ||
	    state->survey_node != node || state->survey_nodemask != nodemask ||
	    state->survey_gfp != gfp) {
		state->survey = survey_for_request(node, nodemask, gfp);
		state->survey_ns = now_ns;
		state->survey_task = state->task;
		state->survey_node = node;
		state->survey_nodemask = nodemask;
		state->survey_gfp = gfp;
	}
	return state->survey;
}

__noinline __u64 pressure_key(__u32 kind, __u64 survey, __u32 order, __u32 gfp, __u32 node)
{
	__u32 room = SURVEY_ROOM(survey), confinement = SURVEY_CONFINEMENT(survey);

	if (order && room == ROOM_NONE && node_has_room(node))
		room = ROOM_FRAGMENTED;
	/* A pool grows under a nodemask of the kernel's own making, which is nobody's policy. */
	if (order > COSTLY_ORDER && !(~gfp & gfp_masks.pool)) {
		room = room == ROOM_BARRED_BY_POLICY ? ROOM_BARRED_BY_REQUEST : room;
		confinement = CONFINED_BY_NOTHING;
	}
	return WHAT(SERIES_PRESSURE, kind, KEY_CAUSE(room, confinement),
		    is_for_huge_page(order, gfp), node, SURVEY_NODE(survey), 0);
}

/* Count state->amount under what the other nodes had free during it, and return that key. */
static __always_inline __u64 count_pressure(struct task_state *state, enum reclaimer kind,
					    __u32 node, __u64 nodemask, __u32 gfp, __u32 order)
{
	__u64 survey = recent_survey(state->place, state->began_ns[kind], node, nodemask, gfp);
	__u64 what = pressure_key(kind, survey, order, gfp, node);

	state->amount.min_free_bytes = SURVEY_FREE_BYTES(survey);
	if (!waiting_harms()) {
		if (!state->amount.bytes)
			return what;
		state->amount.count = state->amount.ns = state->amount.max_ns = 0;
	}
	/* Use the slots after those of the buckets that stalls usually fall in. */
	count_amount(state->place, kind * 8ULL + NR_BUCKETS - 4 + node, what);
	return what;
}

/* End a stall that was not for an allocation, so that free memory elsewhere is irrelevant. */
static __always_inline int end(enum reclaimer kind, bool counts, __u64 freed_bytes)
{
	struct task_state *state = timer_close(kind);

	if (!state)
		return 0;
	if (counts)
		count_stall(state->place, kind, freed_bytes, bpf_get_numa_node_id(), 0);
	state_release(state);
	return 0;
}

/* End a stall in the allocator's slow path. */
static __always_inline void end_for_request(struct task_state *state, enum reclaimer kind,
					    __u64 freed_bytes, __u64 nodemask, __u32 gfp,
					    __u32 order)
{
	/* The slow path may want a node outside the cpuset, where it never reclaims. */
	bool wanted_it =
		state->failed && cpuset_allows(bpf_get_current_task(), state->failed_wanted);
	__u64 node = wanted_it ? state->failed_wanted : first_allowed_node(nodemask);

	count_stall(state->place, kind, freed_bytes, node, order);
	count_pressure(state, kind, node, nodemask, gfp, order);
}

/* Any task gets a state here, so that what it evicts is put down to node reclaim. */
__noinline int begin_pass(__u64 row, __u32 node, __u32 order, __u32 gfp, __u64 began_ns)
{
	struct task_state *state = state_add(bpf_get_current_task(), row);

	if (!state || state->open_timers & 1 << TIMER_PROACTIVE)
		return 0;
	note_shortage(node);
	state->pass = (struct pass){ gfp, node, order };
	timer_start(state, STALL_NODE_RECLAIM, began_ns);
	return 0;
}

/* This CPU's storm, if the running task is in a pass of it. */
static __always_inline struct storm *open_storm(void)
{
	struct bank *bank = this_bank(BANK_STALL);

	if (!bank || !bank->storm.began_ns || bank->storm.task != bpf_get_current_task())
		return NULL;
	return &bank->storm;
}

__noinline int leave_storm(void)
{
	struct storm *storm = open_storm();

	if (!storm)
		return 0;
	begin_pass(storm->stall.row, storm->pass.node, storm->pass.order, storm->pass.gfp,
		   storm->began_ns);
	storm->sum.count--;
	storm->began_ns = storm->until_ns = 0;
	return 0;
}

/* A pass of a storm is counted as it begins, because it may end on another CPU. */
SEC("raw_tp")
int BPF_PROG(node_reclaim_began, int node, int order, unsigned int gfp)
{
	__u64 task = bpf_get_current_task(), now_ns = bpf_ktime_get_ns();
	struct bank *bank = this_bank(BANK_STALL);
	struct task_state *state = state_find(task);
	struct storm *storm;

	if (!bank)
		return 0;
	storm = &bank->storm;
	if (storm->task != task || now_ns > storm->until_ns || storm->pass.node != node ||
	    storm->pass.order != order || storm->pass.gfp != gfp || (state && state->open_timers)) {
		if (storm->task == task)
			storm->began_ns = 0;
		return begin_pass(current_row(), node, order, gfp, now_ns);
	}
	storm->began_ns = now_ns;
	storm->sum.count++;
	state = config.sees_allocations ? state_add(task, storm->stall.row) : NULL;
	if (state)
		state->has_reclaimed = true;
	return 0;
}

/* A write to a node's reclaim file fires node reclaim's tracepoints, but stalls no allocation. */
SEC("fentry")
int proactive_began(__u64 *ctx)
{
	return begin(TIMER_PROACTIVE);
}

SEC("fexit")
int BPF_PROG(proactive_ended)
{
	struct task_state *state = timer_close(TIMER_PROACTIVE);

	if (state)
		state_release(state);
	return 0;
}

SEC("raw_tp")
int BPF_PROG(direct_reclaim_began)
{
	return begin(STALL_DIRECT_RECLAIM);
}

SEC("raw_tp")
int BPF_PROG(memcg_reclaim_began)
{
	/* A write to memory.reclaim comes this way with no limit hit. */
	if (scan_is_proactive(task_scan_control(bpf_get_current_task())))
		return 0;
	return begin(STALL_MEMCG_RECLAIM);
}

/* Let the passes that follow the running task's last one share its keys. */
__noinline int begin_storm(__u64 place, __u64 pressure)
{
	const struct task_state *state = state_at(place);
	__u64 bucket = bucket_of(state->amount.ns), most_ns = 1000ULL << bucket;
	struct bank *bank = this_bank(BANK_STALL);
	struct storm *storm;

	if (!bank || (config.stall_events && most_ns > config.min_stall_ns))
		return 0;
	storm = &bank->storm;
	if (storm->stall.row != state->row || storm->pressure.what != pressure ||
	    storm->most_ns != most_ns) {
		if (storm->sum.count) {
			count_all(&storm->pressure, &storm->sum);
			storm->sum.min_free_bytes = 0;
			count_all(&storm->stall, &storm->sum);
		}
		storm->sum = (struct counter){};
	}
	storm->task = state->task;
	storm->began_ns = 0;
	storm->until_ns = state->began_ns[STALL_NODE_RECLAIM] + SURVEY_LIFETIME_NS;
	storm->pass = state->pass;
	storm->least_ns = bucket ? most_ns / 2 : 0;
	storm->most_ns = most_ns;
	storm->stall.row = storm->pressure.row = state->row;
	storm->stall.what = WHAT(SERIES_STALLS, STALL_NODE_RECLAIM, 0, 0, bucket, 0, 0);
	storm->pressure.what = pressure;
	keep_least_free(&storm->sum, state->amount.min_free_bytes);
	return 0;
}

__noinline int end_pass(__u64 bytes)
{
	struct task_state *state = timer_close(STALL_NODE_RECLAIM);
	__u64 pressure;

	if (!state)
		return 0;
	if (state->row) {
		count_stall(state->place, STALL_NODE_RECLAIM, bytes, state->pass.node,
			    state->pass.order);
		pressure = count_pressure(state, STALL_NODE_RECLAIM, state->pass.node,
					  likely_binding(state->pass.node), state->pass.gfp,
					  state->pass.order);
		state->has_reclaimed = config.sees_allocations;
		if (!bytes && state->amount.ns < STORM_PASS_NS && waiting_harms())
			begin_storm(state->place, pressure);
	}
	state_release(state);
	return 0;
}

SEC("raw_tp")
int BPF_PROG(node_reclaim_ended, unsigned long freed_pages)
{
	struct storm *storm = open_storm();
	__u64 ns;

	if (storm) {
		ns = bpf_ktime_get_ns() - storm->began_ns;
		if (!freed_pages && ns >= storm->least_ns && ns < storm->most_ns) {
			storm->began_ns = 0;
			storm->sum.ns += ns;
			if (ns > storm->sum.max_ns)
				storm->sum.max_ns = ns;
			return 0;
		}
		leave_storm();
	}
	return end_pass(freed_pages << config.page_shift);
}

SEC("raw_tp")
int BPF_PROG(direct_reclaim_ended, unsigned long freed_pages)
{
	struct task_state *state = timer_close(STALL_DIRECT_RECLAIM);
	__u64 scan = task_scan_control(bpf_get_current_task());

	if (!state)
		return 0;
	end_for_request(state, STALL_DIRECT_RECLAIM, freed_pages << config.page_shift,
			READ_ADDRESS(scan_control, scan, nodemask),
			READ(scan_control, scan, gfp_mask), READ(scan_control, scan, order));
	state->has_reclaimed = config.sees_allocations;
	state_release(state);
	return 0;
}

SEC("raw_tp")
int BPF_PROG(memcg_reclaim_ended, unsigned long freed_pages)
{
	return end(STALL_MEMCG_RECLAIM, true, freed_pages << config.page_shift);
}

/* Some kernels call this function on most returns to user space, with nothing to do. */
SEC("fentry")
int over_high_began(__u64 *ctx)
{
	if (!CURRENT(memcg_nr_pages_over_high))
		return 0;
	return begin(STALL_MEMCG_SLEEP);
}

/* It reclaims, which is a stall of its own, and then sleeps if that was not enough. */
SEC("fexit")
int BPF_PROG(over_high_ended)
{
	const struct task_state *state = state_find(bpf_get_current_task());
	__u64 ns = state ? own_ns(state, STALL_MEMCG_SLEEP, bpf_ktime_get_ns()) : 0;

	return end(STALL_MEMCG_SLEEP, ns >= LEAST_SLEEP_NS, 0);
}

static __always_inline void note_request(struct task_state *state, __u64 context)
{
	state->failed = true;
	state->failed_wanted = READ(alloc_context, context, preferred_zoneref, zone, node);
	state->failed_nodemask = READ_ADDRESS(alloc_context, context, nodemask);
}

/*
 * wake_all_kswapds(order, gfp, context) opens the allocator's slow path. Reclaim and interrupts
 * allocate inside other allocations, whose request must stay.
 */
SEC("fentry")
int slow_path_began(__u64 *ctx)
{
	struct task_state *state;

	if (!(ctx[1] & gfp_masks.direct_reclaim) || CURRENT(flags) & PF_MEMALLOC)
		return 0;
	state = state_of_target();
	if (state)
		note_request(state, ARGUMENT(2));
	return 0;
}

SEC("raw_tp")
int BPF_PROG(compaction_began)
{
	return begin(STALL_COMPACTION);
}

SEC("fexit")
int BPF_PROG(compaction_ended, unsigned int gfp, unsigned int order, unsigned int flags,
	     struct alloc_context *ac)
{
	struct task_state *state = timer_close(STALL_COMPACTION);

	if (!state)
		return 0;
	note_request(state, address_of(ac));
	end_for_request(state, STALL_COMPACTION, 0, state->failed_nodemask, gfp, order);
	state->failed = config.sees_allocations;
	state_release(state);
	return 0;
}

SEC("fentry")
int scan_began(__u64 *ctx)
{
	return begin(STALL_NUMA_SCAN);
}

SEC("fexit")
int BPF_PROG(scan_ended)
{
	return end(STALL_NUMA_SCAN, true, 0);
}

__noinline int begin_swap_in(__u64 fault)
{
	struct task_state *state;

	begin(STALL_SWAP_IN);
	state = state_find(bpf_get_current_task());
	if (state)
		state->swap_in_policy = mapping_policy(READ_ADDRESS(vm_fault, fault, vma));
	return 0;
}

SEC("fentry")
int swap_fault_began(__u64 *ctx)
{
	return begin_swap_in(ARGUMENT(0));
}

/* Faults on pages that are being migrated, or are still in memory, come this way too. */
SEC("fexit")
int BPF_PROG(swap_fault_ended, void *fault, unsigned int result)
{
	const struct task_state *state = state_find(bpf_get_current_task());
	bool is_retried = result & KERNEL_VALUE(vm_fault_reason, VM_FAULT_RETRY);
	bool is_major = result & KERNEL_VALUE(vm_fault_reason, VM_FAULT_MAJOR);

	if (!state || !(state->open_timers & 1 << STALL_SWAP_IN))
		return 0;
	/* Most pages that come back were read ahead, and stall nobody. A retry gets no page. */
	if (!is_retried)
		count_page(state->row, WHAT(SERIES_SWAPPED_IN, 0, 0, 0, 0, 0, 0), 0,
			   config.page_bytes, 0);
	if (is_major)
		count_confinement(state->row,
				  policy_binding(state->swap_in_policy ?:
							 task_policy(bpf_get_current_task())));
	return end(STALL_SWAP_IN, is_major, 0);
}

__noinline int begin_numa_migration(void)
{
	return begin(STALL_NUMA_MIGRATION);
}

__noinline int end_numa_migration(void)
{
	return end(STALL_NUMA_MIGRATION, true, 0);
}
