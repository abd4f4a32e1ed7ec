// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/loader.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <numaif.h>
#include <sys/param.h>
#include <unistd.h>

#include "sys/pages.h"

/* A page can be moved before its node is asked for, and a hook can be skipped. */
#define MOST_TRIES 8

static int judge_gfp(uint32_t inode_gfp, struct features *features)
{
	if (!feature_on(features, FEATURE_REQUEST_FLAGS))
		return 0;
	if (!features->gfp.name)
		features->gfp = gfp_layout_fitting(inode_gfp);
	if (gfp_is_for_user(&features->gfp, inode_gfp))
		return 0;
	feature_disable(features, FEATURE_REQUEST_FLAGS,
			"the kernel's GFP flags failed the check at the start (%#x for user pages)",
			inode_gfp);
	return -EAGAIN;
}

/* kswapd has all three flags that the programs use, and this process has none of them. */
static int judge_task_flags(const struct calibration *seen, struct features *features)
{
	static const char reason[] = "the kernel's task flags failed the check at the start";
	static const enum feature tell_reclaimers[] = { FEATURE_SKIPS, FEATURE_KSWAPD_SHARES,
							FEATURE_EVICTIONS };
	/* Without the memory controller there is no way to kswapd, and its flags read as 0. */
	uint32_t wrong = seen->own_flags | (seen->kswapd_flags ? ~seen->kswapd_flags : 0);
	int err = 0;

	/* The stalls of kernel threads are not counted, so with this flag wrong none may be. */
	if (wrong & PF_KTHREAD) {
		feature_disable(features, FEATURE_TASKS, reason);
		return -EAGAIN;
	}
	for (size_t i = 0; i < ARRAY_SIZE(tell_reclaimers); i++) {
		if (wrong & (PF_KSWAPD | PF_MEMALLOC) && feature_on(features, tell_reclaimers[i])) {
			feature_disable(features, tell_reclaimers[i], reason);
			err = -EAGAIN;
		}
	}
	return err;
}

static int judge_context(const struct calibration *seen, struct features *features)
{
	if (seen->finds_own_context || features->config.preempt_count_home == PREEMPT_HIDDEN)
		return 0;
	features->config.preempt_count_home = PREEMPT_HIDDEN;
	feature_disable(features, FEATURE_INTERRUPTS,
			"the kernel's preemption count failed the check at the start");
	return -EAGAIN;
}

int judge_landmarks(const struct calibration *seen, struct features *features)
{
	int err = judge_gfp(seen->inode_gfp, features);

	err = err ?: judge_task_flags(seen, features);
	return err ?: judge_context(seen, features);
}

/* The highest node that this process may use, because node 0 would hide wrong bits. */
static int last_allowed_node(void)
{
	struct idset allowed = {};
	int last = UNKNOWN;

	if (!get_mempolicy(NULL, allowed.words, NODE_IDS + 1, NULL, MPOL_F_MEMS_ALLOWED))
		idset_for_each(node, &allowed)
			last = node;
	return last;
}

int calibrate_landmarks(struct numatrace_bpf *bpf, struct features *features)
{
	struct calibration *seen = &bpf->bss->calibration;
	struct gfp_layout unknown = {};
	int ends[2], err;

	/* A new inode has the GFP flags of a user page, and a pipe never changes them. */
	err = pipe2(ends, O_CLOEXEC) ? -errno : 0;
	if (!err) {
		seen->pipe_fd = ends[0];
		seen->node = MAX(last_allowed_node(), 0);
		err = bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.read_landmarks), NULL);
		close(ends[0]);
		close(ends[1]);
	}
	if (err) {
		feature_disable(features, FEATURE_TASKS,
				"the check at the start could not run (%s)", strerror(-err));
		return err;
	}
	err = judge_landmarks(seen, features);
	bpf->bss->gfp_masks = gfp_masks_of(
		feature_on(features, FEATURE_REQUEST_FLAGS) ? &features->gfp : &unknown);
	return err;
}

/* Besides the page there are its page tables, and what interrupts allocated. */
enum page_verdict judge_sightings(const struct calibration *seen, const struct features *features,
				  struct known_page page)
{
	enum page_verdict verdict = PAGE_NOT_SEEN;

	for (uint32_t i = 0; i < MIN(seen->nr_sightings, NR_SIGHTINGS); i++) {
		const struct sighting *sighting = &seen->sightings[i];

		if (sighting->order || !gfp_is_for_user(&features->gfp, sighting->gfp))
			continue;
		if (page.node >= 0 && sighting->node != (uint32_t)page.node)
			verdict = MAX(verdict, PAGE_ON_WRONG_NODE);
		else if (reads_numa_counts(features) &&
			 (page.wanted < 0 ? sighting->wanted == NO_NODE :
					    sighting->wanted != (uint32_t)page.wanted))
			verdict = PAGE_NOT_COUNTED;
		else
			return PAGE_SEEN;
	}
	return verdict;
}

/* A container's system-call filter may refuse to set a policy or to name a page's node. */
static struct known_page allocate_known_page(struct calibration *seen)
{
	struct known_page page = { last_allowed_node(), UNKNOWN };
	struct region region = {};
	struct idset nodes = {};

	if (region_map(&region, 1, false))
		return page;
	if (page.wanted >= 0)
		idset_add(&nodes, page.wanted);
	if (page.wanted >= 0 &&
	    mbind(region.start, region.bytes, MPOL_PREFERRED, nodes.words, NODE_IDS + 1, 0))
		page.wanted = UNKNOWN;
	seen->nr_sightings = 0;
	pages_write(region.start, region.bytes);
	if (get_mempolicy(&page.node, NULL, 0, region.start, MPOL_F_NODE | MPOL_F_ADDR))
		page.node = UNKNOWN;
	region_unmap(&region);
	return page;
}

int calibrate_allocation(struct numatrace_bpf *bpf, struct features *features)
{
	struct calibration *seen = &bpf->bss->calibration;
	enum page_verdict verdict =
		feature_on(features, FEATURE_ALLOCATIONS) ? PAGE_NOT_SEEN : PAGE_SEEN;

	for (int i = 0; verdict != PAGE_SEEN && i < MOST_TRIES; i++)
		verdict = judge_sightings(seen, features, allocate_known_page(seen));
	seen->watched_task = 0;
	if (verdict == PAGE_SEEN)
		return 0;
	if (verdict == PAGE_NOT_COUNTED)
		feature_disable(features, FEATURE_WANTED_NODE,
				"the kernel's counts of allocations failed the check at the start");
	else if (verdict == PAGE_NOT_SEEN)
		feature_disable(features, FEATURE_ALLOCATIONS,
				"the tracepoint mm_page_alloc failed the check at the start");
	else
		feature_disable(features, FEATURE_TASKS,
				"the node in a page's flags failed the check at the start");
	return -EAGAIN;
}
