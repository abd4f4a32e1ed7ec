// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/verify/experiment.h"

#include <sys/param.h>
#include <unistd.h>

#include "cmd/verify/witness.h"
#include "sys/lab.h"
#include "sys/policy.h"
#include "util/file.h"
#include "util/units.h"

/* The bits of lru_gen/enabled that "y" sets. */
#define LRU_GEN_ALL 7
#define MOST_VOID_RUNS 2

struct experiment {
	const struct bench *bench;
	const struct verify_case *c;
	struct result *result;
	int via; /* the full node that the request wants before home, or UNKNOWN */
	int64_t request_bytes, fill_bytes;
	struct filling filling;
	struct region via_ballast, ballast, request;
	struct cpuset cpuset;
};

/* Each stage returns whether to go on; if not, it has given the result its verdict. */
#define skip(e, ...) (result_conclude((e)->result, VERDICT_SKIP, __VA_ARGS__), false)

static bool succeeded(struct experiment *e, int err, const char *what)
{
	if (err)
		result_conclude(e->result, VERDICT_ERROR, "cannot %s: %s", what, strerror(-err));
	return !err;
}

static bool machine_suits(struct experiment *e)
{
	const struct bench *bench = e->bench;
	const struct verify_case *c = e->c;

	if (e->result->multigen && !bench->knobs.originals[KNOB_LRU_GEN])
		return skip(e, "needs CONFIG_LRU_GEN");
	if (case_needs_module(c) && bench->lab < 0)
		return skip(e, "needs the module, but %s", bench->no_lab);
	if (c->request == REQUEST_HUGE_PAGES && huge_page_bytes() == UNKNOWN)
		return skip(e, "needs CONFIG_TRANSPARENT_HUGEPAGE, and not set to never");
	if (c->route == ROUTE_CPUSET && !cpuset_available())
		return skip(e, "needs CONFIG_CPUSETS, and a mount of cgroups that has it");
	if (c->route == ROUTE_REMOTE_CPU && bench->remote_cpu == UNKNOWN)
		return skip(e, "needs a CPU on a second node with memory");
	if (c->route != ROUTE_VIA_NEAR && c->route != ROUTE_VIA_FAR)
		return true;
	e->via = c->route == ROUTE_VIA_FAR ? bench->far : bench->near;
	if (e->via == UNKNOWN)
		return skip(e,
			    "needs three nodes, one of them nearest to node %d and %s distance %d",
			    bench->home, c->route == ROUTE_VIA_FAR ? "beyond" : "within",
			    RECLAIM_DISTANCE);
	return true;
}

static int select_lru(const struct bench *bench, bool multigen)
{
	const struct settings *found = &bench->host.settings;
	int bits =
		settings_lru_gen_on(found) ? setting_number(found, SETTING_LRU_GEN) : LRU_GEN_ALL;

	return bench->knobs.originals[KNOB_LRU_GEN] ? knob_set(KNOB_LRU_GEN, multigen ? bits : 0) :
						      0;
}

/*
 * Joining a cpuset migrates the task's pages to its node. Do that before the node is filled,
 * because later the migration itself would evict some of the fill.
 */
static int move_own_pages_home(const struct bench *bench)
{
	struct idset all = {}, home = {};

	host_for_each_node(node, &bench->host)
		idset_add(&all, node->id);
	idset_add(&home, bench->home);
	return migrate_pages(0, MAX_NODES + 1, all.words, home.words) < 0 ? -errno : 0;
}

static bool clear_the_node(struct experiment *e)
{
	if (e->c->route == ROUTE_CPUSET &&
	    !succeeded(e, move_own_pages_home(e->bench), "move to the node's memory"))
		return false;
	if (!succeeded(e, run_on_cpu(e->bench->home_cpu), "move to the node's CPU") ||
	    !succeeded(e, select_lru(e->bench, e->result->multigen), "switch the LRU"))
		return false;
	sync();
	return succeeded(e, file_write("3", "/proc/sys/vm/drop_caches"), "drop the caches");
}

/*
 * Whatever cache survived the drop must not decide whether reclaim starts. So
 * min_unmapped_ratio goes above that, and the fill is sized to go well above both.
 */
static void choose_sizes(struct experiment *e)
{
	const struct bench *bench = e->bench;
	struct observation *seen = &e->result->seen;
	int64_t percent = host_node(&bench->host, bench->home)->total_bytes / 100;
	int64_t cached = node_bytes(bench->home, "FilePages") + bench->request_bytes / 4;
	/* The kernel takes all mapped pages off the unmapped cache, even those that are locked. */
	int64_t locked = node_bytes(bench->home, "Mapped");
	int64_t ratio = e->c->unmapped == UNMAPPED_ZERO ? 0 : howmany(cached, percent);

	e->request_bytes = bench->request_bytes;
	if (e->c->request == REQUEST_HUGE_PAGES)
		e->request_bytes = roundup(e->request_bytes, huge_page_bytes());
	if (e->c->fill == FILL_SLAB)
		e->fill_bytes = roundup(percent + e->request_bytes / 4, MIB);
	else
		e->fill_bytes = roundup(ratio * percent + locked + 2 * e->request_bytes, MIB);
	if (e->c->unmapped == UNMAPPED_ABOVE_FILL && e->c->fill != FILL_SLAB)
		ratio = howmany(cached + e->fill_bytes, percent);

	seen->home = bench->home;
	seen->unmapped_ratio = (int)MIN(ratio, 100);
	seen->slab_ratio = e->c->slab_over_limit ? 1 : 100;
	seen->wanted_bytes = e->request_bytes / (e->c->route == ROUTE_INTERLEAVE ? 2 : 1);
}

