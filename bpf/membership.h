/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether a task is a target. This defines things, so one file of each BPF object includes it. */
#pragma once

#include "kernel.h"

#define CGROUP_DEPTH 32
#define MOST_HIERARCHIES 32

/* numatrace's own PID namespace. */
__u32 namespace_level;
__u64 namespace_address;

/* The live target processes, by visible_pid(). User space adds those that exist at the start. */
DEFINE_MAP(targets, HASH, __u32, __u8, 16384);

static __always_inline __u64 upid_at(__u64 pid, __u32 level)
{
	return FIELD_ADDRESS(pid, pid, numbers) + (__u64)level * bpf_core_type_size(struct upid);
}

__noinline __u32 visible_pid(__u64 task)
{
	__u64 pid;

	if (config.in_first_namespace || !namespace_level)
		return READ(task_struct, task, pid);
	pid = READ_ADDRESS(task_struct, task, thread_pid);
	if (READ(pid, pid, level) < namespace_level ||
	    READ_ADDRESS(upid, upid_at(pid, namespace_level), ns) != namespace_address)
		return 0;
	return READ(upid, upid_at(pid, namespace_level), nr);
}

static __always_inline __u64 leader_of(__u64 task)
{
	return READ_ADDRESS(task_struct, task, group_leader);
}

/* A task has a cgroup in each hierarchy of cgroup v1, and its css_set has a list of them all. */
static __always_inline __u64 cgroup_v1_of(__u64 set)
{
	__u64 head = FIELD_ADDRESS(css_set, set, cgrp_links), link = head;

	for (int i = 0; i < MOST_HIERARCHIES; i++) {
		__u64 cgroup;

		link = READ_ADDRESS(list_head, link, next);
		if (link == head)
			break;
		cgroup = READ_ADDRESS(
			cgrp_cset_link,
			link - bpf_core_field_offset(struct cgrp_cset_link, cgrp_link), cgrp);
		if (READ(cgroup, cgroup, root, hierarchy_id) == (int)config.cgroup_hierarchy)
			return cgroup;
	}
	return 0;
}

__noinline __u64 cgroup_of(__u64 task)
{
	__u64 set = READ_ADDRESS(task_struct, task, cgroups);

	return config.cgroup_hierarchy ? cgroup_v1_of(set) : READ_ADDRESS(css_set, set, dfl_cgrp);
}

static __always_inline bool below_target_cgroup(__u64 task)
{
	__u64 cgroup = cgroup_of(task);

	/* A cgroup begins with its own css, so that the parent css is the parent cgroup. */
	for (int depth = 0; cgroup && depth < CGROUP_DEPTH; depth++) {
		if (READ(cgroup, cgroup, kn, id) == config.cgroup_id)
			return true;
		cgroup = READ_ADDRESS(cgroup, cgroup, self.parent);
	}
	return false;
}

static __always_inline bool in_target_process(__u64 task)
{
	__u32 pid = visible_pid(leader_of(task));

	return bpf_map_lookup_elem(&targets, &pid);
}

static __always_inline bool is_target(__u64 task)
{
	if (config.target == TARGET_PIDS)
		return in_target_process(task);
	return config.target != TARGET_CGROUP || below_target_cgroup(task);
}
