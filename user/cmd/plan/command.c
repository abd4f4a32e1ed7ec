// SPDX-License-Identifier: GPL-2.0-only
/* numatrace plan: find the services by a brief trace or in a recording, and lay them out. */
#include "cmd/plan/plan.h"

#include <limits.h>

#include "cmd/command.h"
#include "collect/trace.h"
#include "record/replay.h"
#include "sys/process.h"

#define USUAL_WATCH_NS (5 * NS_PER_S)
/* The services take turns at being watched. */
#define HOT_WATCH_NS (20 * NS_PER_S)
#define CGROUP_MOUNT "/sys/fs/cgroup/"

static struct {
	struct pids pids;
	const char *cgroup;
	int64_t duration_ns;
	struct moment since, until;
	bool hot, no_bpf, script, json, verbose;
} request;

struct demand {
	int pid;
	int64_t start_ticks, load, samples;
	int peak_load;
};

static struct demand *demand_of(const struct plan_survey *survey, const struct service *service)
{
	for (size_t i = 0; i < survey->nr_demands; i++)
		if (survey->demands[i].pid == service->pid &&
		    survey->demands[i].start_ticks == service->start_ticks)
			return &survey->demands[i];
	return NULL;
}

static void note_loads(void *context, const struct interval *interval)
{
	struct plan_survey *survey = context;

	rows_for_each(row, &interval->tables[TABLE_SERVICES]) {
		const struct service *service = row->service;
		struct demand *demand = service ? demand_of(survey, service) : NULL;
		int64_t load = service ? threads_load(service->threads, service->nr_threads) : 0;

		if (demand && row->is_gone)
			*demand = survey->demands[--survey->nr_demands];
		if (!service || row->is_gone)
			continue;
		if (!demand) {
			demand = APPEND(survey->demands, survey->nr_demands);
			*demand = (struct demand){ service->pid, service->start_ticks };
		}
		demand->load = figure_sum(demand->load, load);
		demand->samples++;
		demand->peak_load =
			(int)MIN(MAX(load, MAX(demand->peak_load, service->peak_load)), INT_MAX);
	}
}

/* The next two complain and return an exit status on failure. */
static int watch_machine(struct plan_survey *survey)
{
	int64_t duration_ns = request.duration_ns ?: request.hot ? HOT_WATCH_NS : USUAL_WATCH_NS;
	const struct trace_request brief = {
		.duration_ns = duration_ns,
		.period_ns = NS_PER_S,
		.hot = request.hot,
		.stalls_only = true,
		.no_bpf = request.no_bpf,
	};
	struct window *window = &survey->recording.window;
	struct trace trace;
	int status = trace_prepare(&trace, &brief) ?: trace_start(&trace);

	if (!status) {
		fprintf(stderr, "Watching the whole machine for %s\n", DURATION(duration_ns));
		*window = window_open(&trace.header);
	}
	while (!status && !trace.is_over) {
		struct interval interval CLEANUP(interval_free) = {};

		trace_next(&trace, &interval);
		window_add(window, &interval);
		note_loads(survey, &interval);
		status = trace.failed ? STATUS_FAILED : 0;
	}
	if (trace.signal_fd >= 0)
		trace_restore_signals(&trace);
	SWAP(survey->recording.header, trace.header);
	window->header = &survey->recording.header;
	trace_free(&trace);
	if (!status && !window->header->has_table[TABLE_SERVICES])
		return fail(STATUS_FAILED, "cannot see the services, because /proc is that of "
					   "another PID namespace: run this on the host");
	return status;
}

static int read_recording(struct plan_survey *survey, const char *path)
{
	struct replay replay = { &survey->recording, request.since, request.until, note_loads,
				 survey };
	int err;

	/* With a span, the window is summed from the intervals, which know when each sample was. */
	if (!request.since.kind && !request.until.kind)
		replay.since.kind = MOMENT_OFFSET;
	survey->is_recorded = true;
	err = replay_path(&replay, path);
	replay_complain(&replay, err);
	if (err)
		return err == -ERANGE ? STATUS_USAGE : STATUS_FAILED;
	for (size_t i = 0; i < survey->recording.nr_remarks; i++)
		complain("%s", survey->recording.remarks[i].text);
	if (!survey->recording.header.has_table[TABLE_SERVICES])
		return fail(STATUS_FAILED,
			    "%s has no samples of services: record again with this version, or run "
			    "numatrace plan on that machine",
			    survey->recording.name);
	return 0;
}

/* Add the services that were there at the end, each with its mean load and its peak. */
static void add_services(struct plan_survey *survey, struct plan *plan)
{
	plan_add_services(plan, &survey->recording.window);
	occupants_for_each(occupant, plan) {
		const struct demand *demand = demand_of(survey, occupant->service);
		int64_t load;

		if (!demand || is_guest_part(occupant))
			continue;
		load = demand->load / demand->samples;
		occupant->load = (double)load / FULL_LOAD;
		/* A service must have CPUs for its busiest hour, not only for its last. */
		((struct service *)occupant->service)->peak_load = demand->peak_load;
	}
}

