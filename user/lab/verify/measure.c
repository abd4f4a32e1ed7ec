// SPDX-License-Identifier: GPL-2.0-only
/* The measured part of a case: its request, and what the counters and the fill did meanwhile. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lab/verify/experiment.h"
#include "sys/cgroup.h"
#include "sys/lab.h"
#include "sys/pages.h"
#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

/* libnuma's header has it only from 2.0.18 on. */
#define POLICY_WEIGHTED_INTERLEAVE 6

/*
 * When reclaim can free nothing, every page fault scans the node's lists twice, which is very
 * slow. End the request after this many such steps in a row.
 */
#define MOST_VAIN_STEPS 4

/* One thread's part of the request. */
struct allocator {
	const struct experiment *e;
	struct region part;
	struct placement landed;
	bool cut_short;
	int err;
	pthread_t thread;
};

static int64_t step_bytes(const struct experiment *e)
{
	return e->c->request.kind == REQUEST_HUGE_PAGES ? huge_page_bytes() :
							  STEP_PAGES * e->bench->host.page_bytes;
}

/* As touch_pages(), for the page cache. It is located at once, as reclaim may take it again. */
static int64_t touch_cache(const struct experiment *e, int64_t at, int64_t bytes,
			   struct placement *landed)
{
	int64_t before = placement_on(landed, e->bench->home);
	int fd = e->request_file, err = 0;
	char byte;

	if (bench_interrupted)
		return -EINTR;
	if (e->c->request.kind == REQUEST_WRITE)
		err = write_file(fd, bytes);
	else
		for (int64_t done = 0; !err && done < bytes; done += e->bench->host.page_bytes)
			err = pread(fd, &byte, 1, at + done) < 0 ? -errno : 0;
	err = err ?: file_nodes_read(landed, PHRASE("/proc/self/fd/%d", fd), at, bytes);
	return err ?: placement_on(landed, e->bench->home) - before;
}

static void *fault_in(void *allocator)
{
	struct allocator *self = allocator;
	const struct verify_case *c = self->e->c;
	bool may_write =
		c->mode & RECLAIM_WRITE && case_fill(c) >= FILL_DIRTY && case_fill(c) <= FILL_ANON;
	/* A thread that spills while another scans is not scanning in vain. */
	bool may_give_up = c->mode && c->request.threads == 1;
	int64_t step = step_bytes(self->e),
		scanned = file_read_field("pgscan_direct", "/proc/vmstat");
	int home = self->e->bench->home, vain_steps = 0;

	for (int64_t at = 0; at < self->part.bytes && !self->cut_short && !self->err; at += step) {
		int64_t bytes = MIN(step, self->part.bytes - at), before = scanned;
		int64_t stayed =
			case_requests_cache(c) ?
				touch_cache(self->e, at, bytes, &self->landed) :
				touch_pages(self->part.start + at, bytes, home, &self->landed);

		self->err = (int)MIN(stayed, 0);
		if (stayed || !may_give_up) {
			vain_steps = 0;
			continue;
		}
		scanned = file_read_field("pgscan_direct", "/proc/vmstat");
		vain_steps = scanned > before ? vain_steps + 1 : 0;
		/* Wait for reclaim's writes, so that the disk's speed cannot decide the result. */
		if (vain_steps && may_write)
			await_node_bytes(home, "Writeback", 0);
		self->cut_short = vain_steps == MOST_VAIN_STEPS && at + step < self->part.bytes;
	}
	return NULL;
}

static int request_by_faults(struct experiment *e, struct placement *landed)
{
	int count = e->c->request.threads, started = 0;
	int64_t share = roundup(howmany(e->request_bytes, count), step_bytes(e));
	struct allocator *all AUTO_FREE = xcalloc(count, sizeof(*all));
	int err =
		map_locked(&e->request, e->request_bytes, e->c->request.kind == REQUEST_HUGE_PAGES);

	for (; !err && started < count; started += !err) {
		int64_t from = MIN(started * share, e->request.bytes);

		all[started] = (struct allocator){
			e, { e->request.start + from, MIN(share, e->request.bytes - from) }
		};
		if (count == 1)
			fault_in(all);
		else
			err = -pthread_create(&all[started].thread, NULL, fault_in, &all[started]);
	}
	for (int i = 0; i < started; i++) {
		if (count > 1)
			pthread_join(all[i].thread, NULL);
		placement_add_all(landed, &all[i].landed);
		placement_free(&all[i].landed);
		e->result->seen.cut_short |= all[i].cut_short;
		err = err ?: all[i].err;
	}
	return err;
}

