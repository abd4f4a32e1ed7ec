// SPDX-License-Identifier: GPL-2.0-only
/* hugetlb pages come from the nodes' pools, so the allocator's hooks never see them. */
#include "nodes.h"
#include "tasks.h"

#define MAX_ERRNO 4095

static __always_inline __u64 pool_of(__u64 inode)
{
	__u64 info = READ_ADDRESS(inode, inode, i_sb, s_fs_info);

	return READ_ADDRESS(hugetlbfs_sb_info, info, hstate);
}

static __always_inline __u32 order_of(__u64 pool)
{
	return READ(hstate, pool, order) % 32;
}

static __always_inline __u64 pool_free_bytes(__u64 pool, __u64 node)
{
	__u32 pages = 0;

	bpf_probe_read_kernel(&pages, sizeof(pages),
			      (void *)FIELD_ADDRESS(hstate, pool, free_huge_pages_node) + 4 * node);
	return (__u64)pages << (order_of(pool) + config.page_shift);
}

/* The node's free bytes in the pool, if the running task may use it. */
__noinline __u64 allowed_in_pool(__u64 pool, __u64 node, __u64 nodemask)
{
	__u64 cpuset = task_cpuset(bpf_get_current_task());

	return access_to(node, nodemask, cpuset, 0) == ROOM_ALLOWED ? pool_free_bytes(pool, node) :
								      0;
}

/* A survey of the barred node that has most of the pool free. */
__noinline __u64 better_barred(__u64 best, __u64 pool, __u64 node, __u64 nodemask)
{
	enum room room = access_to(node, nodemask, task_cpuset(bpf_get_current_task()), 0);
	__u64 bytes = pool_free_bytes(pool, node);

	return room != ROOM_ALLOWED && bytes > SURVEY_FREE_BYTES(best) ? SURVEY(room, node, bytes) :
									 best;
}

__noinline int count_refusal(__u64 row, __u64 request, __u64 pool, __u64 nodemask, __u64 bytes)
{
	__u64 survey = SURVEY(ROOM_NONE, NO_NODE, 0ULL), allowed_bytes = 0, what;

	for_each_node(node)
	{
		allowed_bytes += allowed_in_pool(pool, node, nodemask);
		survey = better_barred(survey, pool, node, nodemask);
	}
	what = WHAT(SERIES_FAILURES, request,
		    allowed_bytes >= bytes ? OBSTACLE_WITHHELD : obstacle_in(survey),
		    order_of(pool), first_allowed_node(nodemask), SURVEY_NODE(survey), 0);
	count(row, what, 1, bytes);
	note_refusal();
	return note_free_bytes(row, what, 0, SURVEY_FREE_BYTES(survey));
}

static __always_inline int count_granted(__u64 row, enum hugetlb_event event, __u64 node,
					 __u64 bytes)
{
	return count(row, WHAT(SERIES_HUGETLB, event, 0, 0, node, 0, bpf_get_numa_node_id()), 1,
		     bytes);
}

/* @page may be an error. */
static __always_inline int count_fault(__u64 vma, __u64 page)
{
	__u64 task = bpf_get_current_task(), row = target_row(task), pool, policy, bytes;

	if (!row)
		return 0;
	pool = pool_of(READ_ADDRESS(vm_area_struct, vma, vm_file, f_inode));
	bytes = (__u64)config.page_bytes << order_of(pool);
	policy = READ_ADDRESS(vm_area_struct, vma, vm_policy);
	if (page < -(__u64)MAX_ERRNO)
		count_granted(row, HUGETLB_FAULT, node_in_flags(word_at(page)), bytes);
	else
		count_refusal(row, FAILED_HUGETLB_FAULT, pool,
			      policy ? policy_binding(policy) : task_binding(task), bytes);
	return 0;
}

/* alloc_hugetlb_folio(vma, address, flag) */
SEC("fexit")
int hugetlb_faulted(__u64 *ctx)
{
	return count_fault(ARGUMENT(0), ARGUMENT(3));
}

/* Where __alloc_hugetlb_folio(vma, address, flag, mm) exists, faults have the above inlined. */
SEC("fexit")
int hugetlb_faulted_for_mm(__u64 *ctx)
{
	return count_fault(ARGUMENT(0), ARGUMENT(4));
}

/*
 * hugetlb_reserve_pages(inode, from, to, vma, flags). A reservation is for the whole machine, but
 * the kernel grants it only if the nodes that the task may use have the pages at that moment.
 */
SEC("fexit")
int hugetlb_reserved(__u64 *ctx)
{
	__u64 task = bpf_get_current_task(), row = target_row(task), nodemask = task_binding(task);
	__u64 pool = pool_of(word_at((__u64)&ctx[0])), result = ctx[5];
	__u64 bytes = (ctx[2] - ctx[1]) << (order_of(pool) + config.page_shift);

	if (!row || !bytes || word_at((__u64)&ctx[4]) & VM_NORESERVE)
		return 0;
	if (config.reserving_returns_bool ? (__u8)result : (int)result >= 0)
		count_granted(row, HUGETLB_RESERVATION, first_allowed_node(nodemask), bytes);
	else
		count_refusal(row, FAILED_HUGETLB_RESERVATION, pool, nodemask, bytes);
	return 0;
}
