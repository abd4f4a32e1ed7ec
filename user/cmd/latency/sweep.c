// SPDX-License-Identifier: GPL-2.0-only
/* The measuring: the buffer, how large it may be, and the sweep over CPUs and nodes. */
#include "cmd/latency/latency.h"

#include <numaif.h>
#include <sched.h>
#include <unistd.h>

#include "sys/cgroup.h"
#include "util/file.h"

#define SAMPLE_NS (25 * NS_PER_MS)
/* How much to do between two readings of the clock, each of which is a system call. */
#define BATCH_LOADS 16384
#define BATCH_BYTES (4 * MIB)
/* cgroup v1 shows the lack of a limit as a huge one. */
#define NO_LIMIT (1LL << 62)

/* Samples are timed in CPU time, so that being preempted does not pass for slow memory. */
static int64_t thread_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void **line(const struct buffer *buffer, int64_t index)
{
	return (void **)(buffer->region.start + index * LINE_BYTES);
}

/* Inserting each line after a random earlier one makes every cycle equally likely. */
static void link_lines(struct buffer *buffer)
{
	unsigned short seed[3] = { 1, 2, 3 };

	*line(buffer, 0) = line(buffer, 0);
	for (int64_t i = 1; i < buffer->region.bytes / LINE_BYTES; i++) {
		void **earlier = line(buffer, (int64_t)(erand48(seed) * (double)i));

		*line(buffer, i) = *earlier;
		*earlier = line(buffer, i);
	}
	buffer->chase_at = line(buffer, 0);
}

static void chase(struct buffer *buffer, int64_t loads)
{
	void *const *at = buffer->chase_at;

	while (loads--)
		at = *(void *const volatile *)at;
	buffer->chase_at = at;
}

/* One load fetches a whole cache line. More loads would measure the core, not the memory. */
static int64_t stream(struct buffer *buffer)
{
	int64_t bytes = MIN(BATCH_BYTES, buffer->region.bytes - buffer->stream_at);
	const volatile char *start = buffer->region.start + buffer->stream_at;

	for (int64_t at = 0; at < bytes; at += LINE_BYTES)
		(void)start[at];
	buffer->stream_at = (buffer->stream_at + bytes) % buffer->region.bytes;
	return bytes;
}

static int64_t own_huge_bytes(void)
{
	return file_read_field("AnonHugePages", "/proc/self/smaps_rollup");
}

int buffer_create(struct buffer *buffer, int64_t bytes, int node, bool huge_pages)
{
	int64_t huge_before = own_huge_bytes();
	struct idset nodes = {};
	int err;

	*buffer = (struct buffer){};
	err = region_map(&buffer->region, bytes, huge_pages);
	idset_add(&nodes, node);
	if (!err && node != UNKNOWN &&
	    mbind(buffer->region.start, bytes, MPOL_BIND, nodes.words, node + 2, 0))
		err = -errno;
	if (err) {
		region_unmap(&buffer->region);
		return err;
	}
	link_lines(buffer);
	buffer->huge_bytes = huge_before < 0 ? UNKNOWN : MIN(own_huge_bytes() - huge_before, bytes);
	/* Linking left lines in the CPU caches. Displace them before the first sample. */
	chase(buffer, bytes / LINE_BYTES / 4);
	return 0;
}

int64_t buffer_bytes_off_node(const struct buffer *buffer, int node)
{
	struct placement placement CLEANUP(placement_free) = {};
	int err = pages_locate(buffer->region.start, buffer->region.bytes, &placement);

	return err ?: buffer->region.bytes - placement_on(&placement, node);
}

/* The next two take one sample each, from the calling thread's CPU. */
static double buffer_load_ns(struct buffer *buffer)
{
	int64_t start = thread_ns(), spent, loads = 0;

	do {
		chase(buffer, BATCH_LOADS);
		loads += BATCH_LOADS;
	} while ((spent = thread_ns() - start) < SAMPLE_NS);
	return (double)spent / (double)loads;
}

static double buffer_read_bytes_per_s(struct buffer *buffer)
{
	int64_t start = thread_ns(), spent;
	int64_t bytes = 0;

	do
		bytes += stream(buffer);
	while ((spent = thread_ns() - start) < SAMPLE_NS);
	return (double)bytes * NS_PER_S / (double)spent;
}

