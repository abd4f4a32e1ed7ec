// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/events.h"

#include <errno.h>
#include <string.h>

#include "util/text.h"

#define EVENTS_AT_ONCE 512

static bool in_trace(const struct events *events, uint64_t time_ns)
{
	return (int64_t)time_ns >= events->start_ns && (int64_t)time_ns <= events->end_ns;
}

static int take_stall(void *context, void *data, size_t size)
{
	const struct stall_event *event = data;
	struct events *events = context;
	struct stall stall = {
		.time_ns = event->end_ns - events->start_ns,
		.ns = event->ns,
		.freed_bytes = event->freed_bytes,
		.others_free_bytes = event->others_free_bytes,
		.pid = event->pid,
		.tid = event->tid,
		.node = event->node,
		.order = event->order,
		.kind = event->kind,
		.comm = strndupa(event->comm, COMM_SIZE),
	};

	(void)size;
	if (in_trace(events, event->end_ns))
		events->options->on_stall(events->options->context, &stall);
	return --events->budget ? 0 : -EAGAIN;
}

static int take_oom_kill(void *context, void *data, size_t size)
{
	const struct oom_event *event = data;
	struct events *events = context;
	struct profile *profile = events->profile;
	struct oom_kill kill = {
		.time_ns = event->time_ns - events->start_ns,
		.constraint = event->constraint,
		.pid = event->pid,
		.victim_pid = event->victim_pid,
		.comm = strndupa(event->comm, COMM_SIZE),
		.victim_comm = strndupa(event->victim_comm, COMM_SIZE),
		.other_node = event->other_node,
		.other_free_bytes = event->other_free_bytes,
	};

	(void)size;
	if (!in_trace(events, event->time_ns))
		return 0;
	if (events->options->on_oom_kill)
		events->options->on_oom_kill(events->options->context, &kill);
	if (profile->nr_oom_kills == MAX_OOM_KILLS) {
		profile_lose(profile, "oom_kills", 1);
		return 0;
	}
	kill.comm = text_escaped(kill.comm);
	kill.victim_comm = text_escaped(kill.victim_comm);
	*APPEND(profile->oom_kills, profile->nr_oom_kills) = kill;
	return 0;
}

int events_open(struct events *events, struct numatrace_bpf *bpf,
		const struct collector_options *options)
{
	*events = (struct events){ .options = options, .end_ns = INT64_MAX };
	events->rings =
		ring_buffer__new(bpf_map__fd(bpf->maps.oom_events), take_oom_kill, events, NULL);
	if (!events->rings)
		return -errno;
	if (!options->on_stall)
		return 0;
	return ring_buffer__add(events->rings, bpf_map__fd(bpf->maps.stall_events), take_stall,
				events);
}

bool events_take(struct events *events, struct profile *profile)
{
	events->profile = profile;
	events->budget = EVENTS_AT_ONCE;
	return ring_buffer__consume(events->rings) == -EAGAIN;
}

void events_close(struct events *events)
{
	ring_buffer__free(events->rings);
	*events = (struct events){};
}
