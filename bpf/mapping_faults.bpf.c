// SPDX-License-Identifier: GPL-2.0-only
/* The balancer's hint faults by process and mapping. This is loaded only with --hot. */
#include "tasks.h"

/* The hook gets the mapping or, from 6.10, a struct vm_fault, which begins with a pointer to it. */
static __always_inline __u64 mapping_in(__u64 argument, __u64 task)
{
	if (READ_ADDRESS(vm_area_struct, argument, vm_mm) == READ_ADDRESS(task_struct, task, mm))
		return argument;
	return word_at(argument);
}

/* mpol_misplaced() runs once for each hint fault, while the page is still where it was found. */
SEC("fentry")
int BPF_PROG(mapping_faulted, __u64 page, __u64 mapping_or_fault)
{
	__u64 task = bpf_get_current_task(), process, start;
	bool is_remote;

	if (!target_row(task))
		return 0;
	process = ROW_NAMED | visible_pid(READ_ADDRESS(task_struct, task, group_leader));
	start = READ(vm_area_struct, mapping_in(mapping_or_fault, task), vm_start);
	is_remote = node_in_flags(word_at(page)) != bpf_get_numa_node_id();
	count_with_id(process, WHAT(SERIES_MAPPING_FAULTS, 0, 0, is_remote, 0, 0, 0), start, 1, 0);
	return 0;
}
