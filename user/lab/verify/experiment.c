// SPDX-License-Identifier: GPL-2.0-only
/* A case from start to end. */
#include "lab/verify/experiment.h"

#include <unistd.h>

#include "sys/lab.h"
#include "sys/pages.h"
#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

static bool has_node(struct experiment *e, int name)
{
	const struct bench *bench = e->bench;

	if (bench_node(bench, name) != UNKNOWN)
		return true;
	if (name >= 0)
		return skip(e, "needs a node %d with memory", name);
	return skip(e, "needs three nodes, one of them nearest to node %d and %s distance %d",
		    bench->home, name == ROLE_FAR ? "beyond" : "within", bench->reclaim_distance);
}

static bool machine_suits(struct experiment *e)
{
	const struct bench *bench = e->bench;
	const struct verify_case *c = e->c;
	const struct request *request = &c->request;
	const struct policy policy = route_policy(e);
	const struct condition *each;

	if (e->result->multigen && !knob_exists(&bench->knobs, KNOB_LRU_GEN))
		return skip(e, "needs CONFIG_LRU_GEN");
	if (case_needs_module(c) && bench->lab < 0)
		return skip(e, "needs the module, but %s", bench->no_lab);
	if (case_needs_trace(c) && !bench->witness)
		return skip(e, "needs the trace, but %s", bench->no_witness);
	if (request->kind == REQUEST_HUGE_PAGES && huge_page_bytes() == UNKNOWN)
		return skip(e, "needs CONFIG_TRANSPARENT_HUGEPAGE, and not set to never");
	if (request->route == ROUTE_CPUSET && !cpuset_available())
		return skip(e, "needs CONFIG_CPUSETS, and a mount of cgroups that has it");
	if (request->route == ROUTE_REMOTE_CPU && bench->remote_cpu == UNKNOWN)
		return skip(e, "needs a CPU on a second node with memory");
	array_for_each(step, c->steps, c->nr_steps)
		if (!has_node(e, step->node))
			return false;
	for (size_t i = 0; (each = case_condition(c, i)); i++)
		if (each->node != UNKNOWN && !has_node(e, each->node))
			return false;
	if (request->route >= ROUTE_VIA_NEAR)
		return has_node(e, request->route == ROUTE_VIA_FAR ? ROLE_FAR : ROLE_NEAR);
	if (policy.mode > MPOL_LOCAL && policy_apply(&policy) == -EINVAL)
		return skip(e, "needs the route's policy, which came with Linux %s",
			    request->route == ROUTE_PREFERRED_MANY ? "5.15" : "6.9");
	return succeeded(e, policy_apply_node(MPOL_DEFAULT, 0), "reset the policy");
}

/* What the case fills @node with, or all nodes for UNKNOWN; of some kinds only, if @swapped. */
static int64_t filled_bytes(const struct experiment *e, int node, bool swapped)
{
	int64_t bytes = 0;

	array_for_each(step, e->c->steps, e->c->nr_steps)
		if (step->kind == STEP_FILL &&
		    (node == UNKNOWN || node == bench_node(e->bench, step->node)) &&
		    (!swapped || step->fill == FILL_TMPFS || step->fill == FILL_ANON))
			bytes += step->bytes ?: e->fill_bytes;
	return bytes;
}

static bool is_held(const struct experiment *e, int node)
{
	array_for_each(step, e->c->steps, e->c->nr_steps)
		if (step->kind == STEP_HOLD && node == bench_node(e->bench, step->node))
			return true;
	return false;
}

