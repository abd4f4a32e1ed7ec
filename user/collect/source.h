/* SPDX-License-Identifier: GPL-2.0-only */
/* A source measures one part of a trace. At each read, every source adds to the same interval. */
#pragma once

#include "collect/target.h"
#include "model/interval.h"
#include "survey/use.h"

/* What the collector shares with its sources. */
struct collection {
	const struct trace_request *request;
	const struct target *target;
	struct header *header; /* a source notes here what it cannot measure */
	struct host now; /* the nodes and settings, as of the last cut */
	int64_t start_ns; /* the now_ns() that the trace's times count from; 0 before that */
	/* Hint faults by mapping, from the source that counts them to that of the services. */
	bool counts_faults;
	struct fault_counts faults;
};

/* A source embeds this as its first member. Only @read and @stop are required. */
struct source {
	/* The interval ends at this instant. This must be quick, as other sources are waiting. */
	void (*cut)(struct source *source);
	/*
	 * Add what happened between the last two cuts. The first interval has a time of 0, and is
	 * thrown away. Complains and returns a negative errno on failure.
	 */
	int (*read)(struct source *source, struct interval *interval, bool is_last);
	void (*stop)(struct source *source);

	/* Take in events that cannot wait for the next read. Called whenever @fd is readable. */
	void (*poll)(struct source *source, struct interval *interval);
	int fd;
	/* False once every target process has exited. */
	bool (*has_targets)(struct source *source);
	/* Whether this process is one of them. Only for a target that was given as processes. The
	 * survey's thread calls this and @read_policies. */
	bool (*has_target)(struct source *source, int pid);
	/* Stop following one of them into the children that it has yet to start. Needs BPF. */
	void (*drop_target)(struct source *source, int pid);
	/* As a policy_reader of survey/survey.h does. May be NULL. */
	void (*read_policies)(struct source *source, int pid, size_t count,
			      const uint64_t *addresses, char **policies);
};

/*
 * The BPF programs. On failure this complains with the cause and the remedy, and returns NULL.
 * If the kernel could not run them for anyone, it then sets *@kernel_lacks to a short reason.
 */
struct source *bpf_source_start(struct collection *collection, const char **kernel_lacks);

/* The kernel's own counters, in place of the programs. @reason says why, for the header. */
struct source *counters_source_start(struct collection *collection, const char *reason);

/* The CPU time and the limits of the processes that waited, by the rows of the sources before it.
 */
struct source *running_source_start(void);

/*
 * The services, where each process's memory is, and the owners of full nodes. @follower is the
 * source that knows which processes are targets. Complains and returns NULL on failure.
 */
struct source *survey_source_start(struct collection *collection, struct source *follower);

/* The collector runs a trace's sources, and hands out what they measure as intervals. */

struct collector {
	struct collection shared;
	struct source *sources[3]; /* the first one follows the targets */
	struct interval next; /* being filled */
	int64_t cut_ns;
};

/*
 * Begin counting, and fill @header. The arguments must outlive the collector. On failure this
 * complains and returns a negative errno. Either way, collector_stop() is to be called.
 */
int collector_start(struct collector *collector, const struct trace_request *request,
		    const struct target *target, struct header *header);

/*
 * Set @interval, which the caller frees, to all that happened since the last call. The kernel's
 * tables hold about a second of heavy forking, so call it at least that often.
 */
int collector_read(struct collector *collector, struct interval *interval, bool is_last);

void collector_stop(struct collector *collector);
