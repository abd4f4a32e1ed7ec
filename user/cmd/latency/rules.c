// SPDX-License-Identifier: GPL-2.0-only
/* The tiers that the measured latencies fall into, and the findings about them. */
#include "cmd/latency/latency.h"

#include <math.h>

#include "judge/judge.h"

/*
 * A new tier starts where latency jumps by this factor. In published tables the
 * smallest step to another socket is 1.33, and steps inside a far socket reach 1.22.
 */
#define TIER_STEP 1.25
/* Latencies within this factor of each other count as equal. */
#define ALIKE 1.10
#define LEAST_BUFFER_IN_CACHES 4
#define MORE_ROOM "Raise the limit, or run latency outside it, for the usual buffer of %s."

static int by_latency(const void *a, const void *b)
{
	const struct path *const *first = a, *const *second = b;

	return COMPARE((*first)->latency_ns.median, (*second)->latency_ns.median);
}

int tiers_assign(struct path *paths, size_t count)
{
	struct path **sorted AUTO_FREE = xcalloc(count, sizeof(*sorted));
	int tiers = 0;

	for (size_t i = 0; i < count; i++)
		sorted[i] = &paths[i];
	sort(sorted, count, sizeof(*sorted), by_latency);
	for (size_t i = 0; i < count; i++) {
		if (!i ||
		    sorted[i]->latency_ns.median > TIER_STEP * sorted[i - 1]->latency_ns.median)
			tiers++;
		sorted[i]->tier = tiers - 1;
	}
	return tiers;
}

struct tier tier_summary(const struct sweep *sweep, int tier)
{
	struct tier summary = { .fastest_ns = INFINITY };

	array_for_each(path, sweep->paths, sweep->nr_paths) {
		if (tier != ALL_TIERS && path->tier != tier)
			continue;
		idset_add(&summary.cpus, path->cpu);
		summary.fastest_ns = fmin(summary.fastest_ns, path->latency_ns.median);
		summary.slowest_ns = fmax(summary.slowest_ns, path->latency_ns.median);
	}
	return summary;
}

/* A disturbance only ever adds time, so the fastest repeat is the one to trust. */
static bool is_steady(const struct path *path)
{
	return path->latency_ns.median <= ALIKE * path->latency_ns.min;
}

static void find_unsteady(const struct sweep *sweep, struct findings *findings)
{
	size_t count = 0;

	for (size_t i = 0; i < sweep->nr_paths; i++)
		count += !is_steady(&sweep->paths[i]);
	if (count)
		findings_add(
			findings, "latency_unsteady", SEVERITY_INFO,
			xasprintf("For %zu of %zu figures the median repeat was over 10%% slower "
				  "than the best: other work was in the way.",
				  count, sweep->nr_paths),
			xstrdup("Measure when the machine is quiet, or raise --repeats."));
}

static bool find_small_buffer(const struct sweep *sweep, struct findings *findings)
{
	int64_t least = LEAST_BUFFER_IN_CACHES * sweep->cache_bytes;

	if (sweep->buffer_bytes >= least)
		return false;
	findings_add(
		findings, "buffer_in_cache", SEVERITY_WARNING,
		xasprintf("Much of a buffer of %s fits the CPU's cache of %s, so these are not "
			  "the figures of memory.",
			  BYTES(sweep->buffer_bytes), BYTES(sweep->cache_bytes)),
		sweep->wanted_bytes ?
			xasprintf("This cgroup's memory limit allows no more. " MORE_ROOM,
				  BYTES(sweep->wanted_bytes)) :
			xasprintf("Give a --size of at least %s, or none.", BYTES(least)));
	return true;
}

static void find_limited_buffer(const struct sweep *sweep, struct findings *findings)
{
	if (sweep->wanted_bytes && !findings_find(findings, "buffer_in_cache"))
		findings_add(
			findings, "buffer_limited", SEVERITY_INFO,
			xasprintf("This cgroup's memory limit allows a buffer of only %s, so the "
				  "CPU's cache may flatter the figures.",
				  BYTES(sweep->buffer_bytes)),
			xasprintf(MORE_ROOM, BYTES(sweep->wanted_bytes)));
}