/* Without this room, the case would end in the OOM killer. */
static bool has_room(struct experiment *e)
{
	int64_t to_swap = filled_bytes(e, UNKNOWN, true), elsewhere = 0;
	int64_t margin = 2 * e->bench->request_bytes;

	if ((case_is_of_node_reclaim(e->c) || e->c->in_grid) &&
	    file_read_field("SwapFree", "/proc/meminfo") < to_swap)
		return skip(e, "needs CONFIG_SWAP and %s of free swap", BYTES(to_swap));
	host_for_each_node(node, &e->bench->host) {
		int64_t filled = filled_bytes(e, node->id, false);
		int64_t free_bytes = node->total_bytes > 0 ? node_bytes(node->id, "MemFree") : 0;

		if (filled && free_bytes < filled + margin)
			return skip(e, "needs %s free on node %d", BYTES(filled + margin),
				    node->id);
		elsewhere += is_held(e, node->id) ? 0 : free_bytes - filled;
	}
	/* A case that holds every node can only be served from its fill. */
	if (elsewhere + filled_bytes(e, UNKNOWN, false) - to_swap < e->request_bytes + margin)
		return skip(e, "needs %s free on other nodes", BYTES(e->request_bytes + margin));
	return true;
}

/* The bits of lru_gen/enabled that "y" sets. */
#define LRU_GEN_ALL 7
#define MOST_VOID_RUNS 2
#define WEIGHT_FILE "/sys/kernel/mm/mempolicy/weighted_interleave/node%d"

bool succeeded(struct experiment *e, int err, const char *what)
{
	if (err)
		result_conclude(e->result, VERDICT_ERROR, "cannot %s: %s", what, strerror(-err));
	return !err;
}

bool job_succeeded(struct experiment *e, const struct child_command *job, int line)
{
	return !job->status ||
	       trouble(e, "%s:%d: the command ended with status %d", e->c->file, line, job->status);
}

static bool apply_settings(struct experiment *e)
{
	const struct verify_case *c = e->c;

	if (!succeeded(e, knobs_reset(&e->bench->knobs, c->quiet), "reset the settings"))
		return false;
	array_for_each(each, c->settings, c->nr_settings) {
		const char *where = each->line ? PHRASE("%.140s:%d", c->file, each->line) : "--set";
		int err;

		if (!knobs_original(&e->bench->knobs, each->path))
			return trouble(e,
				       "%s: this kernel has no setting %s that could be put back",
				       where, each->path);
		err = file_write(each->value, "%s", each->path);
		if (err)
			return trouble(e, "%s: %s does not take '%s': %s", where, each->path,
				       each->value, strerror(-err));
	}
	return true;
}

static int select_lru(const struct bench *bench, bool multigen)
{
	const struct settings *found = &bench->host.settings;
	int bits =
		settings_lru_gen_on(found) ? setting_number(found, SETTING_LRU_GEN) : LRU_GEN_ALL;

	return knob_exists(&bench->knobs, KNOB_LRU_GEN) ?
		       knob_set(KNOB_LRU_GEN, multigen ? bits : 0) :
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
	if (e->c->request.route == ROUTE_CPUSET &&
	    !succeeded(e, move_own_pages_home(e->bench), "move to the node's memory"))
		return false;
	if (!succeeded(e, run_on_cpu(e->bench->home_cpu), "move to the node's CPU") ||
	    !succeeded(e, select_lru(e->bench, e->result->multigen), "switch the LRU"))
		return false;
	sync();
	return succeeded(e, file_write("3", "/proc/sys/vm/drop_caches"), "drop the caches");
}

/* The part of the request that interleaving gives to the other node. */
static int64_t interleaved_bytes(const struct experiment *e)
{
	int64_t home = 1, other = e->c->request.route == ROUTE_INTERLEAVE;

	if (e->c->request.route == ROUTE_WEIGHTED_INTERLEAVE) {
		home = MAX(file_read_number(WEIGHT_FILE, e->bench->home), 1);
		other = MAX(file_read_number(WEIGHT_FILE, e->bench->other), 1);
	}
	return e->request_bytes * other / (home + other);
}

static void note_nodes(const struct bench *bench, struct observation *seen)
{
	for (int i = 0; i < NR_ROLES; i++)
		seen->roles[i] = bench_node(bench, ROLE_HOME - i);
	host_for_each_node(node, &bench->host)
		if (node->total_bytes > 0)
			*APPEND(seen->nodes, seen->nr_nodes) =
				(struct node_seen){ node->id, .headroom_bytes = UNKNOWN };
}

