// SPDX-License-Identifier: GPL-2.0-only
/* Whether the settings for memory tiers suit the tiers that there are. */
#include "cmd/doctor/doctor.h"

#include <math.h>

#define DEMOTION_ON "echo true > /sys/kernel/mm/numa/demotion_enabled"
#define BALANCING_IS(mode) PHRASE("sysctl kernel.numa_balancing=%d", mode)

/* A slow node's weight is wrong if it is this many times what its bandwidth calls for. */
#define OVERWEIGHT 2.0
/* Larger weights make runs of pages so long that small buffers are not spread any more. */
#define MOST_ADVISED_WEIGHT 32

static int64_t balancing_of(const struct checkup *checkup)
{
	return setting_of(checkup, SETTING_NUMA_BALANCING);
}

static bool any_fast_node_is_full(const struct checkup *checkup)
{
	host_for_each_node(node, &checkup->host)
		if (idset_count(&node->cpus) && node_is_nearly_full(node, node->free_bytes))
			return true;
	return false;
}

static void find_demotion_off(const struct checkup *checkup, struct findings *findings)
{
	const struct tiering *tiering = &checkup->tiering;
	struct finding *finding;

	if (tiering->demotes || !tiering->demotion_is_known)
		return;
	finding = findings_add(
		findings, "demotion_off",
		tiering->promotes || any_fast_node_is_full(checkup) ? SEVERITY_WARNING :
								      SEVERITY_INFO,
		xasprintf("The kernel has a slow tier on %s, but demotion is off. When the fast "
			  "nodes are full, new pages land in slow memory however hot they are, and "
			  "cold pages %s.",
			  NODES_TEXT(&tiering->lower),
			  tiering->promotes ? "are evicted or swapped to make room for promotion" :
					      "keep the fast memory until they are evicted"),
		xstrdup("Leave it off if programs choose that memory themselves, by a binding or by "
			"weighted interleave. To have cold pages moved there, and hot ones back, at "
			"the cost of the copying and of hint faults:"));
	finding_add_command(finding, DEMOTION_ON);
	if (tiering->promotion_is_known && !tiering->promotes)
		finding_add_command(finding,
				    BALANCING_IS((int)(balancing_of(checkup) & BALANCING_NORMAL) |
						 BALANCING_TIERING));
}

static void find_promotion_off(const struct checkup *checkup, struct findings *findings)
{
	const struct tiering *tiering = &checkup->tiering;
	int normal = (int)(balancing_of(checkup) & BALANCING_NORMAL);
	struct finding *finding;

	if (!tiering->demotes || tiering->promotes || !tiering->promotion_is_known)
		return;
	finding = findings_add(
		findings, "promotion_off", normal ? SEVERITY_INFO : SEVERITY_WARNING,
		xasprintf(
			"Reclaim demotes cold pages to %s, but with numa_balancing=%d %s.",
			NODES_TEXT(&tiering->lower), normal,
			normal ? "those that become hot again come back only while a fast node has "
				 "free memory" :
				 "nothing brings back those that become hot again"),
		xstrdup("To have hot pages promoted, at the cost of hint faults on slow memory:"));
	finding_add_command(finding, BALANCING_IS(normal | BALANCING_TIERING));
}

static void find_promotion_only(const struct checkup *checkup, struct findings *findings)
{
	struct finding *finding;

	if (balancing_of(checkup) != BALANCING_TIERING || host_nr_cpu_nodes(&checkup->host) < 2)
		return;
	finding = findings_add(
		findings, "promotion_only", SEVERITY_INFO,
		xasprintf(
			"numa_balancing=2 only promotes hot pages from %s. Nothing moves pages or "
			"tasks between the %d nodes that have CPUs.",
			NODES_TEXT(&checkup->tiering.lower), host_nr_cpu_nodes(&checkup->host)),
		xstrdup("That is right if the services are pinned. To have both, at the cost of hint "
			"faults on all memory:"));
	finding_add_command(finding, BALANCING_IS(BALANCING_NORMAL | BALANCING_TIERING));
}

static void find_no_tier(const struct checkup *checkup, struct findings *findings)
{
	const struct tiering *tiering = &checkup->tiering;
	/* Whoever chose this mode wanted some balancing, and gets none. */
	bool loses_balancing =
		balancing_of(checkup) == BALANCING_TIERING && host_nr_cpu_nodes(&checkup->host) > 1;
	char *text = xstrdup("The kernel has no slow tier of memory.");
	struct finding *finding;

	if (tiering->demotes)
		text_append(&text, " Demotion is on, but has nowhere to move pages, so reclaim "
				   "evicts them as usual.");
	if (tiering->promotes && balancing_of(checkup) & BALANCING_NORMAL)
		text_append(&text, " numa_balancing=3 has nothing to promote, and acts like 1.");
	else if (tiering->promotes)
		text_append(&text, " numa_balancing=2 is promotion only, so it balances nothing.");
	finding = findings_add(
		findings, "tiering_without_tier",
		loses_balancing ? SEVERITY_WARNING : SEVERITY_INFO, text,
		xstrdup("If the machine has CXL or persistent memory, \"daxctl list\" shows whether it "
			"is online as system RAM."));
	if (!loses_balancing)
		return;
	text_append(&finding->advice, " Otherwise take mode 0 for no balancing. To balance between "
				      "the nodes, at the cost of hint faults:");
	finding_add_command(finding, BALANCING_IS(BALANCING_NORMAL));
}

