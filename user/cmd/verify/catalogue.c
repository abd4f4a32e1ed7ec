// SPDX-License-Identifier: GPL-2.0-only
/*
 * The cases, and what the documentation promises for each. Unless another page is
 * named, that is the kernel's Documentation/admin-guide/sysctl/vm.rst.
 */

#include "cmd/verify/case.h"
#include "sys/settings.h"

/* Cases outside the grid use mode 7, so that they behave alike under both LRUs. */
#define EVERY_BIT (RECLAIM_ZONE | RECLAIM_WRITE | RECLAIM_UNMAP)

const char *const fill_names[NR_FILLS] = { "clean", "mapped", "dirty", "tmpfs", "anon", "slab" };

static const struct departure no_file_writeback = {
	"no-file-writeback",
	"reclaim in an allocating task never writes file pages; at most it wakes the flusher",
};

static const struct departure swap_needs_write = {
	"swap-needs-write",
	"swapping out is a write, which bit 4 does not allow without bit 2",
};

static const struct departure slab_starts_pass = {
	"slab-starts-pass",
	"slab above min_slab_ratio starts a pass whatever min_unmapped_ratio says",
};

static const struct verify_case off_grid[] = {
	{ "unmapped-ratio", EVERY_BIT, .unmapped = UNMAPPED_ABOVE_FILL, .promise = PROMISE_NO_PASS,
	  .why = "the cache is just below min_unmapped_ratio" },
	{ "slab-above", EVERY_BIT, FILL_SLAB, .unmapped = UNMAPPED_ZERO, .slab_over_limit = true,
	  .promise = PROMISE_SHRINK, .why = "reclaimable slab is above min_slab_ratio" },
	{ "slab-below", EVERY_BIT, FILL_SLAB, .unmapped = UNMAPPED_ABOVE_FILL,
	  .promise = PROMISE_NO_PASS, .why = "both slab and cache are below their ratios" },
	{ "slab-alone", EVERY_BIT, FILL_SLAB, .unmapped = UNMAPPED_ABOVE_FILL,
	  .slab_over_limit = true, .promise = PROMISE_NO_PASS, .departure = &slab_starts_pass,
	  .why = "no reclaim is to occur while the cache is below min_unmapped_ratio" },
	{ "distance-boot", .promise = PROMISE_OFF_AT_BOOT,
	  .why = "the mode is off by default, however distant the nodes" },
	{ "distance-near", EVERY_BIT, .route = ROUTE_VIA_NEAR,
	  .why = "falling back to a full node within the reclaim distance is not described" },
	{ "distance-far", EVERY_BIT, .route = ROUTE_VIA_FAR,
	  .why = "falling back to a full node beyond the reclaim distance is not described" },
	{ "bind-0", 0, .route = ROUTE_BIND, .promise = PROMISE_CONFINED,
	  .why = "bound memory comes from the policy's nodes alone (numa_memory_policy.rst)" },
	{ "bind-7", EVERY_BIT, .route = ROUTE_BIND, .promise = PROMISE_CONFINED,
	  .why = "bound memory comes from the policy's nodes alone (numa_memory_policy.rst)" },
	{ "preferred-0", 0, .route = ROUTE_PREFERRED, .promise = PROMISE_SPILL,
	  .why = "a preferred node that is full gives way to others (numa_memory_policy.rst)" },
	{ "preferred-7", EVERY_BIT, .route = ROUTE_PREFERRED, .promise = PROMISE_RECLAIM,
	  .why = "reclaim is on, and the preferred node is the local one" },
	{ "preferred-remote", EVERY_BIT, .route = ROUTE_REMOTE_CPU,
	  .why = "reclaim on behalf of another node's CPU is not described" },
	{ "interleave-0", 0, .route = ROUTE_INTERLEAVE, .promise = PROMISE_SPILL,
	  .why = "in mode 0 other nodes serve a full node's share" },
	{ "interleave-7", EVERY_BIT, .route = ROUTE_INTERLEAVE, .promise = PROMISE_RECLAIM,
	  .why = "reclaim is on, and every other page wants the local node" },
	{ "cpuset-0", 0, .route = ROUTE_CPUSET, .promise = PROMISE_CONFINED,
	  .why = "a task's memory comes from its cpuset.mems alone (cgroup-v2.rst)" },
	{ "huge-0", 0, .request = REQUEST_HUGE_PAGES,
	  .why = "whether a huge page is worth reclaim or another node is not described" },
	{ "huge-7", EVERY_BIT, .request = REQUEST_HUGE_PAGES,
	  .why = "whether a huge page is worth reclaim or another node is not described" },
	{ "kernel-7", EVERY_BIT, .request = REQUEST_KERNEL, .promise = PROMISE_RECLAIM,
	  .why = "reclaim is on, and a GFP_KERNEL request may wait for it" },
	{ "nowait-7", EVERY_BIT, .request = REQUEST_NOWAIT, .promise = PROMISE_SPILL,
	  .why = "a GFP_NOWAIT request does no reclaim of its own (memory-allocation.rst)" },
};

