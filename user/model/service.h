/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A service is what an administrator places as one thing: a process tree that shares memory, or
 * a unit or container. This is one sample of it, as plain data. survey/survey.h takes such samples.
 */
#pragma once

#include "sys/cpu_events.h"
#include "sys/devices.h"
#include "sys/placement.h"

/* CPU time is given as a load, in thousandths of one CPU. */
#define FULL_LOAD 1000
/* Below this load, where the threads happened to run says little. */
#define IDLE_LOAD 20

/* What --hot adds to a sample: which of its memory is in use, and by what evidence. */
enum use_state {
	USE_NOT_ASKED,
	USE_PENDING, /* its first watch has not ended, and the verdict waits for that */
	USE_UNKNOWN, /* the verdict rests on all of its memory, as without --hot */
	USE_KNOWN,
};
extern const char *const use_state_names[];

struct sampled_page {
	int pid; /* a process that has it mapped at @address, or 0 if none has */
	int node;
	uint64_t address;
	int64_t bytes, remote_bytes; /* how much of its mapping's figures it stands for */
};

struct mapping_use {
	/* The memory that was touched. What could not be watched is in unplaced_bytes. */
	struct placement hot;
	int64_t remote_bytes; /* of @hot, weighted as the mapping's own remote_bytes are */
	/* The balancer's hint faults so far, by where the page was; UNKNOWN if not counted. */
	int64_t local_faults, remote_faults;
};

struct service_use {
	enum use_state state;
	char *problem; /* why it is USE_UNKNOWN, on the heap; otherwise NULL */
	char *method; /* the name of the watcher, on the heap; NULL if there is none */
	int64_t watch_ns; /* a page is in use if it was touched within this long */
	int64_t samples, hot_samples; /* the pages that the estimate rests on */
	struct mapping_use all; /* its faults include those in mappings that are not listed */
	int64_t events[NR_CPU_EVENTS]; /* since its first sample; UNKNOWN if not counted */
};

enum mapping_kind {
	MAPPING_ANONYMOUS,
	MAPPING_HEAP,
	MAPPING_SHARED, /* tmpfs, System V, memfd and shared anonymous memory */
	MAPPING_HUGETLB,
	MAPPING_FILE,
	MAPPING_CODE,
	NR_MAPPING_KINDS,
};
extern const char *const mapping_kind_names[];

/* One large mapping, or all the smaller ones of a kind together. */
struct service_mapping {
	enum mapping_kind kind;
	char *path; /* NULL if it has none, and for several together */
	int count; /* how many mappings this stands for */
	/* A process that has the mapping, and where. Of several, these describe the largest. */
	int pid;
	int64_t start, length;
	char *policy; /* in the words of numa_maps, such as "interleave:0-1"; NULL if not known */
	struct placement memory;
	/* Its bytes, each weighted by the share of its users' CPU time that is on other nodes. */
	int64_t remote_bytes;
	int64_t common_bytes; /* the part that large processes outside the service map too */
	struct mapping_use use;
	/* What KSM has merged while it may do so across nodes, and that part of @remote_bytes. */
	int64_t merged_bytes, merged_remote_bytes;
	bool is_guest_ram;
	int guest_node; /* the id of the node whose RAM it then is */
	/* The pages that were sampled, if the survey keeps them. */
	struct sampled_page *pages;
	size_t nr_pages;
};

/* The threads that may run on the same nodes, as far as they ran on one of those. */
struct thread_group {
	struct idset allowed_nodes;
	int node;
	int threads; /* how many were last seen here */
	int load; /* over the last few seconds */
	int pid; /* the process that brings most of that, or 0 */
};

/* One of a virtual machine's own nodes. */
struct guest_node {
	int id;
	int64_t bytes; /* of its RAM, whether resident or not */
	struct vcpu {
		int id, tid;
	} * vcpus;
	size_t nr_vcpus;
	struct thread_group *threads; /* those of its vCPUs */
	size_t nr_threads;
	struct idset allowed_cpus;
	bool pins_each; /* every vCPU may run on just one CPU */
};

struct device_use {
	char *name;
	char *address; /* on the PCI bus, or NULL */
	enum device_kind kind;
	int node;
	int64_t bytes_per_s; /* UNKNOWN for a device that the process drives directly */
};