/*
 * Whatever cache survived the drop must not decide whether reclaim starts. So a ratio that is
 * relative to the fill goes above that, and the fill is sized to go well above both.
 */
static void choose_sizes(struct experiment *e)
{
	const struct bench *bench = e->bench;
	const struct verify_case *c = e->c;
	struct observation *seen = &e->result->seen;
	int64_t percent = host_node(&bench->host, bench->home)->total_bytes / 100;
	int64_t cached = node_bytes(bench->home, "FilePages") + bench->request_bytes / 4;
	/* The kernel takes all mapped pages off the unmapped cache, even those that are locked. */
	int64_t locked = node_bytes(bench->home, "Mapped"), ratio = c->unmapped_ratio;

	if (ratio == UNKNOWN)
		ratio = setting_number(&bench->host.settings, SETTING_MIN_UNMAPPED_RATIO);
	else if (ratio < 0)
		ratio = howmany(cached, percent);
	e->request_bytes = roundup(c->request.bytes ?: bench->request_bytes,
				   bench->host.page_bytes << c->request.order);
	if (c->request.kind == REQUEST_HUGE_PAGES)
		e->request_bytes = roundup(e->request_bytes, huge_page_bytes());
	if (case_fill(c) == FILL_SLAB)
		e->fill_bytes = roundup(percent + e->request_bytes / 4, MIB);
	else
		e->fill_bytes = roundup(ratio * percent + locked + 2 * e->request_bytes, MIB);
	array_for_each(step, c->steps, c->nr_steps)
		if (step->kind == STEP_FILL && step->fill != FILL_SLAB)
			cached += step->bytes ?: e->fill_bytes;
	if (c->unmapped_ratio == UNMAPPED_ABOVE_FILL)
		ratio = howmany(cached, percent);

	seen->min_unmapped_ratio = MIN(ratio, 100);
	seen->min_slab_ratio = file_read_number("%s", knob_path(KNOB_SLAB_RATIO));
	seen->unwanted_bytes = interleaved_bytes(e);
	seen->wanted_bytes = e->request_bytes - seen->unwanted_bytes;
}

static void clean_up(struct experiment *e)
{
	job_stop(&e->measured);
	for (size_t i = 0; i < e->c->nr_steps; i++)
		job_stop(&e->remains[i].job);
	if (e->bench->lab >= 0)
		lab_release_all(e->bench->lab);
	region_unmap(&e->request);
	if (e->request_file >= 0)
		close(e->request_file);
	for (size_t i = e->c->nr_steps; i--;) {
		region_unmap(&e->remains[i].region);
		filling_destroy(&e->remains[i].filling);
	}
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
	if (farthest <= bench->reclaim_distance)
		result_conclude(result, VERDICT_SKIP, "needs a distance above %d",
				bench->reclaim_distance);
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
	struct experiment e = { bench, c, result, .request_file = -1 };

	observation_free(&result->seen);
	*result = (struct result){ .c = c, .multigen = multigen };
	if (c->promise && c->promise->at_boot) {
		judge_boot_mode(bench, result);
		return;
	}
	if (!apply_settings(&e) || !machine_suits(&e) || !clear_the_node(&e))
		return;
	for (size_t i = 0; i < c->nr_steps; i++)
		e.remains[i].filling = NO_FILLING;
	note_nodes(bench, &result->seen);
	choose_sizes(&e);
	result->measured = has_room(&e) && take_steps(&e) && measure(&e);
	clean_up(&e);
	if (result->measured)
		judge(result);
}

/* Repeat an experiment that was void. */
static void run_undisturbed(const void *bench, const struct verify_case *c, bool multigen,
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
	run_undisturbed(bench, c, multigen, result);
	if (!bench->options.once)
		confirm_failure(result, run_undisturbed, bench);
}