static void add_hidden_tiers(const struct sweep *sweep, const struct host *host,
			     const struct path *near, const struct path *far,
			     struct findings *findings)
{
	struct tier tier = tier_summary(sweep, near->tier);
	char *cpus AUTO_FREE = idset_format(&tier.cpus);
	const char *advice = "Let the firmware show each socket or die as a node (its set-up calls "
			     "this NUMA, sub-NUMA clustering or nodes per socket). Cores of two "
			     "kinds can also differ so, which needs no cure.";

	if (host->numa_off)
		advice = "Remove numa=off from the kernel's command line: it hides the distances "
			 "and does not shorten them.";
	else if (host->is_virtual)
		advice = "This virtual machine probably spans nodes of its host. Make it fit one, "
			 "or give it virtual nodes that are pinned to the host's.";
	findings_add(
		findings, "latency_tiers_hidden", SEVERITY_WARNING,
		xasprintf("The kernel takes CPUs %d and %d for one node, but they reach the same "
			  "memory in %.0f and %.0f ns. The near CPUs are %s.",
			  near->cpu, far->cpu, near->latency_ns.median, far->latency_ns.median,
			  cpus),
		xstrdup(advice));
}

static bool find_hidden_tiers(const struct sweep *sweep, const struct host *host,
			      struct findings *findings)
{
	const struct path *end = sweep->paths + sweep->nr_paths;

	for (const struct path *near = sweep->paths; sweep->per_cpu && near < end; near++) {
		for (const struct path *far = sweep->paths; far < end; far++) {
			if (near->cpu_node != far->cpu_node || near->tier >= far->tier ||
			    !is_steady(near) || !is_steady(far))
				continue;
			add_hidden_tiers(sweep, host, near, far, findings);
			return true;
		}
	}
	return false;
}

static bool spans_sockets(const struct sweep *sweep)
{
	for (size_t i = 1; i < sweep->nr_paths; i++)
		if (sweep->paths[i].socket != sweep->paths[0].socket)
			return true;
	return false;
}

static bool find_flat(const struct sweep *sweep, const struct host *host, struct findings *findings)
{
	struct tier all = tier_summary(sweep, ALL_TIERS);
	const char *cause = "the firmware probably interleaves memory between them, so that "
			    "every access pays the average of near and far";
	const char *advice =
		"Switch node interleaving off (NUMA on) in the firmware's set-up. Local "
		"memory gets faster; programs larger than a node then need a policy.";

	if (!spans_sockets(sweep) || all.slowest_ns > ALIKE * all.fastest_ns)
		return false;
	if (host->is_virtual) {
		cause = "this is a virtual machine, whose sockets are probably not tied to its host's";
		advice = "Placement inside it changes nothing until the host pins its CPUs and "
			 "memory, node by node. Run numatrace on the host to see where they are.";
	} else if (host->numa_off) {
		advice = "With numa=off the buffer may also just have lain on both sockets. Boot "
			 "without it and measure again; if latency stays flat, switch node "
			 "interleaving off in the firmware's set-up.";
	}
	findings_add(findings, "latency_flat", host->is_virtual ? SEVERITY_INFO : SEVERITY_WARNING,
		     xasprintf("Latency is %.0f to %.0f ns from every socket: %s.", all.fastest_ns,
			       all.slowest_ns, cause),
		     xstrdup(advice));
	return true;
}

void find_in_sweep(const struct sweep *sweep, const struct host *host, struct findings *findings)
{
	bool explained = find_small_buffer(sweep, findings) ||
			 find_hidden_tiers(sweep, host, findings) ||
			 find_flat(sweep, host, findings);

	/* numa_hidden advises measuring per CPU, which is no help to one who just did. */
	if (!explained && !sweep->per_cpu)
		find_hidden_numa(host, findings);
	find_limited_buffer(sweep, findings);
	find_unsteady(sweep, findings);
}