bool plan_survey_is_blind(const struct plan_survey *survey)
{
	return header_is_unavailable(&survey->recording.header, HOST_PROCESSES);
}

static void plan_survey_free(struct plan_survey *survey)
{
	recording_free(&survey->recording);
	free(survey->demands);
}

static const struct command_option options[] = {
	{ "pid", 'p', "PID...", "move only the services of these processes",
	  .pids = &request.pids },
	{ "cgroup", 0, "PATH", "move only the services in this cgroup or below it",
	  .text = &request.cgroup },
	{ "duration", 'd', "TIME", "watch for this long (5s, or 20s with --hot)",
	  .duration_ns = &request.duration_ns, .least = NS_PER_S },
	{ "hot", 0, NULL, "go by the memory that is in use", .flag = &request.hot },
	{ "no-bpf", 0, NULL, "watch without BPF; as a user, only your own services",
	  .flag = &request.no_bpf },
	SPAN_OPTIONS(&request.since, &request.until),
	{ "script", 0, NULL, "print only the commands, as a shell script",
	  .flag = &request.script },
	VERBOSE_OPTION(&request.verbose),
	JSON_OPTION(&request.json),
	{},
};

static bool is_below(const char *path, const char *top)
{
	size_t length;

	path += strspn(path, "/");
	top += strspn(top, "/");
	for (length = strlen(top); length && top[length - 1] == '/';)
		length--;
	return !length || (!strncmp(path, top, length) && (!path[length] || path[length] == '/'));
}

/* This goes by the text alone, since a recording's cgroups need not exist here. */
static bool is_in_cgroup(const struct service *service, const char *given)
{
	const char *path = service->cgroup ?: "";

	if (!starts_with(given, CGROUP_MOUNT))
		return is_below(path, given);
	given += strlen(CGROUP_MOUNT);
	/* Under cgroup v1, the folder of a hierarchy comes next. */
	return is_below(path, given) ||
	       (strchr(given, '/') && strchr(given, '/')[1] && is_below(path, strchr(given, '/')));
}

static bool is_target(const struct service *service)
{
	for (size_t i = 0; i < request.pids.count; i++)
		if (service_has_pid(service, request.pids.items[i]))
			return true;
	return request.cgroup ? is_in_cgroup(service, request.cgroup) : !request.pids.count;
}

static int show(struct plan_survey *survey)
{
	struct document doc = { request.verbose };
	const struct window *window = &survey->recording.window;
	struct plan plan CLEANUP(plan_free) = { &window->header->host };
	size_t nr_targets = 0;

	add_services(survey, &plan);
	occupants_for_each(occupant, &plan) {
		occupant->may_move = is_target(occupant->service);
		nr_targets += occupant->may_move;
	}
	if (!nr_targets && (request.cgroup || request.pids.count))
		return fail(STATUS_FAILED, "no service of 16 MiB or more %s",
			    request.cgroup ? "is in that cgroup" : "has such a process");
	if (plan_make(&plan, window))
		return fail(STATUS_FAILED, "the machine has %zu nodes, and plan handles at most %d",
			    plan.host->nr_nodes, MAX_SITES);
	plan_weigh_restarts(&plan, window);
	if (request.json)
		json_print_line(stdout, plan_to_json(&plan, survey));
	else if (request.script)
		plan_print_script(&plan, survey, stdout);
	else
		plan_report(&doc, &plan, survey);
	doc_print(&doc, stdout);
	return STATUS_DONE;
}

static const char *usage_fault(int count)
{
	if (count > 1)
		return "plan takes at most one recording: see --help";
	if (request.json && request.script)
		return "-j and --script both want stdout: choose one";
	if (request.pids.count && request.cgroup)
		return "give -p or --cgroup, not both";
	if (count && (request.duration_ns || request.hot))
		return "-d and --hot are for watching, not for a recording: use --since and --until";
	if (count && request.no_bpf)
		return "--no-bpf is for watching, not for a recording";
	if (!count && (request.since.kind || request.until.kind))
		return "--since and --until choose a span of a recording: name one";
	return NULL;
}

static int run_plan(int count, char **paths)
{
	struct plan_survey survey CLEANUP(plan_survey_free) = {};

	if (usage_fault(count))
		return fail(STATUS_USAGE, "%s", usage_fault(count));
	if (count)
		return read_recording(&survey, *paths) ?: show(&survey);
	if (process_keep_living(request.pids.items, &request.pids.count))
		return STATUS_FAILED;
	return watch_machine(&survey) ?: show(&survey);
}

const struct command plan_command = {
	.name = "plan",
	.summary = "a layout for all of the large services",
	.usage = "Usage: numatrace plan [OPTIONS] [FILE|DIR]\n"
		 "\n"
		 "Watch the machine briefly, or read a recording, and say on which node each\n"
		 "large service should be. This changes nothing. Watching needs root.\n",
	.examples = "Examples:\n"
		    "  sudo numatrace plan                     what should move, and why?\n"
		    "  sudo numatrace plan --script | sudo sh  move it\n"
		    "  sudo numatrace plan /var/lib/numatrace --since 09:00 --until 17:00\n",
	.options = options,
	.operands = OPERANDS_FILES,
	.run = run_plan,
};
