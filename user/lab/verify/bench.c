// SPDX-License-Identifier: GPL-2.0-only
/* The machine as the experiments use it: its settings, the nodes' roles and the instruments. */
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/source.h"
#include "lab/verify/experiment.h"
#include "sys/host.h"
#include "sys/lab.h"
#include "sys/pages.h"
#include "util/file.h"
#include "util/units.h"

#define VM "/proc/sys/vm/"

static const struct {
	const char *path; /* or NULL for that of @setting */
	enum setting setting;
	const char *quiet; /* the value during a quiet case */
} table[NR_KNOBS] = {
	[KNOB_MODE] = { .setting = SETTING_ZONE_RECLAIM_MODE, .quiet = "0" },
	[KNOB_UNMAPPED_RATIO] = { .setting = SETTING_MIN_UNMAPPED_RATIO },
	[KNOB_SLAB_RATIO] = { .setting = SETTING_MIN_SLAB_RATIO },
	[KNOB_LRU_GEN] = { .setting = SETTING_LRU_GEN },
	/* Balancing and demotion would move pages away from where they landed. */
	[KNOB_BALANCING] = { .setting = SETTING_NUMA_BALANCING, .quiet = "0" },
	[KNOB_DEMOTION] = { .setting = SETTING_DEMOTION, .quiet = "0" },
	[KNOB_SWAPPINESS] = { .setting = SETTING_SWAPPINESS, .quiet = "60" },
	/* A boost would wake kswapd. */
	[KNOB_WATERMARK_BOOST] = { .setting = SETTING_WATERMARK_BOOST, .quiet = "0" },
	/* Keep the per-CPU lists short: their pages are free, but no watermark counts them. */
	[KNOB_PER_CPU_FRACTION] = { .setting = SETTING_PER_CPU_FRACTION, .quiet = "1000000000" },
	/* Hold writeback off, so that a dirty fill stays dirty. */
	[KNOB_DIRTY_RATIO] = { VM "dirty_ratio", .quiet = "90" },
	[KNOB_DIRTY_BYTES] = { VM "dirty_bytes" },
	[KNOB_BACKGROUND_RATIO] = { VM "dirty_background_ratio", .quiet = "80" },
	[KNOB_BACKGROUND_BYTES] = { VM "dirty_background_bytes" },
	[KNOB_WRITEBACK_PERIOD] = { VM "dirty_writeback_centisecs", .quiet = "0" },
};

const char *knob_path(enum knob knob)
{
	return table[knob].path ?: setting_sources[table[knob].setting].path;
}

/* Of a list such as "always [madvise] never", only the chosen word can be written back. */
static char *read_setting(const char *path)
{
	char *text = file_read("%s", path), *chosen = text ? strchr(text, '[') : NULL;

	if (!chosen)
		return text;
	chosen = xasprintf("%.*s", (int)strcspn(chosen + 1, "]"), chosen + 1);
	free(text);
	return chosen;
}

static const struct saved_setting *find(const struct knobs *knobs, const char *path)
{
	array_for_each(each, knobs->items, knobs->count)
		if (!strcmp(each->path, path))
			return each;
	return NULL;
}

static void save(struct knobs *knobs, const char *path)
{
	if (!find(knobs, path))
		*APPEND(knobs->items, knobs->count) =
			(struct saved_setting){ path, read_setting(path) };
}

static void knobs_save(struct knobs *knobs, const struct case_list *cases)
{
	for (enum knob knob = 0; knob < NR_KNOBS; knob++)
		save(knobs, knob_path(knob));
	array_for_each(each, cases->items, cases->count)
		array_for_each(setting, each->settings, each->nr_settings)
			save(knobs, setting->path);
}

const char *knobs_original(const struct knobs *knobs, const char *path)
{
	const struct saved_setting *saved = find(knobs, path);

	return saved ? saved->original : NULL;
}

static int write_setting(const char *path, const char *text)
{
	int err = file_write(text, "%s", path);

	return err ? fail(err, "cannot write %s to %s: %s", text, path, strerror(-err)) : 0;
}

