/* SPDX-License-Identifier: GPL-2.0-only */
/* A machine as plain data: its kernel, its nodes and its settings. */
#pragma once

#include "util/idset.h"

/* The kernel settings that bear on placement and reclaim. */

enum setting {
	SETTING_ZONE_RECLAIM_MODE,
	SETTING_MIN_UNMAPPED_RATIO,
	SETTING_MIN_SLAB_RATIO,
	SETTING_NUMA_BALANCING,
	SETTING_THP_ENABLED,
	SETTING_THP_DEFRAG,
	SETTING_LRU_GEN,
	SETTING_DEMOTION,
	SETTING_SWAPPINESS,
	SETTING_WATERMARK_BOOST,
	NR_JUDGED_SETTINGS,
	/* No rule reads these. They are recorded so that runs can be compared. */
	SETTING_WATERMARK_SCALE = NR_JUDGED_SETTINGS,
	SETTING_MIN_FREE,
	SETTING_PER_CPU_FRACTION,
	SETTING_COMPACTION_PROACTIVENESS,
	SETTING_COMPACT_UNEVICTABLE,
	SETTING_EXTFRAG_THRESHOLD,
	SETTING_DEFRAG_MODE,
	NR_SETTINGS,
};

#define KSM_DIR "/sys/kernel/mm/ksm"

/* The bits of zone_reclaim_mode. */
#define RECLAIM_ZONE 1
#define RECLAIM_WRITE 2
#define RECLAIM_UNMAP 4

/* The bits of numa_balancing. */
#define BALANCING_NORMAL 1
#define BALANCING_TIERING 2

#define SETTING_SIZE 32

struct setting_source {
	const char *name;
	const char *path;
};

extern const struct setting_source setting_sources[NR_SETTINGS];

/* Each value as it would be written back; empty where the kernel has no such setting. */
struct settings {
	char values[NR_SETTINGS][SETTING_SIZE];
};

void settings_read(struct settings *settings, const char *root);

/* UNKNOWN if the setting is absent or is no number. */
int64_t setting_number(const struct settings *settings, enum setting which);

bool settings_lru_gen_on(const struct settings *settings);

/*
 * Multi-generational LRU reclaims a node only if the mode lets it both write and
 * unmap. Its first releases had no such rule: lru_gen_has_mode_rule() tells.
 */
bool settings_lru_gen_blocks_reclaim(const struct settings *settings);

/*
 * Returns 1 if the kernel has that rule and 0 if not; UNKNOWN if it shows no multi-generational
 * LRU at all. @has_function looks a name up in @kernel, which can be its BTF or its kallsyms.
 */
int lru_gen_has_mode_rule(bool (*has_function)(const void *kernel, const char *name),
			  const void *kernel);
/* The same from /proc/kallsyms under @root, which is slow to read. */
int lru_gen_mode_rule_by_symbols(const char *root);

/* node_memory.c: what holds a node's memory, and its zones in /proc/zoneinfo. */

enum holding {
	HOLDS_ANONYMOUS,
	HOLDS_CACHE,
	HOLDS_SHARED, /* tmpfs and shared memory */
	HOLDS_RECLAIMABLE_SLAB,
	HOLDS_UNRECLAIMABLE_SLAB,
	HOLDS_PAGE_TABLES,
	HOLDS_USED_HUGETLB,
	HOLDS_UNUSED_HUGETLB,
	HOLDS_REST, /* what the kernel does not itemise, such as drivers' and pipes' pages */
	HOLDS_FREE,
	NR_HOLDINGS,
};
/* It ends with NULL. */
extern const char *const holding_names[];

#define MAX_OWNERS 3
#define OWNER_NAME_SIZE 64

/* A process, a slab cache or a file that has much of a node. */
struct owner {
	enum holding holding; /* what most of its part is */
	int pid; /* 0 if it is no process */
	int64_t bytes;
	char name[OWNER_NAME_SIZE]; /* escaped */
};

/* A node has cache to spare from this share of it on. A node that runs out has next to none. */
#define SPARE_CACHE_PERCENT 10

struct contents {
	bool is_known;
	int64_t bytes[NR_HOLDINGS]; /* they add up to the node's size */
	size_t nr_owners; /* 0 unless somebody has looked for them */
	struct owner owners[MAX_OWNERS]; /* the largest first */
};

/* @meminfo is the text of that file in the node's @folder, or NULL. */
struct contents contents_read(const char *folder, const char *meminfo);

/* The hugetlb pools of all page sizes in a node's @folder. What the files do not say is UNKNOWN. */
struct pools {
	int64_t bytes, free_bytes;
};
struct pools pools_read(const char *folder);

int64_t contents_total(const struct contents *contents);

/* A figure that is lower the fuller the node is. */
int64_t contents_slack(const struct contents *contents);
/*
 * Make *@kept the fuller of the two. If that one has no owners, it gets those of the other,
 * because looking for them is costly and so seldom done.
 */
void contents_keep_fuller(struct contents *kept, const struct contents *other);

/* No node has room with less than this free beyond what the kernel keeps. */
#define ROOM_MIN_BYTES (16 * MIB)

#define MAX_ZONE_TYPES 8

/* Figures are in pages, and UNKNOWN where the text lacks them. */
struct zone {
	int node;
	char name[16];
	int64_t managed, free, min, low, high;
	int64_t boost; /* the part of each watermark that fragmentation has added for a while */
	/*
	 * What the zone withholds from requests that could use a higher one, by the
	 * index of their highest zone. For user memory, that is the largest entry.
	 */
	int64_t protection[MAX_ZONE_TYPES];
	size_t nr_protections;
};

/* In the file's order. Zones without memory are included, with managed == 0. */
struct zones {
	struct zone *items;
	size_t count;
};

