/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared declarations, and accessors for everything that differs between kernels. */
#ifndef NUMATRACE_LAB_INTERNAL_H
#define NUMATRACE_LAB_INTERNAL_H

#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <linux/version.h>

#include "numatrace_lab.h"

#ifndef CONFIG_NUMA
#error "numatrace_lab needs a kernel with CONFIG_NUMA"
#endif

/*
 * MAX_ORDER changed its meaning in 6.4 and its name in 6.8. MAX_ORDER_NR_PAGES is the same in
 * every kernel, so derive the largest order from that.
 */
#define LAB_MAX_ORDER ilog2(MAX_ORDER_NR_PAGES)

static inline struct per_cpu_pages *lab_cpu_list(struct zone *zone, int cpu)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 14, 0)
	return &per_cpu_ptr(zone->pageset, cpu)->pcp;
#else
	return per_cpu_ptr(zone->per_cpu_pageset, cpu);
#endif
}

/* How far a CPU's own count of the zone's pages may go before it is added to the zone's. */
static inline int lab_stat_threshold(struct zone *zone)
{
#if !defined(CONFIG_SMP)
	return 0;
#elif LINUX_VERSION_CODE < KERNEL_VERSION(5, 14, 0)
	return raw_cpu_ptr(zone->pageset)->stat_threshold;
#else
	return raw_cpu_ptr(zone->per_cpu_zonestats)->stat_threshold;
#endif
}

/* Free pages that the watermark check sets aside for atomic requests of high order. */
static inline unsigned long lab_highatomic_pages(struct zone *zone)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
	return READ_ONCE(zone->nr_reserved_highatomic);
#else
	return READ_ONCE(zone->nr_free_highatomic);
#endif
}

/*
 * A set of allocated blocks. Each is linked into a list through its first struct page, so that
 * keeping track of a block needs no further allocation.
 */
struct lab_blocks {
	struct list_head by_order[LAB_MAX_ORDER + 1];
	unsigned long pages;
};

/* The state of one open file of the device. */
struct lab_user {
	struct mutex lock; /* protects the fields below */
	struct lab_blocks allocated; /* taken by LAB_ALLOC */
	struct lab_blocks held[]; /* taken by LAB_HOLD, indexed by node */
};

/* Call once per step of a long loop. Returns -EINTR if the caller is being killed. */
static inline int lab_yield(void)
{
	cond_resched();
	return fatal_signal_pending(current) ? -EINTR : 0;
}

static inline bool lab_node_has_memory(u32 node)
{
	return node < nr_node_ids && node_state(node, N_MEMORY);
}

/* blocks.c */
void lab_blocks_init(struct lab_blocks *blocks);
void lab_blocks_add(struct lab_blocks *blocks, struct page *page, unsigned int order);
bool lab_blocks_free_one(struct lab_blocks *blocks);
void lab_blocks_free(struct lab_blocks *blocks);
unsigned long lab_spare_pages(void);

/*
 * The ioctl handlers. Each works on a kernel copy of its argument. The outputs are copied back
 * to user space even if the handler fails.
 */
int lab_alloc(struct lab_user *user, struct lab_alloc *request);
int lab_hold(struct lab_user *user, struct lab_hold *request);
int lab_zones(struct lab_zones *request);
int lab_cache(const struct lab_cache *request);

#endif
