/* SPDX-License-Identifier: GPL-2.0-only */
/* What one sample of a service comes to. The rules about services all start from this. */
#pragma once

#include "rules/rule.h"

/* These exclude each other, so that one misplacement makes one finding. */
enum placing {
	PLACED_WELL, /* or too small to matter, or not known */
	PLACED_UNJUDGED, /* until --hot has watched it */
	PLACED_APART_BY_CPUSET,
	PLACED_REMOTE,
	PLACED_REMOTE_IN_USE,
	PLACED_APART_FOR_SOME,
	PLACED_SPREAD,
};

struct assessment {
	const struct window *window;
	const struct host *host;
	const struct service *service;
	enum placing placing;

	struct idset homes; /* the nodes that its threads run on */
	int64_t load;
	bool roams; /* most of its CPU time is that of threads which may change nodes */
	/* Where its use is known, the figures below count only the memory that is in use. */
	int64_t bytes;
	/* Its data. That leaves out code, and memory that is interleaved on purpose. */
	struct placement data;
	int64_t remote_bytes; /* of the data, as in struct service_mapping */
	int64_t away_bytes; /* of the data, outside @homes */

	const struct thread_group *starved; /* for PLACED_APART_FOR_SOME */
	const struct node *fitting_node; /* for PLACED_SPREAD */
};

static inline bool has_sample(const struct row *row)
{
	return row->service;
}

/* A sample that found too little neither starts nor ends a finding. */
static inline bool has_known_sample(const struct row *row)
{
	return row->service && service_is_known(row->service);
}

/* The memory of a mapping that is judged: what is in use if that is known, or else all of it. */
const struct placement *judged_memory(const struct service *service,
				      const struct service_mapping *mapping);

struct assessment assess(const struct subject *subject);
void assessment_free(struct assessment *assessment);

bool is_interleaved(const struct service_mapping *mapping, const struct idset *homes);
/* Whether a policy other than the default says where the mapping's pages go. */
bool has_own_policy(const struct service_mapping *mapping);

/* Whether the node can take @bytes more, if need be in place of its page cache. */
bool has_room(const struct assessment *assessment, int node, int64_t bytes);
bool have_memory(const struct host *host, const struct idset *nodes);
/* The nodes of a list of CPUs, which may be NULL. */
struct idset nodes_of_cpu_list(const struct host *host, const char *cpus);
/* The members of @nodes that are not among @others. */
struct idset nodes_outside(const struct idset *nodes, const struct idset *others);

/* The node that has room for as many CPUs as @cpus, if those lie on several; otherwise NULL. */
const struct node *node_for_pinning(const struct host *host, const struct idset *cpus,
				    const struct placement *memory);
/* Set the text and the advice of cpus_span_nodes. */
void describe_pinning(struct finding *finding, const char *who, const struct idset *cpus,
		      const struct node *node);

/* Add every process of the service to the finding. */
void name_service(struct finding *finding, const struct service *service);
/* Add the command "BEFORE PID AFTER", for each of the finding's processes. */
void add_command_for_each(struct finding *finding, const char *before, const char *after);