static int bring_to(const struct saved_setting *saved, const char *value)
{
	char *now AUTO_FREE = read_setting(saved->path);

	if (!saved->original || (now && !strcmp(now, value)))
		return 0;
	return write_setting(saved->path, value);
}

int knobs_reset(const struct knobs *knobs, bool quiet)
{
	int err = 0;

	for (size_t i = 0; !err && i < knobs->count; i++) {
		const char *value =
			i < NR_KNOBS && (quiet || i == KNOB_MODE) ? table[i].quiet : NULL;
		bool yields_to_ratio =
			quiet && (i == KNOB_DIRTY_BYTES || i == KNOB_BACKGROUND_BYTES);

		if (i != KNOB_LRU_GEN && !yields_to_ratio)
			err = bring_to(&knobs->items[i], value ?: knobs->items[i].original);
	}
	return err;
}

int knob_set(enum knob knob, int value)
{
	return write_setting(knob_path(knob), FIGURE(value));
}

struct witness {
	int pid;
	struct target target;
	struct header header;
	struct collector collector;
};

static void witness_stop(struct witness *witness)
{
	if (!witness)
		return;
	collector_stop(&witness->collector);
	header_free(&witness->header);
	free(witness);
}

/* NULL, with the reason in @why_not, if this kernel cannot be traced. */
static struct witness *witness_start(const char **why_not)
{
	static const struct trace_request request;
	struct witness *witness;

	if (access("/sys/kernel/btf/vmlinux", R_OK)) {
		*why_not = "the kernel has no BTF (CONFIG_DEBUG_INFO_BTF)";
		return NULL;
	}
	witness = xcalloc(1, sizeof(*witness));
	witness->pid = getpid();
	witness->target = (struct target){ TARGET_PIDS, .pids = &witness->pid, .nr_pids = 1 };
	if (collector_start(&witness->collector, &request, &witness->target, &witness->header))
		*why_not = "the tracer did not start";
	else if (witness->header.lacks[FEATURE_ALLOCATIONS] ||
		 witness->header.lacks[FEATURE_NODE_RECLAIM])
		*why_not = "the tracer cannot see allocations and node reclaim in this kernel";
	else
		return witness;
	witness_stop(witness);
	return NULL;
}

void witness_read(struct witness *witness, bool kernel_memory, struct observation *seen)
{
	int kind = kernel_memory ? KIND_KERNEL : KIND_USER, home = seen->roles[0];
	struct traced *traced = &seen->traced;
	struct figures passes, stalls;
	struct interval interval;
	int64_t home_bytes;

	if (!witness)
		return;
	if (collector_read(&witness->collector, &interval, false) ||
	    interval_lost(&interval, "counts"))
		traced->valid = false;
	home_bytes = SUM(&interval.totals, SERIES_ALLOCATIONS, .kind = kind, .node = home).bytes;
	traced->home_bytes += home_bytes;
	traced->away_bytes +=
		SUM(&interval.totals, SERIES_ALLOCATIONS, .kind = kind).bytes - home_bytes;
	array_for_each(n, seen->nodes, seen->nr_nodes)
		n->traced_bytes += SUM(&interval.totals, SERIES_ALLOCATIONS, .kind = kind,
				       .node = (int)n->node)
					   .bytes;
	passes = SUM(&interval.totals, SERIES_STALLS, .kind = STALL_NODE_RECLAIM);
	traced->passes += passes.count;
	traced->freed_bytes += passes.bytes;
	traced->stalled_ns += passes.ns;
	stalls = SUM(&interval.totals, SERIES_STALLS);
	traced->all_stalls += stalls.count;
	traced->all_stalled_ns += stalls.ns;
	traced->lost_events += interval_lost(&interval, "nested_events");
	interval_free(&interval);
}

void witness_reset(struct witness *witness, struct observation *seen)
{
	witness_read(witness, false, &(struct observation){});
	seen->traced = (struct traced){ .valid = witness };
}