static bool has_room(struct experiment *e)
{
	const struct bench *bench = e->bench;
	int64_t needed = e->fill_bytes + 2 * e->request_bytes, elsewhere = 0;
	int64_t swap = file_read_field("SwapFree", "/proc/meminfo");

	if ((e->c->fill == FILL_TMPFS || e->c->fill == FILL_ANON) && swap < e->fill_bytes)
		return skip(e, "needs CONFIG_SWAP and %s of free swap", BYTES(e->fill_bytes));
	if (node_bytes(bench->home, "MemFree") < needed)
		return skip(e, "needs %s free on node %d", BYTES(needed), bench->home);
	host_for_each_node(node, &bench->host)
		if (node->id != bench->home && node->id != e->via && node->total_bytes > 0)
			elsewhere += node_bytes(node->id, "MemFree");
	if (elsewhere < needed)
		return skip(e, "needs %s free on other nodes", BYTES(needed));
	return true;
}

static bool fill_and_squeeze(struct experiment *e)
{
	const struct bench *bench = e->bench;
	int err = policy_apply_node(MPOL_BIND, bench->home) ?:
			  filling_create(&e->filling, bench, e->c->fill, e->fill_bytes);

	if (err == -EOPNOTSUPP && e->c->fill == FILL_SLAB)
		return skip(
			e,
			"failed lookups in %s leave no reclaimable slab: is CONFIG_SLUB_TINY on?",
			bench->options.dir);
	if (!succeeded(e, err, "fill the node"))
		return false;
	err = e->via != UNKNOWN ? squeeze_node(bench, e->via, &e->via_ballast) : 0;
	return succeeded(e, err ?: squeeze_node(bench, bench->home, &e->ballast),
			 "bring the node to its watermark");
}

static int take_route(struct experiment *e)
{
	const struct bench *bench = e->bench;
	struct policy both = { .mode = MPOL_INTERLEAVE };

	switch (e->c->route) {
	case ROUTE_PREFERRED:
		return policy_apply_node(MPOL_PREFERRED, bench->home);
	case ROUTE_BIND:
		return policy_apply_node(MPOL_BIND, bench->home);
	case ROUTE_INTERLEAVE:
		idset_add(&both.nodes, bench->home);
		idset_add(&both.nodes, bench->other);
		return policy_apply(&both);
	case ROUTE_CPUSET:
		/* Joining a cpuset resets the task's CPUs. */
		return policy_apply_node(MPOL_DEFAULT, 0)	     ?:
			       cpuset_enter(&e->cpuset, bench->home) ?:
								       run_on_cpu(bench->home_cpu);
	case ROUTE_REMOTE_CPU:
		return run_on_cpu(bench->remote_cpu) ?:
						       policy_apply_node(MPOL_PREFERRED, bench->home);
	case ROUTE_VIA_NEAR:
	case ROUTE_VIA_FAR:
		return policy_apply_node(MPOL_PREFERRED, e->via);
	default:
		return policy_apply_node(MPOL_DEFAULT, 0);
	}
}

static char *read_vmstat(void)
{
	free(file_read("/proc/sys/vm/stat_refresh"));
	return file_read("/proc/vmstat");
}

static int64_t growth(const char *before, const char *after, const char *name)
{
	int64_t first = field_number(before, name), last = field_number(after, name);

	return first == UNKNOWN || last == UNKNOWN ? UNKNOWN : last - first;
}

static void note_counters(struct observation *seen, const char *before, const char *after)
{
	int64_t swapped = MAX(growth(before, after, "pswpout"), 0), page_bytes = getpagesize();

	seen->failed_passes = growth(before, after, "zone_reclaim_failed");
	seen->good_passes = growth(before, after, "zone_reclaim_success");
	seen->swapped_bytes = swapped * page_bytes;
	/* nr_vmscan_write also counts reclaim's writes to swap, so subtract those. */
	seen->file_written_bytes =
		MAX(growth(before, after, "nr_vmscan_write") - swapped, 0) * page_bytes;
	seen->kswapd_bytes = growth(before, after, "pgsteal_kswapd") * page_bytes;
	seen->huge_pages = growth(before, after, "thp_fault_alloc");
}

