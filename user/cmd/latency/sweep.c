// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/latency/sweep.h"

#include <sched.h>
#include <sys/param.h>

#include "cmd/latency/buffer.h"
#include "sys/host.h"
#include "sys/pages.h"
#include "util/file.h"
#include "util/units.h"

#define CPU_DIR "/sys/devices/system/cpu/cpu%d"
/* Of what a cgroup allows, this much is left for the program itself and for page tables. */
#define OWN_NEEDS_BYTES (4 * MIB)

struct run {
	struct sweep *sweep;
	const struct host *host;
	struct idset cpus;
	sweep_progress *progress;
	int samples_done, samples_due;
};

static int64_t largest_cache(const struct idset *cpus)
{
	int64_t largest = UNKNOWN, bytes;

	idset_for_each(cpu, cpus) {
		struct idset caches;

		file_list_ids(&caches, "index", CPU_DIR "/cache", cpu);
		idset_for_each(cache, &caches) {
			char *size AUTO_FREE = file_read(CPU_DIR "/cache/index%d/size", cpu, cache);

			if (size && !parse_size(size, &bytes))
				largest = MAX(largest, bytes);
		}
	}
	return largest;
}

/* Choose the last CPU of each node, because the first tends to get the interrupts. */
static struct idset one_cpu_per_node(const struct host *host, const struct idset *allowed)
{
	struct idset chosen = {};

	host_for_each_node(node, host) {
		int last = UNKNOWN;

		idset_for_each(cpu, &node->cpus)
			if (idset_has(allowed, cpu))
				last = cpu;
		idset_add(&chosen, last);
	}
	return chosen;
}

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static struct spread spread_of(double *samples, size_t count)
{
	sort(samples, count, sizeof(*samples), by_value);
	return (struct spread){ samples[0], (samples[(count - 1) / 2] + samples[count / 2]) / 2,
				samples[count - 1] };
}

/* The CPUs take turns, so that a disturbance does not make one of them look far. */
static int sample_paths(struct run *run, struct buffer *buffer, struct path *paths, bool bandwidth)
{
	size_t count = idset_count(&run->cpus), repeats = run->sweep->repeats;
	double *samples AUTO_FREE = xcalloc(count * repeats, sizeof(*samples));
	int err = 0;

	for (size_t turn = 0; !err && turn < count * repeats; turn++) {
		size_t path = turn % count;

		run->progress(paths[path].node, (double)run->samples_done++ / run->samples_due);
		err = run_on_cpu(paths[path].cpu);
		samples[path * repeats + turn / count] =
			bandwidth ? buffer_read_bytes_per_s(buffer) : buffer_load_ns(buffer);
	}
	for (size_t path = 0; path < count; path++)
		*(bandwidth ? &paths[path].bytes_per_s : &paths[path].latency_ns) =
			spread_of(&samples[path * repeats], repeats);
	return err;
}

/* A bound buffer that does not fit would call the OOM killer. */
static int64_t room_on(const struct host *host, const struct node *node)
{
	int64_t bytes = node->free_bytes + node->cache_bytes / 2;
	struct zones zones;

	zones_read(&zones, "");
	for (size_t i = 0; i < zones.count; i++)
		if (zones.items[i].node == node->id && zones.items[i].managed > 0)
			bytes -= zones.items[i].min * host->page_bytes;
	zones_free(&zones);
	return MAX(bytes, 0) * 3 / 4;
}

/* The next two return NULL, or a heap string that says why the node cannot be measured. */
static char *sample_node(struct run *run, struct buffer *buffer, int node)
{
	struct sweep *sweep = run->sweep;
	size_t first = sweep->nr_paths;
	int64_t off_node = 0;
	int err;

	idset_for_each(cpu, &run->cpus)
		*APPEND(sweep->paths, sweep->nr_paths) = (struct path){
			.cpu = cpu,
			.cpu_node = host_node_of_cpu(run->host, cpu),
			.socket = file_read_number(CPU_DIR "/topology/physical_package_id", cpu),
			.node = node,
		};
	/* Measure latency first, because streaming leaves cached lines that would flatter it. */
	err = sample_paths(run, buffer, &sweep->paths[first], false);
	if (!err && !sweep->per_cpu)
		err = sample_paths(run, buffer, &sweep->paths[first], true);
	if (run->host->nr_nodes > 1)
		off_node = buffer_bytes_off_node(buffer, node);
	if (!err && !off_node) {
		sweep->huge_bytes = MIN(sweep->huge_bytes, buffer->huge_bytes);
		return NULL;
	}
	sweep->nr_paths = first;
	if (err)
		return xasprintf("a CPU could not be used: %s", strerror(-err));
	if (off_node < 0)
		return xasprintf("move_pages() cannot check the buffer: %s", strerror(-off_node));
	return xasprintf("%s of the buffer was elsewhere or swapped out", BYTES(off_node));
}