/* A process that uses devices whose nodes are known. A service often has one for each GPU. */
struct device_user {
	int pid;
	struct device_use *uses;
	size_t nr_uses;
	struct thread_group *threads;
	size_t nr_threads;
	bool pins_threads;
	struct placement memory; /* what it alone maps, without files */
	int64_t pinned_bytes;
	bool moves_alone; /* it shares no pool, and no other user is a fork of it */
};

#define users_for_each(each, service) array_for_each(each, (service)->users, (service)->nr_users)
#define uses_for_each(each, user) array_for_each(each, (user)->uses, (user)->nr_uses)

/* The machine code of the program, or of a large library. */
struct service_code {
	char *path;
	bool is_program;
	char *file; /* "DEVICE:INODE", which tells it from a container's file of the same path */
	bool is_common; /* a large process outside the service runs it too */
	bool serves_others; /* such a process may run where it is cached */
	struct placement memory;
};

/* The service's own cpuset, or one above it that names memory nodes. */
struct cpuset_limit {
	char *folder;
	struct idset nodes; /* empty if it has those of its parent */
	bool has_bare_names; /* its file is "mems", not "cpuset.mems" */
};

/* A process of a service that is no fork of another. */
struct leader {
	int pid;
	int64_t start_ticks;
};

/* All strings and lists are on the heap, and belong to the service. Strings are not escaped. */
struct service {
	char *name; /* "mariadbd in db.service", or enough of a command line to tell it apart */
	char *unit; /* the unit or container, or else the path of the cgroup; never a PID */
	int pid; /* of the process that it is named after */
	int *pids; /* of all, in rising order */
	size_t nr_pids;
	struct leader *leaders;
	size_t nr_leaders;
	int64_t start_ticks; /* of @pid, which tell it from a later process with that PID */
	char *cgroup; /* the path of @pid's; may be NULL */
	char *stopped_by; /* the cgroup at whose memory limit its tasks sleep, or NULL */

	/* Each page counts once. What is resident but was not found is in unplaced_bytes. */
	struct placement memory;
	struct placement free_huge; /* if it has hugetlb pages: the unreserved ones of the nodes */
	int64_t swap_bytes;
	int64_t pinned_bytes; /* for a device, so that it cannot move; or UNKNOWN */
	int64_t fresh_bytes; /* what a trace saw it grow by on remote nodes in the last minute */
	struct idset slow_nodes; /* the machine's */
	int64_t demoted_bytes; /* with those: by the whole machine since it booted, or UNKNOWN */
	struct idset device_nodes; /* the machine's, as host_device_nodes() gives them */
	int64_t samples; /* the pages that the estimate rests on */
	char *problem; /* why some of the memory could not be looked at, or NULL */
	struct service_mapping *mappings; /* the largest first; they add up to @memory */
	size_t nr_mappings;
	/* This is remote too, unless threads that are pinned apart keep to their own parts. */
	int64_t doubtful_bytes;
	int64_t local_faults, remote_faults; /* the balancer's recent ones, which can tell */
	/*
	 * The cache that it reads without mapping it, which is not in @memory. Its length is the
	 * most that its open files can have cached, and its memory is as much of that as it reads
	 * in 10 s.
	 */
	struct service_mapping cache;
	int64_t cache_bytes_per_s;
	bool rereads_cache; /* it has read more from the cache than that holds */
	struct service_code *code;
	size_t nr_code;

	struct thread_group *threads;
	size_t nr_threads;
	struct idset allowed_cpus; /* where any of its threads may run */
	int peak_load; /* the highest in its samples so far, which counts half after ten minutes */
	bool pins_threads; /* they do not all have the same affinity */

	/* If it is a virtual machine whose layout is known: the nodes that have vCPUs. */
	struct guest_node *guest_nodes;
	size_t nr_guest_nodes;
	int most_vcpus; /* as in struct qemu_layout */
	int64_t ksm_saved_bytes; /* by the whole machine, if KSM may merge across nodes */

	struct device_user *users; /* by PID */
	size_t nr_users;

	/* The busy threads that are in no service's sample, as in survey/survey.h. */
	struct thread_group *neighbours;
	size_t nr_neighbours;
	struct idset neighbour_cpus;
	int64_t running_ns; /* its CPU time since it started, but no more than its age */

	/* What its cpuset allows; empty if it has none. */
	struct idset cpuset_cpus, cpuset_nodes;
	bool cpuset_is_v1;
	struct idset cpuset_barred_nodes; /* what mem_exclusive keeps it from gaining */
	struct cpuset_limit *limits; /* the outermost first, and its own last */
	size_t nr_limits;

	struct service_use use;

	int sharers; /* how many hold it besides the first */
};

