/* SPDX-License-Identifier: GPL-2.0-only */
/* The policies and the cpuset that an allocation is under, and which of them chose its node. */
#pragma once

#include "../policies.h"
#include "work.h"

#define MPOL_F_LOCAL 0x02 /* before 5.14 */
#define MPOL_F_MORON 0x10

/* The policy of the mapping that is being allocated for, by the allocation's key. */
DEFINE_MAP(mapping_policies, HASH, __u64, __u64, 1024);

static __always_inline int enter_policy(__u64 policy)
{
	__u64 key = policy ? current_key(0) : 0;

	if (key && !IS_INTERRUPT_KEY(key) && is_watched(key))
		bpf_map_update_elem(&mapping_policies, &key, &policy, BPF_ANY);
	return 0;
}

static __always_inline int leave_policy(__u64 policy)
{
	__u64 key = policy ? current_key(0) : 0;

	if (key)
		bpf_map_delete_elem(&mapping_policies, &key);
	return 0;
}

/* 0 if @policy is the task's, or one of the two kinds that the kernel uses in its place. */
static __always_inline __u64 if_of_mapping(__u64 policy, __u32 gfp)
{
	__u64 own = task_policy(bpf_get_current_task());
	__u32 mode = READ(mempolicy, policy, mode);

	if (policy == own || (mode == MPOL_LOCAL && (!own || gfp & gfp_masks.this_node)) ||
	    (mode == MPOL_PREFERRED && READ(mempolicy, policy, flags) & MPOL_F_MORON))
		return 0;
	return policy;
}

/* From 6.7 on, alloc_pages_mpol() is given whichever policy applies. */
SEC("fentry")
int policy_entered(__u64 *ctx)
{
	return enter_policy(if_of_mapping(ARGUMENT(2), ctx[0]));
}

SEC("fexit")
int policy_left(__u64 *ctx)
{
	return leave_policy(if_of_mapping(ARGUMENT(2), ctx[0]));
}

/* Before that, even shared memory passes its policy in a mapping. */
SEC("fentry")
int mapping_entered(__u64 *ctx)
{
	__u64 vma = ARGUMENT(2);

	return enter_policy(READ_ADDRESS(vm_area_struct, vma, vm_policy));
}

SEC("fexit")
int mapping_left(__u64 *ctx)
{
	__u64 vma = ARGUMENT(2);

	return leave_policy(READ_ADDRESS(vm_area_struct, vma, vm_policy));
}

static __always_inline __u64 mapping_policy_of(__u64 key)
{
	__u64 *policy = bpf_map_lookup_elem(&mapping_policies, &key);

	return policy ? *policy : 0;
}

static __always_inline __u32 mode_of(__u64 policy)
{
	return READ(mempolicy, policy, flags) & MPOL_F_LOCAL ? MPOL_LOCAL :
							       READ(mempolicy, policy, mode);
}

static __always_inline void note_policy(struct raw_policy *raw, __u64 policy)
{
	raw->mode = policy ? mode_of(policy) : MPOL_DEFAULT;
	if (!policy || raw->mode == MPOL_LOCAL)
		return;
	if (raw->mode == MPOL_PREFERRED && !bpf_core_field_exists(struct mempolicy, nodes)) {
		__u64 node = (__u16)READ(mempolicy, policy, v.preferred_node) % NODE_IDS;

		raw->nodes[node / 64] = 1ULL << node % 64;
		return;
	}
	bpf_probe_read_kernel(raw->nodes, config.nodemask_bytes, (void *)policy_nodemask(policy));
}

__noinline int note_confinement(__u64 key, __u64 task)
{
	struct work *work = find(key);
	__u64 set = READ_ADDRESS(task_struct, task, cgroups), css, folder;
	struct raw_decision *decision;
	const char *name;

	if (!work)
		return 0;
	decision = &work->decision;
	note_policy(&decision->task_policy, task_policy(task));
	note_policy(&decision->mapping_policy, mapping_policy_of(key));
	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id___why, cpuset_cgrp_id))
		return 0;
	css = ELEMENT(css_set, set, subsys, KERNEL_VALUE(cgroup_subsys_id___why, cpuset_cgrp_id));
	folder = READ_ADDRESS(cgroup_subsys_state___why, css, cgroup, kn);
	name = READ(kernfs_node___why, folder, name);
	bpf_probe_read_kernel_str(decision->cpuset, sizeof(decision->cpuset), name);
	bpf_probe_read_kernel(decision->cpuset_nodes, config.nodemask_bytes,
			      (void *)task_cpuset(task));
	return 0;
}

/* The caller gives the allocator a node's list of zones, and a mask that can rule some out. */
__noinline int chooser_of(__u64 key, __u64 task)
{
	__u64 of_mapping = mapping_policy_of(key), policy = of_mapping, zones, pgdat;
	struct work *work = find(key);
	__u32 first, wanted, asked, mode;

	if (!work)
		return BY_CALLER;
	wanted = work->decision.wanted_node;
	zones = FIELD_ADDRESS(zonelist, work->zonelist, _zonerefs);
	first = READ(zoneref, zones, zone, node);
	if (work->nodemask && work->nodemask == task_cpuset(task) &&
	    !mask_has(work->nodemask, first))
		return BY_CPUSET;
	if (!policy && !IS_INTERRUPT_KEY(key))
		policy = task_policy(task);
	mode = policy ? mode_of(policy) : MPOL_LOCAL;
	/* The list of a node without memory begins with its neighbour. */
	pgdat = work->zonelist - bpf_core_field_offset(struct pglist_data, node_zonelists);
	asked = work->decision.gfp & gfp_masks.this_node ? wanted :
							   READ(pglist_data, pgdat, node_id);
	/* These two only rule nodes out, so they chose nothing if the CPU's first node remains. */
	if ((mode == MPOL_BIND || mode == MPOL_PREFERRED_MANY) && wanted == first &&
	    asked == work->decision.cpu_node)
		return BY_CPU;
	if (mode != MPOL_LOCAL && policy_names(policy, mode, wanted))
		return of_mapping ? BY_MAPPING_POLICY : BY_TASK_POLICY;
	return asked == work->decision.cpu_node ? BY_CPU : BY_CALLER;
}
