/* SPDX-License-Identifier: GPL-2.0-only */
/* All that "doctor" knows about a machine, as plain data. Every figure can be UNKNOWN. */
#pragma once

#include "collect/bpf/probe.h"
#include "model/finding.h"
#include "render/document.h"
#include "survey/owners.h"
#include "sys/devices.h"
#include "sys/host.h"
#include "sys/kernel_log.h"

/* A machine's kinds of memory, and the settings that move pages between them. */
struct tiering {
	struct idset devices; /* nodes without CPUs whose memory belongs to an accelerator */
	/* Of the other nodes without CPUs: */
	struct idset lower; /* those in a tier below the CPUs' own memory */
	struct idset misplaced; /* those that are slow, and in no lower tier */
	bool is_flat; /* the kernel surely has nowhere to demote to */
	bool demotes, promotes; /* by the settings alone */
	bool demotion_is_known, promotion_is_known;
	bool weights_are_automatic;
};

/* "node 2" or "nodes 2-3", which lives until the end of the block. */
#define NODES_TEXT(nodes) PHRASE("node%s %s", PLURAL(idset_count(nodes)), IDS(nodes))

#define WEIGHT_DIR "/sys/kernel/mm/mempolicy/weighted_interleave"

/* What doctor reads of a node beyond its struct node. */
struct checked_node {
	int64_t min_bytes, low_bytes, high_bytes; /* its zones' watermarks, summed */
	struct pools hugetlb;
	bool hides_pools; /* it has hugetlb pages, but the files that size them were not saved */
	int64_t mapped_bytes; /* of its cache and shared memory */
	int64_t weight; /* in weighted interleave */
};

/* A setting that matters, and what it does on this machine. */
struct effect {
	const char *name;
	char value[SETTING_SIZE]; /* empty if it is unknown, or the kernel has no such setting */
	char *text;
};

/* What else than the kernel's balancer changes where memory is. */
struct movers {
	bool ksm_runs, ksm_crosses_nodes;
	int64_t ksm_saved_pages;
	int numad_pid; /* 0 if it does not run */
};

struct checked_device {
	const struct device *device;
	struct idset cpus; /* of all its interrupts */
	size_t nr_interrupts; /* those whose CPUs are known */
	size_t nr_remote; /* of those, the ones with no CPU on the device's node */
};

struct checkup {
	bool is_live; /* rather than a saved sys and proc */
	bool is_root;
	struct host host;
	struct checked_node *checked_nodes; /* by position in host.nodes */
	struct owner_gaps gaps;
	int64_t promised_bytes; /* hugetlb pages that mappings have reserved and not yet touched */
	int64_t zfs_cache_bytes;
	struct tiering tiering;
	struct movers movers;
	struct devices devices;
	struct checked_device *checked_devices; /* one for each of those */
	struct effect *effects;
	size_t nr_effects;
	int64_t swap_bytes, swap_free_bytes;
	int reclaim_distance; /* inferred from the processor: no file shows it */
	int mode_is_blocked; /* 1 if multi-generational LRU voids zone_reclaim_mode, else 0 */
	struct features features; /* only if it is live */
	struct kernel_log log; /* the same */
};

static inline struct checked_node *checked_of(const struct checkup *checkup,
					      const struct node *node)
{
	return &checkup->checked_nodes[node - checkup->host.nodes];
}

static inline int64_t setting_of(const struct checkup *checkup, enum setting which)
{
	return setting_number(&checkup->host.settings, which);
}

/* @root is "" for this machine. */
void checkup_read(struct checkup *checkup, const char *root);
/* Its step that fills in the effects. */
void checkup_explain(struct checkup *checkup);
void checkup_free(struct checkup *checkup);

void find_in_checkup(const struct checkup *checkup, struct findings *findings);
void find_in_tiering(const struct checkup *checkup, struct findings *findings);

void checkup_report(struct document *doc, const struct checkup *checkup,
		    const struct findings *findings);
json_t *checkup_to_json(const struct checkup *checkup, const struct findings *findings);

/* Findings from the kernel's own reports of OOM kills and failed requests. */

/* Add the finding of one report. @host is the machine that wrote it, or NULL. */
struct finding *explain_report(const struct kernel_report *report, const struct host *host,
			       struct findings *findings);
/* Add one finding for all reports with the same cause and cure. It tells of the latest. */
void find_in_log(const struct kernel_log *log, const struct host *host, struct findings *findings);