#define mappings_for_each(each, service) \
	array_for_each(each, (service)->mappings, (service)->nr_mappings)

/* A finished sample on the heap never changes, so any thread may share it. Both accept NULL. */
struct service *service_get(const struct service *service);
void service_put(struct service *service);
/* For one that was never shared. */
void service_free(struct service *service);

/* Each of these takes a policy in the words of numa_maps, or NULL. */
struct idset policy_nodes(const char *policy);
bool policy_interleaves(const char *policy); /* evenly or by weight */
bool policy_is_weighted(const char *policy);
/* Whether it binds or interleaves. numatrace moves no such memory against its policy. */
bool policy_holds_memory(const char *policy);
/* Whether a move of the service would take the mapping along as its own data. */
bool mapping_is_movable(const struct service_mapping *mapping);

bool service_has_pid(const struct service *service, int pid);
/* Its resident size, whether or not all of that was found. */
int64_t service_bytes(const struct service *service);
/* Whether enough of the memory was found for its shares by node to be trusted. */
bool service_is_known(const struct service *service);
/* The sum of its mappings' remote_bytes. UNKNOWN unless service_is_known(). */
int64_t service_remote_bytes(const struct service *service);

struct fraction {
	int64_t part, whole; /* the part can be UNKNOWN */
};
/* The part of @memory that is on the nodes of devices. */
int64_t device_part(const struct service *service, const struct placement *memory);
/*
 * The share of its accesses that would be remote for certain if its threads used all of its memory
 * and of the cache that it reads alike. With --hot, the memory in use counts, slow or not.
 */
struct fraction service_sure_remote_accesses(const struct service *service);
/* The headline figure: the same, unless much is doubtful. It then goes by the balancer's faults. */
struct fraction service_remote_accesses(const struct service *service);

/* Whether @nodes have enough of @memory for the threads which are pinned to them. */
bool threads_have_own_part(const struct service *service, const struct placement *memory,
			   const struct idset *nodes);

/* The shares of a page's accesses that are remote for certain, and that may be. */
struct remoteness {
	double sure, doubtful;
};
/* For a page of the service on @node, which these threads may use. */
struct remoteness remoteness_of(const struct service *service, const struct thread_group *users,
				size_t count, int node);
/* Whether so much is doubtful, and so little shown by faults, that no share can be given. */
bool service_share_is_doubtful(const struct service *service);

int64_t threads_load(const struct thread_group *groups, size_t count);
bool threads_are_idle(const struct thread_group *groups, size_t count);
/*
 * The share of the threads' CPU time that is on @node, from 0 to 1. Threads that hardly ran are
 * taken to use all of the nodes that they are allowed alike.
 */
double threads_share_on(const struct thread_group *groups, size_t count, int node);

/* The part of a service's memory that is on a slow tier. docs/placement.md explains it. */

/* The bytes of @memory, which is some of the service's, that are on slow nodes. */
int64_t slow_part(const struct service *service, const struct placement *memory);
/* The slow nodes that have any of @memory. */
struct idset slow_nodes_of(const struct service *service, const struct placement *memory);

int64_t service_slow_bytes(const struct service *service);
/* Those of them that are in use. UNKNOWN unless --hot has measured that. */
int64_t service_hot_slow_bytes(const struct service *service);
/* Whether it has little but its libraries and its stack on the ordinary nodes. */
bool service_is_all_slow(const struct service *service);

/* Whether the machine has demoted enough since it booted to account for @bytes of slow memory. */
bool demotion_covers(const struct service *service, int64_t bytes);

/* Whether the policy, which may be NULL, lets pages leave the @slow nodes for any of @to. */
bool policy_lets_rise(const char *policy, const struct idset *slow, const struct idset *to);

/* Whether a move to one of @nodes could take the mapping's slow part along. */
bool mapping_may_rise(const struct service *service, const struct service_mapping *mapping,
		      const struct idset *nodes);

/* Set device_nodes, slow_nodes and demoted_bytes in a new sample. */
void service_read_tiers(struct service *service, const struct host *host);

/* A virtual machine is judged and placed by its nodes, each as if it were a service. */

#define guest_nodes_for_each(each, service) \
	array_for_each(each, (service)->guest_nodes, (service)->nr_guest_nodes)

/* A service with only the node's vCPUs and RAM, on the heap. It borrows from @vm. */
struct service *guest_view(const struct service *vm, const struct guest_node *node);
void guest_view_free(struct service **view);