static const struct {
	const char *limit, *usage;
	const char *inherited; /* in memory.stat: the least limit above, even a hidden one */
} limits[] = {
	{ "memory.max", "memory.current" },
	/* Beyond this one the buffer would be swapped out, or its process made to sleep. */
	{ "memory.high", "memory.current" },
	{ "memory.limit_in_bytes", "memory.usage_in_bytes", "hierarchical_memory_limit" },
	{ "memory.memsw.limit_in_bytes", "memory.memsw.usage_in_bytes",
	  "hierarchical_memsw_limit" },
};

/* cgroup v1 has its children's share only in the figures whose names start with "total_". */
static int64_t figure(const char *stat, const char *v1_name, const char *v2_name)
{
	return MAX(MAX(field_number(stat, v1_name), field_number(stat, v2_name)), 0);
}

/* As for a node, half of the cache is taken to be at hand. What is dirty is not. */
static int64_t spare_cache(const char *stat)
{
	int64_t clean = figure(stat, "total_inactive_file", "inactive_file") +
			figure(stat, "total_active_file", "active_file") -
			figure(stat, "total_dirty", "file_dirty") -
			figure(stat, "total_writeback", "file_writeback");

	return MAX(clean, 0) / 2;
}

static int64_t lesser(int64_t a, int64_t b)
{
	return a < 0 || b < 0 ? MAX(a, b) : MIN(a, b);
}

static int64_t allowance_in(const char *folder)
{
	char *stat AUTO_FREE = file_read("%s/memory.stat", folder);
	int64_t least = UNKNOWN;

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		int64_t limit = file_read_number("%s/%s", folder, limits[i].limit), used;

		if (limits[i].inherited)
			limit = lesser(limit, field_number(stat, limits[i].inherited));
		if (limit < 0 || limit >= NO_LIMIT)
			continue;
		used = file_read_number("%s/%s", folder, limits[i].usage) - spare_cache(stat);
		least = lesser(least, MAX(limit - MAX(used, 0), 0));
	}
	return least;
}

/* A container may have its own cgroup at the mount, and then only the last folder exists. */
int64_t allowance_under(const char *mount, const char *path)
{
	char *folder AUTO_FREE = xasprintf("%s%s", mount, path), *slash;
	int64_t least = allowance_in(folder);

	while ((slash = strrchr(folder + strlen(mount), '/'))) {
		*slash = '\0';
		least = lesser(least, allowance_in(folder));
	}
	return least;
}

/* The same for the cgroup of this process. */
static int64_t allowance_bytes(void)
{
	const char *controller = controller_is_v1("memory") ? "memory" : "";
	struct hierarchy hierarchy CLEANUP(hierarchy_free) = hierarchy_with(controller);
	char *text AUTO_FREE = file_read("/proc/self/cgroup");
	char *path AUTO_FREE = cgroup_path_in(text, controller);

	return hierarchy.mount && path ? allowance_under(hierarchy.mount, path) : UNKNOWN;
}

/* The sweep. */

#define CPU_DIR "/sys/devices/system/cpu/cpu%d"
/* Of what a cgroup allows, this much is left for the program itself and for page tables. */
#define OWN_NEEDS_BYTES (4 * MIB)

struct run {
	struct sweep *sweep;
	const struct host *host;
	struct idset cpus;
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

/* A terminal gets one line that changes, a log one for each node. UNKNOWN is the end. */
static void show_progress(int node, double done)
{
	static int last_node = UNKNOWN;

	if (isatty(STDERR_FILENO) && node == UNKNOWN)
		fputs("\r\033[K", stderr);
	else if (isatty(STDERR_FILENO))
		fprintf(stderr, "\rMeasuring node %d: %.0f%%\033[K", node, 100 * done);
	else if (node != UNKNOWN && node != last_node)
		fprintf(stderr, "Measuring node %d\n", node);
	last_node = node;
}

/* The CPUs take turns, so that a disturbance does not make one of them look far. */
static int sample_paths(struct run *run, struct buffer *buffer, struct path *paths, bool bandwidth)
{
	size_t count = idset_count(&run->cpus), repeats = run->sweep->repeats;
	double *samples AUTO_FREE = xcalloc(count * repeats, sizeof(*samples));
	int err = 0;

	for (size_t turn = 0; !err && turn < count * repeats; turn++) {
		size_t path = turn % count;

		show_progress(paths[path].node, (double)run->samples_done++ / run->samples_due);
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
	show_progress(node->id, (double)run->samples_done / run->samples_due);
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
		show_progress(UNKNOWN, 1);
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

int sweep_run(struct sweep *sweep, const struct host *host)
{
	struct run run = { .sweep = sweep, .host = host };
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