static char *measure_node(struct run *run, const struct node *node)
{
	int64_t room = room_on(run->host, node);
	const struct sweep *sweep = run->sweep;
	struct buffer buffer;
	char *trouble;
	int err;

	if (sweep->buffer_bytes > room)
		return xasprintf("it can spare %s, not %s: give a smaller --size", BYTES(room),
				 BYTES(sweep->buffer_bytes));
	run->progress(node->id, (double)run->samples_done / run->samples_due);
	/* With one node there is nothing to bind to, and containers often forbid the call. */
	err = buffer_create(&buffer, sweep->buffer_bytes,
			    run->host->nr_nodes > 1 ? node->id : UNKNOWN, sweep->huge_pages);
	if (err == -EINVAL)
		return xstrdup("it is outside this process's cpuset");
	if (err)
		return xasprintf("no buffer could be bound to it: %s", strerror(-err));
	trouble = sample_node(run, &buffer, node->id);
	region_unmap(&buffer.region);
	return trouble;
}

static bool is_wanted(const struct sweep *sweep, const struct node *node)
{
	return node->total_bytes > 0 && (sweep->node == UNKNOWN || sweep->node == node->id);
}

static void measure_nodes(struct run *run)
{
	struct sweep *sweep = run->sweep;
	int per_node = idset_count(&run->cpus) * sweep->repeats * (sweep->per_cpu ? 1 : 2);

	host_for_each_node(node, run->host)
		if (is_wanted(sweep, node) && !(sweep->per_cpu && run->samples_due))
			run->samples_due += per_node;
	host_for_each_node(node, run->host) {
		char *trouble;

		if (!is_wanted(sweep, node) || (sweep->per_cpu && sweep->nr_paths))
			continue;
		if (sweep->per_cpu)
			run->samples_done = 0;
		trouble = measure_node(run, node);
		if (trouble)
			*APPEND(sweep->skipped, sweep->nr_skipped) =
				(struct skipped_node){ node->id, trouble };
	}
	if (run->samples_done || sweep->nr_skipped)
		run->progress(UNKNOWN, 1);
}

/* A size that the user gave is kept or refused. The default shrinks to what the cgroup allows. */
static int choose_size(struct sweep *sweep)
{
	int64_t usual = sweep->cache_bytes > 0 ? MAX(8 * sweep->cache_bytes, 128 * MIB) : 512 * MIB;
	int64_t wanted = roundup(sweep->buffer_bytes ?: usual, MIB), allowed = allowance_bytes();
	int64_t room = MAX(allowed - OWN_NEEDS_BYTES, 0) / 4 * 3 / MIB * MIB;

	if (allowed == UNKNOWN || wanted <= room) {
		sweep->buffer_bytes = wanted;
		return 0;
	}
	if (sweep->buffer_bytes || !room)
		return fail(-ENOMEM,
			    "this cgroup's memory limit leaves room for a buffer of %s, not %s: "
			    "%sraise the limit",
			    BYTES(room), BYTES(wanted), room ? "give a smaller --size, or " : "");
	sweep->wanted_bytes = wanted;
	sweep->buffer_bytes = room;
	return 0;
}

int sweep_run(struct sweep *sweep, const struct host *host, sweep_progress *progress)
{
	struct run run = { .sweep = sweep, .host = host, .progress = progress };
	struct idset allowed = {};

	if (sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed))
		return fail(-EIO, "cannot read this process's CPUs: %m");
	run.cpus = sweep->per_cpu ? allowed : one_cpu_per_node(host, &allowed);
	if (!host->nr_nodes || !idset_count(&run.cpus))
		return fail(-ENODEV, "/sys shows no node: mount it, or use a kernel with NUMA");
	sweep->cache_bytes = largest_cache(&run.cpus);
	if (choose_size(sweep))
		return -ENOMEM;
	sweep->huge_bytes = sweep->buffer_bytes;
	measure_nodes(&run);
	run_on_cpus(&allowed);
	sweep->nr_tiers = tiers_assign(sweep->paths, sweep->nr_paths);
	if (sweep->nr_paths)
		return 0;
	if (!sweep->nr_skipped)
		return fail(-ENODEV, "no such node has memory: numatrace doctor lists the nodes");
	return fail(-ENOMEM, "cannot measure node %d: %s", sweep->skipped[0].node,
		    sweep->skipped[0].reason);
}

void sweep_free(struct sweep *sweep)
{
	for (size_t i = 0; i < sweep->nr_skipped; i++)
		free(sweep->skipped[i].reason);
	free(sweep->skipped);
	free(sweep->paths);
}