/* zone_reclaim_mode is on only during the request, so that nothing else triggers a pass. */
static int request_in_mode(struct experiment *e)
{
	const struct bench *bench = e->bench;
	struct observation *seen = &e->result->seen;
	char *before AUTO_FREE = NULL, *after AUTO_FREE = NULL;
	int err;

	witness_reset(bench->witness);
	before = read_vmstat();
	err = knob_set(KNOB_MODE, e->c->mode) ?:
		      make_request(bench, e->c, e->request_bytes, &e->request, seen);
	err = knob_set(KNOB_MODE, 0) ?: err;
	witness_read(bench->witness, bench->home, case_needs_module(e->c), &seen->traced);
	after = read_vmstat();
	note_counters(seen, before, after);
	return err ?: seen->failed_passes == UNKNOWN ? -ENODATA : 0;
}

static bool measure(struct experiment *e)
{
	struct observation *seen = &e->result->seen;
	int err = knob_set(KNOB_UNMAPPED_RATIO, seen->unmapped_ratio) ?:
			  knob_set(KNOB_SLAB_RATIO, seen->slab_ratio) ?:
									take_route(e);
	int64_t left;

	if (!succeeded(e, err, "set the request up"))
		return false;
	seen->fill_bytes = filling_resident_bytes(&e->filling, e->bench);
	if (!succeeded(e, (int)MIN(seen->fill_bytes, 0), "find the fill"))
		return false;
	if (seen->fill_bytes * 4 < e->fill_bytes * 3) {
		result_conclude(
			e->result, VERDICT_ERROR,
			"only %s of the fill's %s lasted until the request: is a cgroup limit in the way?",
			BYTES(seen->fill_bytes), BYTES(e->fill_bytes));
		return false;
	}
	if (!succeeded(e, request_in_mode(e), "make the request"))
		return false;
	left = filling_resident_bytes(&e->filling, e->bench);
	seen->evicted_bytes = MAX(seen->fill_bytes - left, 0);
	return succeeded(e, (int)MIN(left, 0), "find the fill");
}

static void clean_up(struct experiment *e)
{
	if (e->bench->lab >= 0)
		lab_release_all(e->bench->lab);
	region_unmap(&e->request);
	region_unmap(&e->ballast);
	region_unmap(&e->via_ballast);
	filling_destroy(&e->filling, e->bench);
	cpuset_leave(&e->cpuset);
	policy_apply_node(MPOL_DEFAULT, 0);
}

static void judge_boot_mode(const struct bench *bench, struct result *result)
{
	int64_t mode = setting_number(&bench->host.settings, SETTING_ZONE_RECLAIM_MODE);
	int farthest = 0;

	host_for_each_node(from, &bench->host)
		host_for_each_node(to, &bench->host)
			farthest = MAX(farthest, host_distance(&bench->host, from->id, to->id));
	if (farthest <= RECLAIM_DISTANCE)
		result_conclude(result, VERDICT_SKIP, "needs a distance above %d",
				RECLAIM_DISTANCE);
	else if (mode && !bench->options.fresh_boot)
		result_conclude(
			result, VERDICT_SKIP,
			"the mode was %d, but may have been set since boot: see --fresh-boot",
			(int)mode);
	else
		result_conclude(result, mode ? VERDICT_FAIL : VERDICT_PASS,
				"the mode was %d, with a distance of %d", (int)mode, farthest);
}

static void run_once(const struct bench *bench, const struct verify_case *c, bool multigen,
		     struct result *result)
{
	struct experiment e = { bench, c, result, .via = UNKNOWN, .filling = NO_FILLING };

	*result = (struct result){ .c = c, .multigen = multigen };
	if (c->promise == PROMISE_OFF_AT_BOOT) {
		judge_boot_mode(bench, result);
		return;
	}
	if (!machine_suits(&e) || !clear_the_node(&e))
		return;
	choose_sizes(&e);
	result->measured = has_room(&e) && fill_and_squeeze(&e) && measure(&e);
	clean_up(&e);
	if (result->measured)
		judge(result);
}

/* Repeat an experiment only if something else freed memory during it, never after a failure. */
static void run_undisturbed(const struct bench *bench, const struct verify_case *c, bool multigen,
			    struct result *result)
{
	int void_runs = 0;

	do {
		run_once(bench, c, multigen, result);
		result->void_runs = void_runs++;
	} while (result->disturbed && result->void_runs < MOST_VOID_RUNS);
}

void experiment_run(const struct bench *bench, const struct verify_case *c, bool multigen,
		    struct result *result)
{
	struct result control;
	char *symptom AUTO_FREE = NULL;

	run_undisturbed(bench, c, multigen, result);
	if (result->verdict != VERDICT_FAIL || !multigen)
		return;
	run_undisturbed(bench, c, false, &control);
	if (control.verdict != VERDICT_PASS)
		return;
	symptom = xstrdup(result->note);
	result->blames_multigen = true;
	result_conclude(result, VERDICT_FAIL,
			"%s; multi-generational LRU is the cause: with it off, the case passes",
			symptom);
}