void witness_ignore(struct witness *witness, int pid)
{
	struct source *follower = witness ? witness->collector.sources[0] : NULL;

	if (follower)
		follower->drop_target(follower, pid);
}

volatile sig_atomic_t bench_interrupted;

void await_node_bytes(int node, const char *name, int64_t bytes)
{
	/* Without a deadline, another program that holds the figure up would hang us. */
	int64_t deadline = now_ns() + 60 * NS_PER_S;

	while (node_bytes(node, name) > bytes && !bench_interrupted && now_ns() < deadline)
		usleep(2000);
}

/* The node with memory that is nearest to @from, besides @from and @except. */
static int nearest(const struct host *host, int from, int except)
{
	int best = UNKNOWN;

	host_for_each_node(node, host) {
		if (node->id == from || node->id == except || node->total_bytes <= 0)
			continue;
		if (best == UNKNOWN ||
		    host_distance(host, from, node->id) < host_distance(host, from, best))
			best = node->id;
	}
	return best;
}

/* Whether requests that want @node try @home next, and have a third node to go to after it. */
static bool falls_back_to(const struct host *host, int node, int home)
{
	/* In ordering the fallbacks, the kernel adds up to 2 to a distance. */
	const int margin = 2;
	int third = nearest(host, node, home);

	return third != UNKNOWN &&
	       host_distance(host, node, home) + margin < host_distance(host, node, third);
}

bool bench_assign_roles(struct bench *bench, const struct idset *usable_cpus)
{
	const struct host *host = &bench->host;

	bench->home = bench->remote_cpu = bench->near = bench->far = UNKNOWN;
	host_for_each_node(node, host) {
		struct idset cpus = idset_common(&node->cpus, usable_cpus);
		int cpu = idset_next(&cpus, -1);

		if (cpu < 0 || node->total_bytes <= 0)
			continue;
		if (bench->home == UNKNOWN) {
			bench->home = node->id;
			bench->home_cpu = cpu;
			/* Far more than kswapd frees, which is the watermarks' gap. */
			bench->request_bytes = roundup(MAX(16 * MIB, node->total_bytes / 128), MIB);
		} else if (bench->remote_cpu == UNKNOWN) {
			bench->remote_cpu = cpu;
		}
	}
	if (bench->home == UNKNOWN)
		return false;
	host_for_each_node(node, host) {
		bool far = host_distance(host, node->id, bench->home) > bench->reclaim_distance;

		if (node->id != bench->home && node->total_bytes > 0 &&
		    falls_back_to(host, node->id, bench->home))
			*(far ? &bench->far : &bench->near) = node->id;
	}
	bench->other = nearest(host, bench->home, UNKNOWN);
	return bench->other != UNKNOWN;
}

int bench_node(const struct bench *bench, int name)
{
	const int roles[] = { bench->home, bench->other, bench->near, bench->far };
	const struct node *node = name < 0 ? NULL : host_node(&bench->host, name);

	if (name < 0)
		return roles[ROLE_HOME - name];
	return node && node->total_bytes > 0 ? name : UNKNOWN;
}

int bench_run_on_node(const struct bench *bench, int node)
{
	struct idset cpus = idset_common(&host_node(&bench->host, node)->cpus, &bench->usable_cpus);

	if (!idset_count(&cpus))
		cpus = idset_common(&host_node(&bench->host, bench->home)->cpus,
				    &bench->usable_cpus);
	return run_on_cpus(&cpus);
}

static int lacks(const char *what, const char *option)
{
	return fail(STATUS_CANNOT_VERIFY, "this kernel has no %s: it needs %s", what, option);
}

