// SPDX-License-Identifier: GPL-2.0-only
#include "lab/verify/bench.h"

#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/collector.h"
#include "lab/verify/experiment.h"
#include "sys/host.h"
#include "sys/lab.h"
#include "sys/pages.h"
#include "util/file.h"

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
	for (struct node_seen *n = seen->nodes; n < seen->nodes + seen->nr_nodes; n++)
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
	/* The deadline only keeps another program, which may hold the figure up, from hanging us.
	 */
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

static int first_usable_cpu(const struct node *node, const struct idset *usable)
{
	idset_for_each(cpu, &node->cpus)
		if (idset_has(usable, cpu))
			return cpu;
	return UNKNOWN;
}

bool bench_assign_roles(struct bench *bench, const struct idset *usable_cpus)
{
	const struct host *host = &bench->host;

	bench->home = bench->remote_cpu = bench->near = bench->far = UNKNOWN;
	host_for_each_node(node, host) {
		int cpu = first_usable_cpu(node, usable_cpus);

		if (cpu == UNKNOWN || node->total_bytes <= 0)
			continue;
		if (bench->home == UNKNOWN) {
			bench->home = node->id;
			bench->home_cpu = cpu;
			/* Ask for far more than kswapd frees, which is the gap between watermarks.
			 */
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
	int err = knobs_restore(&bench->knobs);

	witness_stop(bench->witness);
	if (bench->lab >= 0)
		close(bench->lab);
	if (bench->lock >= 0)
		close(bench->lock);
	knobs_free(&bench->knobs);
	host_free(&bench->host);
	return err ? STATUS_FAILED : STATUS_DONE;
}