static void expect(struct verify_case *c, enum promise promise, const char *why)
{
	c->promise = promise;
	c->why = why;
}

/* Set what the documentation promises for this fill, in a mode that has bit 1. */
static void expect_of_fill(struct verify_case *c)
{
	bool may_write = c->mode & RECLAIM_WRITE, may_swap = c->mode & RECLAIM_UNMAP;

	if (c->fill == FILL_CLEAN) {
		expect(c, PROMISE_RECLAIM,
		       "bit 1 turns reclaim on, and unmapped cache is above min_unmapped_ratio");
	} else if (c->fill == FILL_MAPPED && may_swap) {
		expect(c, PROMISE_NOTHING,
		       "bit 4 is described as swapping, not as unmapping files");
	} else if (c->fill == FILL_MAPPED) {
		expect(c, PROMISE_SPILL, "only unmapped pages count towards min_unmapped_ratio");
	} else if (c->fill == FILL_DIRTY && may_write) {
		expect(c, PROMISE_WRITE, "bit 2 lets reclaim write dirty pages out");
		c->departure = &no_file_writeback;
	} else if (c->fill == FILL_DIRTY) {
		expect(c, PROMISE_SPILL, "writing dirty pages out takes bit 2");
	} else if (may_swap) {
		expect(c, PROMISE_RECLAIM, "bit 4 lets reclaim swap, to keep allocations local");
		c->departure = may_write ? NULL : &swap_needs_write;
	} else {
		expect(c, PROMISE_SPILL, "swapping takes bit 4");
	}
}

static struct verify_case grid_case(enum fill_kind fill, int mode)
{
	struct verify_case c = { .mode = mode, .fill = fill, .in_grid = true };

	snprintf(c.name, sizeof(c.name), "%s-%d", fill_names[fill], mode);
	/* Anonymous memory never counts towards the ratio, which would hide what the bits do. */
	if (fill == FILL_ANON)
		c.unmapped = UNMAPPED_ZERO;
	if (!mode)
		expect(&c, PROMISE_SPILL, "in mode 0 there is no reclaim, and other nodes serve");
	else if (mode & RECLAIM_ZONE)
		expect_of_fill(&c);
	else
		expect(&c, PROMISE_NOTHING, "bits 2 and 4 are not described without bit 1");
	c.only_with_all = fill != FILL_CLEAN && c.promise == PROMISE_NOTHING;
	return c;
}

const struct verify_case *verify_cases(size_t *count)
{
	static struct verify_case cases[NR_GRID_FILLS * NR_MODES + ARRAY_SIZE(off_grid)];

	*count = 0;
	for (enum fill_kind fill = 0; fill < NR_GRID_FILLS; fill++)
		for (int mode = 0; mode < NR_MODES; mode++)
			cases[(*count)++] = grid_case(fill, mode);
	for (size_t i = 0; i < ARRAY_SIZE(off_grid); i++)
		cases[(*count)++] = off_grid[i];
	return cases;
}

const char *promise_text(enum promise promise)
{
	static const char *const texts[] = {
		[PROMISE_NOTHING] = "nothing promised",
		[PROMISE_SPILL] = "the fill stays and new pages spill",
		[PROMISE_NO_PASS] = "no reclaim pass starts",
		[PROMISE_RECLAIM] = "the fill is reclaimed and new pages stay",
		[PROMISE_CONFINED] = "every new page stays on the node",
		[PROMISE_WRITE] = "reclaim writes the fill out",
		[PROMISE_SHRINK] = "the slab shrinks",
		[PROMISE_OFF_AT_BOOT] = "the kernel boots in mode 0",
	};

	return texts[promise];
}
