/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel as the programs see it: only the fields that they read, and one
 * accessor for each thing that differs between kernels. Kernel addresses travel
 * as __u64, because a global BPF function takes nothing but scalars.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "records.h"

extern const volatile struct config config;
extern struct gfp_masks gfp_masks;

/*
 * These have had the same values in every kernel with BTF. They are macros there, and
 * docs/limits.md says which of them the start can check.
 */
#define PFA_SPREAD_PAGE 0x02
#define COSTLY_ORDER 3
#define GFP_RECLAIMABLE 0x10
#define TNF_FAULT_LOCAL 0x08
#define VM_NORESERVE 0x200000
#define LRU_ACTIVE 1
#define LIST_POISON 0x100 /* the low half of what list_del() leaves as the next entry */
/* Serving a soft interrupt, or any bit of the hard-interrupt and NMI counts. */
#define PREEMPT_INTERRUPT_MASK 0x7fff0100
enum { MPOL_DEFAULT, MPOL_PREFERRED, MPOL_BIND, MPOL_INTERLEAVE, MPOL_LOCAL, MPOL_PREFERRED_MANY };

/* The values of these come from the running kernel. */
enum pageflags { PG_head, PG_swapbacked, PG_lru, PG_uptodate, PG_workingset, PG_active };
enum bpf_func_id___kernel { BPF_FUNC_get_current_task_btf___kernel };
enum vm_fault_reason { VM_FAULT_MAJOR, VM_FAULT_RETRY };
enum numa_stat_item { NUMA_HIT, NUMA_MISS, NUMA_FOREIGN, NUMA_LOCAL, NUMA_OTHER };
enum pgdat_flags { PGDAT_RECLAIM_LOCKED };
enum cgroup_subsys_id { memory_cgrp_id };
enum node_stat_item {
	NR_INACTIVE_FILE,
	NR_ACTIVE_FILE,
	NR_FILE_MAPPED,
	NR_FILE_DIRTY,
	NR_SLAB_RECLAIMABLE_B,
};
enum oom_constraint___kernel { CONSTRAINT_CPUSET, CONSTRAINT_MEMORY_POLICY, CONSTRAINT_MEMCG };

typedef struct {
	int counter;
} atomic_t;
typedef struct {
	long counter;
} atomic_long_t;
typedef struct {
	unsigned long bits[1];
} nodemask_t;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
/* clang-format off */
struct list_head { struct list_head *next; };
struct hlist_node { struct hlist_node *next; };
struct hlist_head { struct hlist_node *first; };
struct rb_node { struct rb_node *rb_right, *rb_left; };
struct rb_root { struct rb_node *rb_node; };
struct rb_root_cached { struct rb_root rb_root; };
struct wait_queue_head { struct list_head head; };

struct upid { int nr; struct pid_namespace *ns; };
struct pid { unsigned int level; struct upid numbers[1]; };
struct signal_struct { atomic_t live; int group_exit_code; struct mm_struct *oom_mm; };
struct kernfs_node { __u64 id; };
struct cgroup_subsys_state { struct cgroup_subsys_state *parent; };
struct cgroup_root { int hierarchy_id; };
struct cgroup { struct cgroup_subsys_state self; struct kernfs_node *kn; struct cgroup_root *root; };
struct cgrp_cset_link { struct cgroup *cgrp; struct list_head cgrp_link; };
struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
	struct list_head cgrp_links;
};
struct fdtable { struct file **fd; };
struct files_struct { struct fdtable *fdt; };
struct mempolicy { unsigned short mode, flags; nodemask_t nodes; union { short preferred_node; } v; };
struct reclaim_state { int unused; };
struct bpf_array { void *pptrs[0]; };
struct thread_info { __u64 preempt_count; };
struct rq { __u32 cpu; };
struct cfs_rq { struct rq *rq; };
struct sched_entity { struct cfs_rq *cfs_rq; };
struct task_struct {
	struct thread_info thread_info;
	unsigned int flags;
	unsigned long atomic_flags;
	struct sched_entity se;
	int pid;
	int exit_code;
	__u64 start_time;
	unsigned long nvcsw, min_flt, maj_flt;
	char comm[COMM_SIZE];
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct signal_struct *signal;
	struct files_struct *files;
	struct css_set *cgroups;
	struct mm_struct *mm;
	struct mempolicy *mempolicy;
	nodemask_t mems_allowed;
	struct reclaim_state *reclaim_state;
	unsigned int memcg_nr_pages_over_high;
};
struct mm_struct { struct task_struct *owner; struct rb_root mm_rb; };
struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_pgoff;
	struct rb_node vm_rb;
	struct mm_struct *vm_mm;
	struct file *vm_file;
	struct mempolicy *vm_policy;
};
struct vm_fault { struct vm_area_struct *vma; };
struct anon_vma { struct rb_root_cached rb_root; };
struct anon_vma_chain { struct vm_area_struct *vma; struct rb_node rb; };