static int request_cache(struct experiment *e, struct placement *landed)
{
	struct allocator only = { e, .part.bytes = e->request_bytes };

	fault_in(&only);
	*landed = only.landed;
	e->result->seen.cut_short = only.cut_short;
	return only.err;
}

static int request_by_module(const struct experiment *e, struct placement *landed)
{
	static const enum lab_kind kinds[] = { LAB_MOVABLE, LAB_KERNEL, LAB_NOWAIT };
	struct lab_alloc request = {
		.cpu = e->bench->home_cpu,
		.node = e->bench->home,
		.order = e->c->request.order,
		.kind = kinds[e->c->request.kind - REQUEST_MOVABLE],
		.count = e->request_bytes / e->bench->host.page_bytes >> e->c->request.order,
	};

	return lab_allocate(e->bench->lab, &request, landed);
}

/* Make the case's allocation, and note where it landed. Returns a negative errno. */
static int make_request(struct experiment *e)
{
	struct observation *seen = &e->result->seen;
	struct placement landed CLEANUP(placement_free) = {};
	int err = case_needs_module(e->c)   ? request_by_module(e, &landed) :
		  case_requests_cache(e->c) ? request_cache(e, &landed) :
					      request_by_faults(e, &landed);

	seen->home_bytes = placement_on(&landed, e->bench->home);
	seen->away_bytes = landed.bytes - seen->home_bytes;
	array_for_each(n, seen->nodes, seen->nr_nodes)
		n->placed_bytes = placement_on(&landed, (int)n->node);
	/* Cache that is on no node was not refused: reclaim took it before we looked. */
	seen->failed_bytes = case_requests_cache(e->c) ? 0 : landed.unplaced_bytes;
	/* A large block may be refused, but no single page. */
	return err ?: seen->failed_bytes && !e->c->request.order ? -ENOMEM : 0;
}

static bool lists_cpuset(const char *mount, const char *file)
{
	char *text AUTO_FREE = file_read("%s/%s", mount, file);

	return text && strstr(text, "cpuset");
}

static struct hierarchy hierarchy_of_cpusets(void)
{
	return hierarchy_with(controller_is_v1("cpuset") ? "cpuset" : "");
}

bool cpuset_available(void)
{
	struct hierarchy home CLEANUP(hierarchy_free) = hierarchy_of_cpusets();

	return home.mount && (home.id || lists_cpuset(home.mount, "cgroup.controllers"));
}

static char *own_cgroup(const struct hierarchy *home)
{
	char *text AUTO_FREE = file_read("/proc/self/cgroup");
	char *path AUTO_FREE = home->mount ? cgroup_path_in(text, home->controller) : NULL;

	return path ? xasprintf("%s%s", home->mount, path) : NULL;
}

/* A new cpuset of cgroup v1 has no CPUs, and takes no task until it has some. */
static int inherit_cpus(const struct cpuset *cpuset, const char *mount)
{
	char *cpus AUTO_FREE = file_read("%s/%scpus", mount, cpuset_prefix(mount));

	return cpus ? file_write(cpus, "%s/%scpus", cpuset->path, cpuset_prefix(mount)) : -ENOENT;
}

/* Returns a negative errno on failure. Call cpuset_leave() either way. */
static int cpuset_enter(struct cpuset *cpuset, int node)
{
	struct hierarchy home CLEANUP(hierarchy_free) = hierarchy_of_cpusets();
	int err;

	cpuset->origin = own_cgroup(&home);
	if (!cpuset->origin)
		return -ENOENT;
	if (!home.id && !lists_cpuset(home.mount, "cgroup.subtree_control")) {
		err = file_write("+cpuset", "%s/cgroup.subtree_control", home.mount);
		if (err)
			return err;
		cpuset->enabled_in = xstrdup(home.mount);
	}
	cpuset->path = xasprintf("%s/numatrace-verify.%d", home.mount, getpid());
	if (mkdir(cpuset->path, 0755))
		return -errno;
	err = home.id ? inherit_cpus(cpuset, home.mount) : 0;
	err = err   ?:
		      file_write(FIGURE(node), "%s/%smems", cpuset->path,
				 cpuset_prefix(cpuset->path));
	return err ?: file_write("0", "%s/cgroup.procs", cpuset->path);
}

