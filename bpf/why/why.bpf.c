// SPDX-License-Identifier: GPL-2.0-only
/*
 * Single allocations with the allocator's decision. These programs are an object of their own,
 * so that no other trace pays for even reading them.
 */
#include "../membership.h"
#include "zones.h"

const volatile struct config config;
const volatile struct decision_filter filter;
struct gfp_masks gfp_masks;
struct decision_counts counts;
struct raw_decision blank;
bool has_begun; /* user space sets it when the trace starts */

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 22);
} decision_events SEC(".maps");

/* Reclaim and interrupts allocate in the middle of another allocation. They get these keys. */
#define NESTED_KEY(task) ((task) + 1)
#define INTERRUPT_KEY (bpf_get_smp_processor_id() + 1ULL)

static __always_inline struct raw_decision *find(__u64 key)
{
	return bpf_map_lookup_elem(&decisions, &key);
}

static __always_inline struct raw_decision *begin(__u64 key)
{
	if (bpf_map_update_elem(&decisions, &key, &blank, BPF_ANY))
		__sync_fetch_and_add(&counts.lost, 1);
	return find(key);
}

static __always_inline bool interrupts(__u64 task, __u32 gfp)
{
	__u64 address = 0;

	return !(gfp & gfp_masks.direct_reclaim) && is_interrupted(task, &address);
}

/* Counts the allocation if it matches, and then draws lots. */
__noinline int is_chosen(__u32 order, __u32 node, __u32 reclaims)
{
	bool failed = node == NO_NODE;

	if (!has_begun || !(filter.orders >> order % 32 & 1) || (filter.failed && !failed) ||
	    (filter.remote && (failed || node == bpf_get_numa_node_id())) ||
	    (filter.after_reclaim && !reclaims))
		return false;
	__sync_fetch_and_add(&counts.matched, 1);
	return bpf_get_prandom_u32() % filter.every == 0;
}

/* Fill in what is the same for all attempts, and then add this one. */
__noinline int note_attempt(__u64 key, __u64 context, __u32 flags, __u64 page)
{
	struct raw_decision *decision = find(key);
	__u64 nodemask = READ_ADDRESS(alloc_context, context, nodemask);
	__u64 page_flags = page ? word_at(page) : 0;
	struct attempt *attempt;

	if (!decision)
		return 0;
	if (!decision->nr_attempts++) {
		__u64 zone = READ_ADDRESS(alloc_context, context, preferred_zoneref, zone);

		decision->context = context;
		decision->wanted_node = zone ? READ(zone, zone, node) : NO_NODE;
		decision->has_nodemask = nodemask != 0;
		bpf_probe_read_kernel(decision->nodemask, config.nodemask_bytes, (void *)nodemask);
	}
	decision->node = page ? node_in_flags(page_flags) : NO_NODE;
	attempt = decision->nr_attempts > 1 ? &decision->attempts[1] : &decision->attempts[0];
	attempt->flags = flags;
	attempt->nr_zones = attempt->is_cut = 0;
	attempt->spreads_dirty = READ(alloc_context, context, spread_dirty_pages);
	if (!note_zones(key, context, page_flags))
		attempt->is_cut = true;
	decision->asked_node = decision->reclaimed_nodes = 0;
	return 0;
}

static __always_inline void note_policy(struct raw_decision *decision, __u64 task)
{
	__u64 policy = READ_ADDRESS(task_struct, task, mempolicy);

	if (!policy)
		return;
	decision->policy_mode = READ(mempolicy, policy, mode);
	if (decision->policy_mode == MPOL_PREFERRED &&
	    !bpf_core_field_exists(struct mempolicy, nodes)) {
		__u64 node = (__u16)READ(mempolicy___union, policy, v.preferred_node) % NODE_IDS;

		decision->policy_nodes[node / 64] = 1ULL << node % 64;
		return;
	}
	bpf_probe_read_kernel(decision->policy_nodes, config.nodemask_bytes,
			      (void *)policy_nodemask(policy));
}

static __always_inline void emit(void *ctx, struct raw_decision *decision, __u64 task)
{
	struct raw_stack *stack = &decision->stack;

	decision->time_ns = bpf_ktime_get_ns();
	decision->cpu_node = bpf_get_numa_node_id();
	if (!decision->in_interrupt) {
		decision->pid = visible_pid(leader_of(task));
		decision->tid = visible_pid(task);
		bpf_get_current_comm(decision->comm, COMM_SIZE);
		note_policy(decision, task);
	}
	if (config.stacks)
		stack->kernel_bytes = bpf_get_stack(ctx, stack->kernel, sizeof(stack->kernel), 0);
	if (config.stacks && !decision->in_interrupt)
		stack->user_bytes =
			bpf_get_stack(ctx, stack->user, sizeof(stack->user), BPF_F_USER_STACK);
	if (bpf_ringbuf_output(&decision_events, decision, sizeof(*decision), 0))
		__sync_fetch_and_add(&counts.lost, 1);
}