static int check_machine(struct bench *bench)
{
	struct placement probe CLEANUP(placement_free) = {};
	struct idset *cpus = &bench->usable_cpus;

	if (!bench->host.nr_nodes)
		return lacks("nodes", "CONFIG_NUMA");
	sched_getaffinity(0, sizeof(*cpus), (cpu_set_t *)cpus);
	bench->reclaim_distance = platform_reclaim_distance("");
	if (!bench_assign_roles(bench, cpus))
		return fail(
			STATUS_CANNOT_VERIFY,
			"verify needs two nodes with memory: \"make verify\" boots a guest with them");
	if (setting_number(&bench->host.settings, SETTING_ZONE_RECLAIM_MODE) == UNKNOWN)
		return fail(STATUS_CANNOT_VERIFY,
			    "this kernel has no vm.zone_reclaim_mode: is CONFIG_SYSCTL on?");
	if (file_read_field("pgscan_direct", "/proc/vmstat") == UNKNOWN)
		return lacks("reclaim counters", "CONFIG_VM_EVENT_COUNTERS");
	if (pages_locate((char *)cpus, 1, &probe))
		return lacks("usable move_pages()",
			     "CONFIG_MIGRATION, and CONFIG_NUMA_MIGRATION if it has that");
	return STATUS_DONE;
}

static int check_dir(const char *dir)
{
	int fd = scratch_file(dir, 0);

	if (fd < 0)
		return fail(STATUS_FAILED, "cannot make files in %s: %s: give another --dir", dir,
			    strerror(-fd));
	close(fd);
	if (is_block_backed(dir) != 1)
		return fail(STATUS_FAILED,
			    "%s is not on a disk: give a --dir on ext4, XFS or the like", dir);
	return STATUS_DONE;
}

static int take_lock(struct bench *bench)
{
	bench->lock = open(knob_path(KNOB_MODE), O_WRONLY | O_CLOEXEC);
	if (bench->lock < 0)
		return fail(STATUS_FAILED, "cannot change %s: %m: run verify as root",
			    knob_path(KNOB_MODE));
	if (flock(bench->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return fail(STATUS_FAILED, "another numatrace verify is running: wait for it");
	return STATUS_DONE;
}

static void note_signal(int number)
{
	bench_interrupted = number;
}

static void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE };
	const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaction(numbers[i], &action, NULL);
}

static void start_instruments(struct bench *bench)
{
	if (bench->options.no_module) {
		bench->no_lab = "--no-module was given";
	} else {
		bench->lab = lab_open();
		bench->no_lab = bench->lab < 0 ? lab_open_error(bench->lab) : NULL;
	}
	if (bench->options.no_trace)
		bench->no_witness = "--no-trace was given";
	else
		bench->witness = witness_start(&bench->no_witness);
}

/* The program comes first, so this ends the walk. On arm64 its segments have gaps between them. */
static int lock_program(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)size;
	(void)unused;
	for (int i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_LOAD &&
		    mlock((void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr),
			  info->dlpi_phdr[i].p_memsz))
			return -1;
	return 1;
}

int bench_open(struct bench *bench, const struct bench_options *options,
	       const struct case_list *cases)
{
	int status;

	*bench = (struct bench){ .options = *options, .lock = -1, .lab = -1 };
	host_read(&bench->host, "");
	status = check_machine(bench) ?: take_lock(bench) ?: check_dir(options->dir);
	if (status)
		return status;
	catch_signals();
	knobs_save(&bench->knobs, cases);
	start_instruments(bench);
	/*
	 * Lock our own pages, so that faulting them back in is not counted as a test's allocation.
	 * Of the libraries, lock only what is in use: in full they would fill much of a small node.
	 */
	if (mlockall(MCL_CURRENT | MCL_ONFAULT) || dl_iterate_phdr(lock_program, NULL) < 0)
		return fail(STATUS_FAILED, "cannot lock memory: %m: verify needs CAP_IPC_LOCK");
	return STATUS_DONE;
}

int bench_close(struct bench *bench)
{
	int err = 0;

	/* Put back as many settings as possible. */
	array_for_each(saved, bench->knobs.items, bench->knobs.count) {
		err = bring_to(saved, saved->original) ?: err;
		free(saved->original);
	}
	free(bench->knobs.items);
	witness_stop(bench->witness);
	if (bench->lab >= 0)
		close(bench->lab);
	if (bench->lock >= 0)
		close(bench->lock);
	host_free(&bench->host);
	return err ? STATUS_FAILED : STATUS_DONE;
}