void cpuset_leave(struct cpuset *cpuset)
{
	if (cpuset->path) {
		file_write("0", "%s/cgroup.procs", cpuset->origin);
		if (rmdir(cpuset->path) && errno != ENOENT)
			complain("cannot remove %s: %m", cpuset->path);
	}
	if (cpuset->enabled_in &&
	    file_write("-cpuset", "%s/cgroup.subtree_control", cpuset->enabled_in))
		complain("cannot take cpuset out of %s/cgroup.subtree_control again",
			 cpuset->enabled_in);
	free(cpuset->path);
	free(cpuset->origin);
	free(cpuset->enabled_in);
	*cpuset = (struct cpuset){};
}

struct policy route_policy(const struct experiment *e)
{
	static const int modes[] = {
		[ROUTE_PREFERRED] = MPOL_PREFERRED,
		[ROUTE_PREFERRED_MANY] = MPOL_PREFERRED_MANY,
		[ROUTE_BIND] = MPOL_BIND,
		[ROUTE_INTERLEAVE] = MPOL_INTERLEAVE,
		[ROUTE_WEIGHTED_INTERLEAVE] = POLICY_WEIGHTED_INTERLEAVE,
		[ROUTE_REMOTE_CPU] = MPOL_PREFERRED,
		[ROUTE_VIA_NEAR] = MPOL_PREFERRED,
		[ROUTE_VIA_FAR] = MPOL_PREFERRED,
	};
	const struct bench *bench = e->bench;
	enum route route = e->c->request.route;
	int node = route == ROUTE_VIA_NEAR ? bench->near :
		   route == ROUTE_VIA_FAR  ? bench->far :
					     bench->home;
	struct policy policy = { modes[route] };

	if (policy.mode != MPOL_DEFAULT && node != UNKNOWN)
		idset_add(&policy.nodes, node);
	if (route == ROUTE_INTERLEAVE || route == ROUTE_WEIGHTED_INTERLEAVE)
		idset_add(&policy.nodes, bench->other);
	return policy;
}

static int take_route(struct experiment *e)
{
	const struct policy policy = route_policy(e);
	int err = policy_apply(&policy);

	if (err || e->c->request.route != ROUTE_CPUSET)
		return err;
	return cpuset_enter(&e->cpuset, e->bench->home);
}

/* Without readahead, each read allocates just its own page. */
static int open_request_file(struct experiment *e)
{
	if (!case_requests_cache(e->c))
		return 0;
	e->request_file = scratch_file(e->bench->options.dir, e->request_bytes);
	return e->request_file < 0 ? e->request_file :
				     -posix_fadvise(e->request_file, 0, 0, POSIX_FADV_RANDOM);
}

/* This comes after the route, because joining a cpuset resets the task's CPUs. */
static int take_cpus(const struct experiment *e)
{
	const struct bench *bench = e->bench;

	if (e->c->request.route == ROUTE_REMOTE_CPU)
		return run_on_cpu(bench->remote_cpu);
	return e->c->request.threads == 1 ? run_on_cpu(bench->home_cpu) :
					    bench_run_on_node(bench, bench->home);
}

static char *read_vmstat(void)
{
	free(file_read("/proc/sys/vm/stat_refresh"));
	return file_read("/proc/vmstat");
}

static json_t *growth_between(const char *before, char *after)
{
	json_t *growth = json_object();
	char *line, *name;

	while ((line = strsep(&after, "\n"))) {
		name = strsep(&line, " ");
		if (line && vmstat_is_counter(name) && field_number(before, name) != UNKNOWN)
			json_put_figure(growth, name,
					strtoll(line, NULL, 10) - field_number(before, name));
	}
	return growth;
}

static void note_counters(struct observation *seen)
{
	/* A page of zeroes, or one that zswap takes, is swapped out without reaching the disk. */
	int64_t swapped = MAX(observed_growth(seen, "pswpout"), 0) +
			  MAX(observed_growth(seen, "swpout_zero"), 0) +
			  MAX(observed_growth(seen, "zswpout"), 0);
	int64_t page_bytes = getpagesize();

	seen->failed_passes = observed_growth(seen, "zone_reclaim_failed");
	seen->good_passes = observed_growth(seen, "zone_reclaim_success");
	seen->swapped_bytes = swapped * page_bytes;
	/* nr_vmscan_write also counts reclaim's writes to swap, so subtract those. */
	seen->file_written_bytes =
		MAX(observed_growth(seen, "nr_vmscan_write") - swapped, 0) * page_bytes;
	seen->kswapd_bytes = observed_growth(seen, "pgsteal_kswapd") * page_bytes;
	seen->huge_pages = observed_growth(seen, "thp_fault_alloc");
}