static __always_inline __u32 reclaims_of(const struct raw_decision *decision)
{
	return decision ? decision->passes + decision->direct_reclaims : 0;
}

/* The key of the allocation that an attempt belongs to, or 0 if that is no target's. */
__noinline __u64 key_of_attempt(__u64 context, __u32 gfp)
{
	__u64 task = bpf_get_current_task();
	struct raw_decision *outer;

	if (interrupts(task, gfp))
		return config.target == TARGET_MACHINE ? INTERRUPT_KEY : 0;
	outer = find(task);
	if (!outer)
		return is_target(task) ? task : 0;
	outer->last_was_nested = outer->in_pass || (outer->context != context &&
						    READ(task_struct, task, flags) & PF_MEMALLOC);
	if (outer->last_was_nested)
		return NESTED_KEY(task);
	/* The kernel skips a program that is running already, so an end can go unseen. */
	if (outer->context && outer->context != context) {
		bpf_map_delete_elem(&decisions, &task);
		__sync_fetch_and_add(&counts.lost, 1);
	}
	return task;
}

SEC("fexit/get_page_from_freelist")
int attempt_ended(__u64 *ctx)
{
	__u64 task = bpf_get_current_task(), context = word_at((__u64)&ctx[3]);
	__u64 page = word_at((__u64)&ctx[4]), key = key_of_attempt(context, ctx[0]);
	struct raw_decision *decision = key ? find(key) : NULL;

	if (!key)
		return 0;
	if (!page || is_chosen(ctx[1], node_in_flags(word_at(page)), reclaims_of(decision))) {
		decision = decision ?: begin(key);
		if (!decision)
			return 0;
		if (!decision->nr_attempts)
			decision->gfp = ctx[0];
		decision->order = ctx[1];
		decision->in_interrupt = key <= CPU_IDS;
		note_attempt(key, context, ctx[2], page);
		if (!page)
			return 0;
		emit(ctx, decision, task);
	}
	if (decision)
		bpf_map_delete_elem(&decisions, &key);
	return 0;
}

/* What is still open here has failed, or got its page straight from compaction. */
SEC("raw_tp/mm_page_alloc")
int BPF_PROG(allocation_ended, __u64 page, __u32 order, __u32 gfp)
{
	__u64 task = bpf_get_current_task(), key = task;
	struct raw_decision *decision = find(task);

	if (interrupts(task, gfp)) {
		key = INTERRUPT_KEY;
	} else if (decision && decision->last_was_nested) {
		decision->last_was_nested = false;
		key = NESTED_KEY(task);
	}
	decision = find(key);
	if (!decision || !decision->nr_attempts)
		return 0;
	decision->node = page ? node_in_flags(word_at(page)) : NO_NODE;
	if (is_chosen(order, decision->node, reclaims_of(decision)))
		emit(ctx, decision, task);
	bpf_map_delete_elem(&decisions, &key);
	return 0;
}

/* A zone has just failed its watermark. Note its node's free pages before a pass changes them. */
SEC("fentry/node_reclaim")
int reclaim_asked(__u64 *ctx)
{
	__u64 task = bpf_get_current_task(), pgdat = word_at((__u64)&ctx[0]);
	__u64 zone = FIELD_ADDRESS(pglist_data___why, pgdat, node_zones);
	struct raw_decision *decision;

	if (!(ctx[1] & gfp_masks.direct_reclaim) || READ(task_struct, task, flags) & PF_MEMALLOC ||
	    !is_target(task))
		return 0;
	decision = find(task) ?: begin(task);
	if (!decision || decision->asked_node)
		return 0;
	decision->asked_node = READ(pglist_data, pgdat, node_id) + 1;
	for (int i = 0; i < ZONE_TYPES; i++, zone += bpf_core_type_size(struct zone))
		decision->free_before[i] = free_pages_in(zone);
	return 0;
}

SEC("raw_tp/mm_vmscan_node_reclaim_begin")
int BPF_PROG(pass_began, __u32 node)
{
	struct raw_decision *decision = find(bpf_get_current_task());

	if (!decision)
		return 0;
	decision->in_pass = true;
	decision->reclaimed_nodes |= 1ULL << node % 64;
	return 0;
}

SEC("raw_tp/mm_vmscan_node_reclaim_end")
int BPF_PROG(pass_ended, __u64 freed_pages)
{
	struct raw_decision *decision = find(bpf_get_current_task());

	if (!decision)
		return 0;
	decision->in_pass = false;
	decision->passes++;
	decision->freed_pages += freed_pages;
	return 0;
}

SEC("raw_tp/mm_vmscan_direct_reclaim_end")
int BPF_PROG(direct_reclaim_ended, __u64 freed_pages)
{
	struct raw_decision *decision = find(bpf_get_current_task());

	if (!decision)
		return 0;
	decision->direct_reclaims++;
	decision->freed_pages += freed_pages;
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