struct free_area { unsigned long nr_free; };
struct per_cpu_zonestat { unsigned long vm_numa_event[1]; };
struct per_cpu_pageset { __u16 vm_numa_stat_diff[1]; };
struct zone {
	struct per_cpu_zonestat *per_cpu_zonestats;
	struct per_cpu_pageset *pageset;
	unsigned long watermark_boost;
	int node;
	struct pglist_data *zone_pgdat;
	struct free_area free_area[1];
	atomic_long_t vm_stat[1];
	atomic_long_t vm_numa_event[1];
};
struct zoneref { struct zone *zone; };
struct zonelist { struct zoneref _zonerefs[1]; };
struct pglist_data {
	struct zonelist node_zonelists[1];
	unsigned long node_spanned_pages;
	int node_id;
	struct wait_queue_head kswapd_wait;
	struct task_struct *kswapd;
	unsigned long min_unmapped_pages;
	unsigned long min_slab_pages;
	unsigned long flags;
	atomic_long_t vm_stat[1];
};
struct lruvec { struct pglist_data *pgdat; };
struct mem_cgroup_per_node { struct lruvec lruvec; };
struct mem_cgroup { struct mem_cgroup_per_node *nodeinfo[0]; };
struct alloc_context {
	nodemask_t *nodemask;
	struct zoneref *preferred_zoneref;
	bool spread_dirty_pages;
};
struct scan_control {
	nodemask_t *nodemask;
	struct mem_cgroup *target_mem_cgroup;
	unsigned int proactive : 1;
	signed char order;
	unsigned int gfp_mask;
	struct reclaim_state reclaim_state;
};
struct kmem_cache { unsigned int allocflags; };
struct hstate { unsigned int order; unsigned int free_huge_pages_node[1]; };
struct hugetlbfs_sb_info { struct hstate *hstate; };
struct oom_control {
	nodemask_t *nodemask;
	struct task_struct *chosen;
	enum oom_constraint___kernel constraint;
};

struct page {
	struct list_head lru;
	struct address_space *mapping;
	unsigned long index;
	unsigned char compound_order;
	atomic_t _mapcount;
};
struct folio { unsigned long index; unsigned long _flags_1; unsigned char _folio_order; };
struct folio_batch { struct folio *folios[1]; };
struct pagevec { struct page *pages[1]; };
struct super_block { __u32 s_dev; unsigned long s_magic; void *s_fs_info; };
struct inode {
	struct super_block *i_sb;
	struct address_space *i_mapping;
	unsigned long i_ino;
	struct hlist_head i_dentry;
	__u32 i_generation;
};
struct file { struct inode *f_inode; struct address_space *f_mapping; };
struct kiocb { struct file *ki_filp; long long ki_pos; };
struct shared_policy { struct rb_root root; };
struct sp_node { unsigned long start, end; struct mempolicy *policy; };
struct shmem_inode_info { struct shared_policy policy; struct inode vfs_inode; };
struct xarray { void *xa_head; };
struct xa_node { unsigned char shift; void *slots[1]; };
struct address_space { struct inode *host; struct xarray i_pages; unsigned int gfp_mask; };
struct qstr { const unsigned char *name; };
struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct hlist_node d_alias;
	union { struct hlist_node d_alias; } d_u;
};
/* clang-format on */
#pragma clang attribute pop