void zones_parse(struct zones *zones, const char *text);
/* @root is "" for this machine. On a negative errno, @zones is empty. */
int zones_read(struct zones *zones, const char *root);
void zones_free(struct zones *zones);

/* What kswapd keeps free on a node, and what its zones withhold from user memory. */
int64_t zones_reserved_pages(const struct zones *zones, int node);
/* A node has room if more than this is free: a margin beyond what kswapd keeps free anyway. */
int64_t zones_room_bytes(const struct zones *zones, int node, int64_t node_bytes,
			 int64_t page_bytes);

/* The nodes, and the machine as a whole. */

#define MAX_NODES 1024
#define LOCAL_DISTANCE 10

/* Every figure can be UNKNOWN. */
struct node {
	int id;
	struct idset cpus;
	bool cpus_unknown; /* rather than none */
	int *distances; /* by position in host->nodes */
	int64_t total_bytes;
	int64_t free_bytes;
	int64_t cache_bytes; /* FilePages without shared memory */
	int64_t reserve_bytes; /* with less free memory than this, the kernel is about to reclaim */
	/* The kernel's counts of allocations since boot, from numastat. */
	int64_t hits, misses, foreign, local, other;
	struct contents contents;
	int tier; /* the kernel's memory tier; a higher one is slower */
	/* Of the cache: what nobody has mapped, what is inactive, and what is not yet on disk. */
	int64_t unmapped_bytes, inactive_bytes, unwritten_bytes;
	/* What the firmware says of reading from the nearest CPUs. */
	int64_t latency_ns, bytes_per_s;
	bool is_initiator; /* by the firmware or a driver, a device such as a GPU works in it */
};

struct host {
	char *kernel; /* the release, or NULL */
	int64_t page_bytes;
	int sockets; /* or UNKNOWN */
	bool numa_off; /* booted with numa=off */
	bool is_virtual; /* a hypervisor shows itself */
	bool hides_no_nodes; /* it has a good reason for few nodes: see platform.c */
	bool swaps_readily; /* it has swap, which vm.swappiness calls no dearer than eviction */
	struct idset isolated_cpus; /* by isolcpus, nohz_full or a partition */
	char *cores; /* the CPUs of each core that has several, as in "0,8 1,9"; may be NULL */
	struct node *nodes; /* in order of id; none on a kernel without NUMA */
	size_t nr_nodes;
	struct settings settings;
	/*
	 * Reading one node's numastat makes the kernel gather the counts of all nodes from all
	 * CPUs. If this is set, it then gives the counts of the nodes after the first.
	 */
	void (*read_other_counts)(void *context, struct node *nodes, size_t count);
	void *counts_context;
};

#define host_for_each_node(each, host) array_for_each(each, (host)->nodes, (host)->nr_nodes)

/* Read sys and proc under @root: "" for this machine. What is missing stays unknown. */
void host_read(struct host *host, const char *root);
/* Read the nodes' CPUs, memory and counters again. */
void host_refresh_nodes(struct host *host, const char *root);
void host_free(struct host *host);

/* The node's clean cache that, by the kernel's lists, has not been used more than once. */
int64_t host_idle_cache(const struct host *host, const struct node *node);

/* Whether the node, which may be NULL, is close to reclaiming with so much memory free. */
bool node_is_nearly_full(const struct node *node, int64_t free_bytes);

/* NULL if there is no such node. */
const struct node *host_node(const struct host *host, int id);
/* These return UNKNOWN where the host does not say. */
int host_distance(const struct host *host, int from_id, int to_id);
int host_node_of_cpu(const struct host *host, int cpu);
/* The nodes that have any of @cpus. */
struct idset host_nodes_of_cpus(const struct host *host, const struct idset *cpus);
/* All CPUs but the isolated ones. */
struct idset host_usable_cpus(const struct host *host);
/* Whether @cpus has some, but not all, of any node's usable CPUs. */
bool host_splits_a_node(const struct host *host, const struct idset *cpus);
/* Whether @cpus were picked one by one: they split a node, or are isolated ones. */
bool host_cpus_are_picked(const struct host *host, const struct idset *cpus);
/* @cpus and their SMT siblings. */
struct idset host_whole_cores(const struct host *host, const struct idset *cpus);
/* Whether @cpus lie on several nodes, one of which has as many usable CPUs. */
bool host_could_gather(const struct host *host, const struct idset *cpus);

/* How many nodes have CPUs, or may have. */
int host_nr_cpu_nodes(const struct host *host);

/* Whether the node has no CPUs, and the kernel has put it in a tier below all nodes that have. */
bool host_is_in_lower_tier(const struct host *host, int id);
/* Whether it is, or has no CPUs and the firmware calls its memory slower. */
bool host_is_slow(const struct host *host, int id);
bool host_has_slow_nodes(const struct host *host);
/*
 * The nodes that have memory but no CPUs, and are not slow: a GPU's memory, or high-bandwidth
 * memory. Programs put pages there on purpose.
 */
struct idset host_device_nodes(const struct host *host);

/* Whether the machine has distances that its kernel cannot see. */
bool host_hides_numa(const struct host *host);

/* platform.c: what kind of machine this is, as far as that decides how its nodes behave. */

/* Whether any hypervisor shows itself under @root. */
bool platform_is_virtual(const char *root);

/*
 * Whether @host has too few nodes for another reason than that some are hidden. Its sockets may
 * share one bus, or be mere clusters of cores, or a node may be offline.
 */
bool platform_explains_few_nodes(const struct host *host, const char *root);

/*
 * The distance up to which a request may reclaim on a node that it falls back to. No file shows
 * it, so it is inferred from the CPU. UNKNOWN if that cannot be read.
 */
int platform_reclaim_distance(const char *root);