static void find_misplaced(const struct checkup *checkup, struct findings *findings)
{
	const struct tiering *tiering = &checkup->tiering;
	const struct node *first = host_node(&checkup->host, idset_next(&tiering->misplaced, -1));

	if (!first)
		return;
	findings_add(
		findings, "slow_node_untiered",
		tiering->demotes || tiering->promotes ? SEVERITY_WARNING : SEVERITY_INFO,
		xasprintf("The firmware calls the memory of %s slow (node %d is read %s), but the "
			  "kernel has it in no tier below DRAM. Nothing is demoted to it or "
			  "promoted from it, and it fills like any remote node.",
			  NODES_TEXT(&tiering->misplaced), first->id,
			  first->latency_ns > 0 ? PHRASE("in %s ns", FIGURE(first->latency_ns)) :
						  PHRASE("at %s/s", BYTES(first->bytes_per_s))),
		xstrdup("Older kernels give a lower tier only to memory that the dax_kmem driver adds. "
			"Use a newer kernel, or have the firmware mark the memory as specific-purpose "
			"and add it with \"daxctl reconfigure-device --mode=system-ram\". Until then, "
			"cpuset.mems keeps a service off it. An accelerator's memory needs no cure."));
}

static bool is_weighed(const struct checkup *checkup, const struct node *node)
{
	return checked_of(checkup, node)->weight > 0 && node->bytes_per_s > 0 &&
	       !idset_has(&checkup->tiering.devices, node->id);
}

/* The pages that the node gets for each byte a second that it can deliver. */
static double burden_of(const struct checkup *checkup, const struct node *node)
{
	return (double)checked_of(checkup, node)->weight / (double)node->bytes_per_s;
}

static void add_weight_commands(const struct checkup *checkup, struct finding *finding)
{
	double least = INFINITY, most = 0, unit;

	host_for_each_node(node, &checkup->host) {
		if (!is_weighed(checkup, node))
			continue;
		least = fmin(least, (double)node->bytes_per_s);
		most = fmax(most, (double)node->bytes_per_s);
	}
	unit = fmax(least, most / MOST_ADVISED_WEIGHT);
	host_for_each_node(node, &checkup->host) {
		long weight = MAX(lround((double)node->bytes_per_s / unit), 1);

		if (is_weighed(checkup, node) && weight != checked_of(checkup, node)->weight)
			finding_add_command(finding, PHRASE("echo %ld > " WEIGHT_DIR "/node%d",
							    weight, node->id));
	}
}

/* To give slow memory less than its bandwidth allows is a fair choice, which favours latency. */
static void find_wrong_weights(const struct checkup *checkup, struct findings *findings)
{
	const struct node *fast = NULL, *slow = NULL;
	bool are_set = false;

	host_for_each_node(node, &checkup->host) {
		if (!is_weighed(checkup, node))
			continue;
		are_set |= checked_of(checkup, node)->weight != 1;
		if (idset_count(&node->cpus) &&
		    (!fast || burden_of(checkup, node) > burden_of(checkup, fast)))
			fast = node;
		if (host_is_slow(&checkup->host, node->id) &&
		    (!slow || burden_of(checkup, node) > burden_of(checkup, slow)))
			slow = node;
	}
	if (!fast || !slow || checkup->tiering.weights_are_automatic ||
	    burden_of(checkup, slow) < OVERWEIGHT * burden_of(checkup, fast) ||
	    checked_of(checkup, fast)->weight >=
		    MOST_ADVISED_WEIGHT * checked_of(checkup, slow)->weight)
		return;
	add_weight_commands(
		checkup,
		findings_add(
			findings, "interleave_weights_wrong",
			are_set ? SEVERITY_WARNING : SEVERITY_INFO,
			xasprintf(
				"Weighted interleave gives nodes %d and %d pages in the ratio %d:%d, "
				"but they deliver %s/s and %s/s. A program with that policy waits "
				"for node %d.",
				fast->id, slow->id, (int)checked_of(checkup, fast)->weight,
				(int)checked_of(checkup, slow)->weight, BYTES(fast->bytes_per_s),
				BYTES(slow->bytes_per_s), slow->id),
			xstrdup("Only programs that ask for that policy are affected, and only their new "
				"pages. To follow the firmware's bandwidths, which uses up the fast "
				"memory sooner:")));
}

void find_in_tiering(const struct checkup *checkup, struct findings *findings)
{
	const struct tiering *tiering = &checkup->tiering;

	find_misplaced(checkup, findings);
	if (idset_count(&tiering->lower)) {
		find_demotion_off(checkup, findings);
		find_promotion_off(checkup, findings);
		find_promotion_only(checkup, findings);
	} else if (tiering->is_flat && !idset_count(&tiering->misplaced) &&
		   (tiering->demotes || tiering->promotes)) {
		find_no_tier(checkup, findings);
	}
	find_wrong_weights(checkup, findings);
}