#define DEFINE_MAP(name, kind, key_type, value_type, size) \
	struct {                                           \
		__uint(type, BPF_MAP_TYPE_##kind);         \
		__type(key, key_type);                     \
		__type(value, value_type);                 \
		__uint(max_entries, size);                 \
	} name __weak SEC(".maps")

/* For a table that is often written, so that it shares no line with what every hook reads. */
#define OWN_CACHE_LINES __attribute__((aligned(128)))

#define AT(type, address) ((struct type *)(address))
#define READ(type, address, ...) BPF_CORE_READ(AT(type, address), __VA_ARGS__)
#define READ_ADDRESS(type, address, ...) ((__u64)READ(type, address, __VA_ARGS__))
#define FIELD_ADDRESS(type, address, field) ((address) + bpf_core_field_offset(struct type, field))
#define KERNEL_VALUE(type, name) bpf_core_enum_value(enum type, name)

static __always_inline __u64 word_at(__u64 address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

/* A hook's argument that is a pointer, as a plain number. */
#define ARGUMENT(n) word_at((__u64)&ctx[n])

/* Turn a pointer that the verifier tracks into a plain number, which it lets us pass and hash. */
static __always_inline __u64 address_of(const void *pointer)
{
	return word_at((__u64)&pointer);
}

/*
 * From 5.11 on the running task can be loaded from directly, which is several times cheaper.
 * Do not use it for a pointer: the verifier searches all of BTF for each such load.
 */
#define CURRENT(field)                                           \
	(HAS_TYPED_CURRENT ? bpf_get_current_task_btf()->field : \
			     READ(task_struct, bpf_get_current_task(), field))
#define HAS_TYPED_CURRENT                                     \
	bpf_core_enum_value_exists(enum bpf_func_id___kernel, \
				   BPF_FUNC_get_current_task_btf___kernel)

/* Not 0 while the running task reclaims. */
static __always_inline __u64 current_reclaim_state(void)
{
	return READ_ADDRESS(task_struct, bpf_get_current_task(), reclaim_state);
}

/* The flags are a page's first word, whether that is a long or (6.18) a struct. */
static __always_inline __u32 node_in_flags(__u64 flags)
{
	return flags >> config.node_shift & config.node_mask;
}

static __always_inline bool flags_swap_backed(__u64 flags)
{
	return flags >> KERNEL_VALUE(pageflags, PG_swapbacked) & 1;
}

/* Of the first page of a compound one. */
static __always_inline __u8 compound_order(__u64 page)
{
	if (bpf_core_field_exists(struct folio, _folio_order)) /* 6.1 */
		return READ(folio, page, _folio_order);
	if (bpf_core_field_exists(struct page, compound_order))
		return READ(page, page + bpf_core_type_size(struct page), compound_order);
	return READ(folio, page, _flags_1); /* 6.6 */
}

/* One function for all programs, because each copy of the above has to be relocated. */
__u64 compound_bytes(__u64 page);

static __always_inline bool flags_compound(__u64 flags)
{
	return flags >> KERNEL_VALUE(pageflags, PG_head) & 1;
}

static __always_inline __u64 page_bytes(__u64 page, __u64 flags)
{
	return flags_compound(flags) ? compound_bytes(page) : config.page_bytes;
}

/* The same for a pointer that has a BTF type, without any call for a single page. */
static __always_inline __u64 typed_page_bytes(const struct page *page, __u64 flags)
{
	return flags_compound(flags) ? compound_bytes(address_of(page)) : config.page_bytes;
}

/* An evicted page leaves a shadow in its file. Above two flags it has the page's node. */
static __always_inline __u32 node_in_shadow(__u64 shadow)
{
	return shadow >> 2 & config.node_mask;
}

/* A batch of pages for the LRU lists begins with their number, in a byte. */
static __always_inline __u32 batch_capacity(void)
{
	if (bpf_core_field_exists(struct folio_batch, folios)) /* 5.17 */
		return bpf_core_field_size(struct folio_batch, folios) / 8;
	return bpf_core_field_size(struct pagevec, pages) / 8;
}

static __always_inline __u64 batch_page(__u64 batch, __u64 index)
{
	if (bpf_core_field_exists(struct folio_batch, folios))
		return word_at(FIELD_ADDRESS(folio_batch, batch, folios) + 8 * index);
	return word_at(FIELD_ADDRESS(pagevec, batch, pages) + 8 * index);
}

static __always_inline __u64 page_index(__u64 page)
{
	if (bpf_core_field_exists(struct page, index))
		return READ(page, page, index);
	return READ(folio, page, index); /* 6.16 */
}

/* The same for a pointer that has a BTF type, without a call. */
static __always_inline __u64 typed_page_index(const struct page *page)
{
	if (bpf_core_field_exists(struct page, index))
		return page->index;
	return ((const struct folio *)page)->index;
}

static __always_inline __u64 dentry_of_alias(__u64 alias)
{
	if (bpf_core_field_exists(struct dentry, d_alias)) /* 7.1 */
		return alias - bpf_core_field_offset(struct dentry, d_alias);
	return alias - bpf_core_field_offset(struct dentry, d_u);
}

/*
 * The run queue is a per-CPU variable, so its address leads to this CPU's other ones.
 * Naming such a variable directly would need CONFIG_KALLSYMS_ALL, and on a kernel
 * that lacks the symbol, CAP_SYS_ADMIN.
 */
static __always_inline __u64 running_task_runqueue(__u64 task)
{
	return READ_ADDRESS(task_struct, task, se.cfs_rq, rq);
}

/* *@count_address keeps that of this CPU's preemption count from call to call, and starts as 0. */
static __always_inline bool is_interrupted(__u64 task, __u64 *count_address)
{
	if (config.preempt_count_home == PREEMPT_HIDDEN)
		return false;
	if (config.preempt_count_home == PREEMPT_IN_THREAD_INFO)
		return READ(task_struct, task, thread_info.preempt_count) & PREEMPT_INTERRUPT_MASK;
	if (!*count_address)
		*count_address = running_task_runqueue(task) + config.preempt_count_offset;
	return word_at(*count_address) & PREEMPT_INTERRUPT_MASK;
}

/* One of a zone's counts of allocations on each CPU. Add the CPU's offset to get its address. */
static __always_inline __u64 per_cpu_count(__u64 zone, __u64 item)
{
	if (bpf_core_field_exists(struct zone, per_cpu_zonestats)) /* 5.14 */
		return FIELD_ADDRESS(per_cpu_zonestat, READ_ADDRESS(zone, zone, per_cpu_zonestats),
				     vm_numa_event) +
		       item * sizeof(long);
	return FIELD_ADDRESS(per_cpu_pageset, READ_ADDRESS(zone, zone, pageset),
			     vm_numa_stat_diff) +
	       item * sizeof(__u16);
}

/* How far this CPU's data lie from a per-CPU pointer, by @value of a per-CPU array at @key. */
static __always_inline __u64 this_cpu_offset(const void *array, __u64 key, const void *value)
{
	return address_of(value) -
	       word_at(FIELD_ADDRESS(bpf_array, address_of(array), pptrs) + 8 * key);
}

static __always_inline bool mask_has(__u64 nodemask, __u32 node)
{
	return word_at(nodemask + node / 64 * 8ULL) >> node % 64 & 1;
}

/* The nodes that the task's cpuset allows, or 0 in a kernel without cpusets. */
static __always_inline __u64 task_cpuset(__u64 task)
{
	if (!bpf_core_field_exists(struct task_struct, mems_allowed))
		return 0;
	return FIELD_ADDRESS(task_struct, task, mems_allowed);
}

static __always_inline bool cpuset_allows(__u64 task, __u32 node)
{
	if (!bpf_core_field_exists(struct task_struct, mems_allowed))
		return true;
	return mask_has(task_cpuset(task), node);
}

static __always_inline __u64 policy_nodemask(__u64 policy)
{
	if (bpf_core_field_exists(struct mempolicy, nodes)) /* 5.14 */
		return FIELD_ADDRESS(mempolicy, policy, nodes);
	return FIELD_ADDRESS(mempolicy, policy, v);
}

static __always_inline bool policy_names(__u64 policy, __u32 mode, __u32 node)
{
	if (mode == MPOL_PREFERRED && !bpf_core_field_exists(struct mempolicy, nodes))
		return READ(mempolicy, policy, v.preferred_node) == (int)node;
	return mask_has(policy_nodemask(policy), node);
}

/* The nodes that a policy, which may be 0, binds to; otherwise 0. */
static __always_inline __u64 policy_binding(__u64 policy)
{
	return policy && READ(mempolicy, policy, mode) == MPOL_BIND ? policy_nodemask(policy) : 0;
}

/* The nodes that the task's own policy binds it to, or 0. A mapping's policy does not show. */
static __always_inline __u64 task_binding(__u64 task)
{
	return policy_binding(READ_ADDRESS(task_struct, task, mempolicy));
}

/* The task that a mapping belongs to, or 0: the kernel keeps it only for memory cgroups. */
static __always_inline __u64 mapping_owner(__u64 vma)
{
	if (!bpf_core_field_exists(struct mm_struct, owner))
		return 0;
	return READ_ADDRESS(vm_area_struct, vma, vm_mm, owner);
}

/*
 * The reclaim that the task is running, or 0. Reading it from the task's stack
 * gives the nodemask, which no tracepoint has, and avoids their changing arguments.
 */
static __always_inline __u64 task_scan_control(__u64 task)
{
	__u64 state = READ_ADDRESS(task_struct, task, reclaim_state);

	return state ? state - bpf_core_field_offset(struct scan_control, reclaim_state) : 0;
}

static __always_inline bool scan_is_proactive(__u64 scan)
{
	if (!bpf_core_field_exists(AT(scan_control, scan)->proactive)) /* 6.0 */
		return false;
	return BPF_CORE_READ_BITFIELD_PROBED(AT(scan_control, scan), proactive);
}
