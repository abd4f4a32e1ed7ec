// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/plan/survey.h"

#include <limits.h>
#include <sys/param.h>

#include "collect/trace.h"
#include "record/replay.h"
#include "util/units.h"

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

int plan_survey_watch(struct plan_survey *survey, int64_t duration_ns, bool hot, bool no_bpf)
{
	const struct trace_request request = {
		.duration_ns = duration_ns,
		.period_ns = NS_PER_S,
		.hot = hot,
		.stalls_only = true,
		.no_bpf = no_bpf,
	};
	struct window *window = &survey->recording.window;
	struct trace trace;
	int status = trace_prepare(&trace, &request) ?: trace_start(&trace);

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

int plan_survey_read(struct plan_survey *survey, const char *path, struct moment since,
		     struct moment until)
{
	struct replay replay = { &survey->recording, since, until, note_loads, survey };
	int err;

	/* With a span, the window is summed from the intervals, which know when each sample was. */
	if (!since.kind && !until.kind)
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

void plan_survey_add_services(struct plan_survey *survey, struct plan *plan)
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

void plan_survey_free(struct plan_survey *survey)
{
	recording_free(&survey->recording);
	free(survey->demands);
}
