/* SPDX-License-Identifier: GPL-2.0-only */
/* What one sample of a service comes to. The rules about services all start from this. */
#pragma once

#include "model/finding.h"
#include "model/interval.h"
#include "model/thresholds.h"
#include "util/text.h"
#include "util/units.h"

/* These exclude each other, so that one misplacement makes one finding. */
enum placing {
	PLACED_WELL, /* or too small to matter, or not known */
	PLACED_UNEVENLY, /* against its policy, so that no move is the cure */
	PLACED_UNJUDGED, /* until --hot has watched it */
	PLACED_APART_BY_CPUSET,
	PLACED_REMOTE,
	PLACED_REMOTE_IN_USE,
	PLACED_APART_FOR_SOME,
	PLACED_SPREAD,
	PLACED_FAR_FROM_CACHE,
	PLACED_MERGED_AWAY,
	PLACED_MISALIGNED,
};

struct assessment {
	const struct window *window;
	const struct host *host;
	const struct service *service;
	enum placing placing;

	struct idset homes; /* the nodes that its threads run on */
	int64_t load;
	bool roams; /* most of its CPU time is that of threads which may change nodes */
	/*
	 * The figures below leave out what is on a slow tier or on a device's node. Where its use
	 * is known, they count only the memory that is in use.
	 */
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
	return row->service && !row->is_gone;
}

/* A sample that found too little neither starts nor ends a finding. */
static inline bool has_known_sample(const struct row *row)
{
	return has_sample(row) && service_is_known(row->service);
}

/* The memory of a mapping that is judged: what is in use if that is known, or else all of it. */
const struct placement *judged_memory(const struct service *service,
				      const struct service_mapping *mapping);

struct assessment assess(const struct window *window, const struct service *service);
void assessment_free(struct assessment *assessment);
/* @memory without what is on a slow tier or on the node of a device. */
struct placement ordinary_part(const struct assessment *assessment, const struct placement *memory);

/* Whether the assessment of a node of @vm, as guest_view() shows it, makes that misaligned. */
bool is_misaligned(const struct service *vm, const struct assessment *node);
/* Whether it is pinned, KSM has made much of its memory remote, and nothing else has. */
bool is_merged_away(const struct host *host, const struct service *service);

/* The nodes that its threads run on. */
struct idset home_nodes_of(const struct host *host, const struct service *service);
bool balancer_has_had_time(const struct service *service);

bool is_interleaved(const struct service_mapping *mapping, const struct idset *homes);
/* The same for the cache that the service reads without mapping it. */
bool is_cache_interleaved(const struct service *service, const struct idset *homes);
/* The node that got far less than the even share that a mapping's policy asks for, or NO_NODE. */
int neglected_node(const struct host *host, const struct service_mapping *mapping);
/* The largest mapping that has such a node, if those are much of the service; or else NULL. */
const struct service_mapping *defeated_mapping(const struct host *host,
					       const struct service *service);
/* Whether a policy other than the default says where the mapping's pages go. */
bool has_own_policy(const struct service_mapping *mapping);

/* Whether a service with this load could be confined to so many CPUs. */
bool has_cpus_for(const struct service *service, int64_t load, int64_t cpus);
bool have_memory(const struct host *host, const struct idset *nodes);

bool spans_nodes_needlessly(const struct host *host, const struct service *service);
bool is_cpuset_apart(const struct host *host, const struct service *service);

/* Add every process of the service to the finding. */
void name_service(struct finding *finding, const struct service *service);
/* What the sample in a row of @window comes to. The row keeps that until its next sample. */
const struct row_verdict *verdict_of_row(const struct window *window, const struct row *row);
void row_keep_verdict(const struct row *row, const struct assessment *assessment);
/* Whether the row has a sample that still describes a service at the window's end. */
bool has_current_sample(const struct window *window, const struct row *row);
/* What an access from its threads to @memory costs, where one to another socket costs 1. */
double farness_of(const struct assessment *assessment, const struct placement *memory);

/*
 * What a service's memory on a slow tier comes to. That is judged apart from the rest of its
 * memory, because it is a different fault with different cures, and mostly no fault at all.
 */

/* A set of a service's mappings is a 64-bit mask. */
#define MAPPING_BIT(index) ((index) < 64 ? 1ULL << (index) : 0)
#define ALL_MAPPINGS UINT64_MAX

enum slow_fault {
	SLOW_HARMLESS,
	SLOW_UNEXPLAINED, /* its use is not known, but nothing accounts for it */
	SLOW_IN_USE,
};

/* Why memory in use on a slow tier needs nobody to act. */
enum slow_excuse {
	EXCUSE_NONE,
	EXCUSE_ASKED,
	EXCUSE_MAY_RISE,
	EXCUSE_LITTLE,
};

enum promotion {
	PROMOTION_ON,
	PROMOTION_OFF, /* but it would work */
	PROMOTION_LACKING, /* this kernel has none, or does not take the node for slow */
	PROMOTION_BARRED, /* by the kind of the mapping, or by its policy */
};

struct slow_verdict {
	enum slow_fault fault;
	enum slow_excuse excuse;
	int64_t bytes, whole_bytes; /* at fault, and all that was judged */
	const struct service_mapping *worst;
	enum promotion promotion; /* for that mapping */
	bool has_room; /* for those bytes, near its CPUs */
	bool may_be_demoted;
	/* The mappings whose slow memory a move should bring up. None of it is known to be cold. */
	uint64_t to_lift;
};

struct slow_verdict judge_slow_memory(const struct window *window, const struct service *service);

static inline bool is_stranded(const struct slow_verdict *verdict)
{
	return verdict->fault && !verdict->excuse;
}

/* 1 if demotion is on, 0 if it is off, and UNKNOWN if the kernel has none. */
int demotion_state(const struct settings *settings);

/* The slow nodes on which demotion or a policy accounts for the service's code; often none. */
struct idset slow_nodes_for_code(const struct window *window, const struct service *service);

/* Whether so much of the memory at fault may be pinned that nothing can bring it up. */
bool is_slow_part_pinned(const struct service *service, const struct slow_verdict *verdict);

/* How near the processes of a service are to the devices that they use. */

struct nearness {
	/* The node with CPUs beside the devices that it uses most; UNKNOWN if no one node is. */
	int node;
	const struct device_use *use; /* the heaviest there */
	int64_t bytes_per_s; /* of all its devices there, as far as that is measured */
	double far_time; /* the share of its CPU time that is spent elsewhere */
	int64_t bytes, far_bytes; /* its own memory on ordinary nodes, and the part elsewhere */
	bool runs_far, has_far_memory;
	bool is_close; /* all of it is within the same socket, by the firmware's distances */
};

struct nearness nearness_of(const struct host *host, const struct service *service,
			    const struct device_user *user);

static inline bool is_far(const struct nearness *nearness)
{
	return nearness->runs_far || nearness->has_far_memory;
}

/* Whether it is far from devices that it uses so heavily that this should cost it something. */
bool is_costly(const struct nearness *nearness);

/* The node of a device, or the nearest one with CPUs if that has none. */
int node_beside(const struct host *host, const struct device_use *use);
/* The nodes that a new placement must include, or it would take a process from its device. */
struct idset device_anchors(const struct host *host, const struct service *service);
/* The one node at which all of the service's users of devices belong, or UNKNOWN. */
int common_device_node(const struct host *host, const struct service *service);
/* The same, but only if one of them is costly where it is. */
int wanted_device_node(const struct host *host, const struct service *service);