static int run_measured_command(struct experiment *e)
{
	const struct bench *bench = e->bench;
	int err = job_start(&e->measured, bench, e->c->request.command, true);

	while (!err && !job_await(&e->measured))
		witness_read(bench->witness, false, &e->result->seen);
	return err;
}

/* zone_reclaim_mode is on only during the request, so that nothing else triggers a pass. */
static int request_in_mode(struct experiment *e)
{
	const struct bench *bench = e->bench;
	struct observation *seen = &e->result->seen;
	char *before AUTO_FREE = NULL, *after AUTO_FREE = NULL;
	enum request_kind kind = e->c->request.kind;
	int err;

	witness_reset(bench->witness, seen);
	before = read_vmstat();
	err = knob_set(KNOB_MODE, e->c->mode);
	seen->elapsed_ns = now_ns();
	if (!err)
		err = e->c->request.command ? run_measured_command(e) : make_request(e);
	seen->elapsed_ns = now_ns() - seen->elapsed_ns;
	err = knob_set(KNOB_MODE, 0) ?: err;
	witness_read(bench->witness, kind == REQUEST_KERNEL || kind == REQUEST_NOWAIT, seen);
	after = read_vmstat();
	seen->vmstat = growth_between(before, after);
	note_counters(seen);
	return err ?: seen->failed_passes == UNKNOWN ? -ENODATA : 0;
}

/* Before the request, note what is left of each fill on its node; after it, what that lost. */
static bool find_fills(struct experiment *e, bool is_after)
{
	bool must_last = e->c->promise || case_compares(e->c, FIGURE_EVICTED, FIGURE_KEPT);
	struct observation *seen = &e->result->seen;

	for (size_t i = 0; i < e->c->nr_steps; i++) {
		struct remains *kept = &e->remains[i];
		int64_t made = e->c->steps[i].bytes ?: e->fill_bytes, left;
		struct node_seen *node;

		if (e->c->steps[i].kind != STEP_FILL)
			continue;
		node = observation_node(seen, kept->filling.node);
		left = filling_resident_bytes(&kept->filling, e->bench);
		if (!succeeded(e, (int)MIN(left, 0), "find the fill"))
			return false;
		if (is_after) {
			node->evicted_bytes += MAX(kept->resident_bytes - left, 0);
			seen->evicted_bytes += MAX(kept->resident_bytes - left, 0);
			continue;
		}
		kept->resident_bytes = left;
		node->fill_bytes += left;
		seen->fill_bytes += left;
		e->result->disturbed = must_last && left * 4 < made * 3;
		if (e->result->disturbed)
			return trouble(
				e,
				"only %s of the fill's %s lasted on node %d until the request: "
				"is a cgroup limit in the way?",
				BYTES(left), BYTES(made), kept->filling.node);
	}
	return true;
}

/* Only the trace knows where a command's pages landed. */
static bool take_from_trace(struct experiment *e)
{
	struct observation *seen = &e->result->seen;

	seen->home_bytes = seen->traced.home_bytes;
	seen->away_bytes = seen->traced.away_bytes;
	seen->wanted_bytes = seen->home_bytes + seen->away_bytes;
	array_for_each(n, seen->nodes, seen->nr_nodes)
		n->placed_bytes = n->traced_bytes;
	return job_succeeded(e, &e->measured, e->c->request.line);
}

/* A neighbour that has failed was not there, so the case was not the one that the file says. */
static bool neighbours_lasted(struct experiment *e)
{
	for (size_t i = 0; i < e->c->nr_steps; i++) {
		struct child_command *job = &e->remains[i].job;

		if (job->pid && child_reap(job) && !job_succeeded(e, job, e->c->steps[i].line))
			return false;
	}
	return true;
}

bool measure(struct experiment *e)
{
	struct observation *seen = &e->result->seen;
	int err = knob_set(KNOB_UNMAPPED_RATIO, (int)seen->min_unmapped_ratio);

	err = err ?: open_request_file(e) ?: take_route(e);
	if (!succeeded(e, err ?: take_cpus(e), "set the request up") || !find_fills(e, false) ||
	    !succeeded(e, request_in_mode(e), "make the request") || !neighbours_lasted(e) ||
	    (e->c->request.command && !take_from_trace(e)))
		return false;
	if (case_needs_trace(e->c) && !seen->traced.valid)
		return trouble(e, "the trace lost some of the request's events");
	return find_fills(e, true);
}
