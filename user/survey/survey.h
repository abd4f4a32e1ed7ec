/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Find the machine's services, and sample them at a cost that does not grow with their size.
 *
 *	survey_take(), survey_watch(), a pause, survey_sample() for each service, survey_free()
 *
 * The threads' load is that between the calls. A survey may be taken again and again.
 */
#pragma once

#include "model/interval.h"
#include "survey/owners.h"

/* thread_watch.c: where threads spend their CPU time. */

struct thread_watch {
	struct watched_process *processes; /* by PID */
	size_t count;
};

/* The threads of some processes together. It starts zeroed. */
struct thread_groups {
	struct thread_group *items;
	size_t count;
	struct idset cpus; /* where any of them may run */
	bool are_pinned_unalike;
};

/* Look at the affinity of each thread of a process, and at the CPU time of those that have any. */
void thread_watch_look(struct thread_watch *watch, const struct member *member,
		       const struct host *host);
/* Look again at the busy threads that can move between nodes. */
void thread_watch_follow(struct thread_watch *watch, const struct host *host);
/* Forget the processes that are not in the table. */
void thread_watch_forget(struct thread_watch *watch, const struct process_table *table);
void thread_watch_free(struct thread_watch *watch);

/* Add a process's threads to @groups. */
void thread_watch_report(const struct thread_watch *watch, int pid, struct thread_groups *groups);
void thread_groups_free(struct thread_groups *groups);

size_t thread_watch_count_vcpus(const struct thread_watch *watch, int pid);
/* Give a guest node the process's vCPUs with these @ids, or with NULL all of them. */
void thread_watch_report_vcpus(const struct thread_watch *watch, int pid, const struct idset *ids,
			       struct guest_node *node);

/* service_devices.c: how much the machine's devices, processes and TCP connections carry. */

/* It starts zeroed, but for @root. */
struct traffic_watch {
	const char *root; /* of sysfs; NULL for this machine's */
	struct devices devices;
	struct rate *rates; /* one for each device */
	int64_t listed_ns; /* when the devices were read */
	int64_t table_ns; /* that of the table for which the rates were last read */
	/* Among the devices that have a node, there are these: */
	bool has_disks, has_cards, has_direct_devices;

	struct connection *connections;
	struct rate *connection_rates;
	size_t nr_connections;
	int64_t connections_ns; /* when they were read; 0 if they are not being followed */
	int64_t next_connections_ns; /* they are not read again before this, ... */
	bool lacks_second_list; /* ... unless the list so far would give no rate at all */
};

/* Read the counters that bear on a group. Two calls some time apart give the rates. */
void traffic_look(struct traffic_watch *traffic, const struct host *host, const struct group *group,
		  int64_t table_ns);
void traffic_free(struct traffic_watch *traffic);

/* activity.c: what a trace tells of each process. */

struct activity {
	int pid;
	uint64_t row;
	int64_t allocated_bytes, remote_bytes;
	int64_t local_faults, remote_faults; /* the balancer's */
	struct placement reads; /* of files, by the node whose cache served them */
	int64_t remote_read_bytes;
};

struct activities {
	struct activity *items; /* a process can have several */
	size_t count;
	/* Where allocations are not measured: the remote ones of the machine, by its counters. */
	int64_t machine_remote_bytes;
};

void activities_note(struct activities *activities, const struct header *header,
		     const struct interval *interval);
void activities_free(struct activities *activities);

/*
 * How much of a service's memory the trace has lately seen being placed on a remote node. That is
 * the smaller of what it allocated remotely and what it has grown by, so that a warm server that
 * allocates and frees all the time has none. The count starts again each minute.
 */
struct growth {
	int64_t since_ns;
	int64_t first_bytes, bytes; /* its size then, and now */
	int64_t remote_bytes; /* allocated since then */
	int64_t last_bytes; /* its size in the round before */
	int64_t late_bytes; /* the part of that which came after that round's counts were read */
	int64_t allocated_bytes; /* all that was counted since */
};

/* Begin a round in which it has @bytes. Nothing that is there at a time of 0 is fresh. */
void growth_advance(struct growth *growth, int64_t time_ns, int64_t bytes,
		    int64_t machine_remote_bytes);
/* Add what one of its processes did before that round. */
void growth_add(struct growth *growth, const struct activity *activity);
/* For a sample of that round, which has just found so many bytes. */
int64_t growth_fresh_bytes(const struct growth *growth, int64_t sampled_bytes);

/* policies.c: the memory policies of processes. */

/*
 * Set each of @policies to the policy that governs the same entry of @addresses in a process:
 * on the heap, and in the words of numa_maps. What it cannot tell, it leaves NULL.
 */
typedef void policy_reader(void *context, const struct member *member, size_t count,
			   const uint64_t *addresses, char **policies);

/* This one reads numa_maps, which walks all of the process's page tables. A trace must not. */
policy_reader policies_from_numa_maps;

/* A trace without BPF reads that file seldom, and never to its end for a very large process. */
struct policy_cache {
	struct known_policies *items;
	size_t count;
	int64_t skipped; /* how often a process was too large, and showed no policy of its own */
};
void policy_cache_read(struct policy_cache *cache, const struct member *member, size_t count,
		       const uint64_t *addresses, char **policies);
void policy_cache_free(struct policy_cache *cache);

/* The survey as a whole. */

/* What is remembered of one service from round to round. */
struct history {
	uint64_t id; /* its group's */
	const struct group *group; /* in the present table */
	struct growth growth;
	int peak_load;
	int64_t peak_ns;
	struct activity activity; /* of all its processes, since ... */
	int64_t active_ns; /* ... this now_ns(). Each sample halves both. */
	int64_t hit_bytes; /* all that it was seen to read from the cache */

	/* What its last sample gave besides the service. */
	struct held_list held;
	struct rows processes; /* the largest that have a row: their affinity and SERIES_RESIDENT */

	/* The rounds of a trace keep these. */
	struct service *latest; /* NULL before the first sample */
	int64_t tried_ns; /* when that was taken or confirmed, or else when it was first seen */
	int64_t cost_ns; /* of that */
	bool is_overdue; /* and has been counted as lost */
	uint64_t state; /* a digest of its processes as they then were */
	struct placement charges; /* of its cgroup, then */
};

struct survey {
	/* The caller sets these, and zeroes the rest. */
	const struct host *host;
	int64_t smallest_bytes; /* services with less in memory and swap are left out */
	/* NULL for all. Processes that share a pool of memory with a wanted one come with it. */
	bool (*is_target)(void *context, const struct member *member);
	policy_reader *read_policies; /* NULL leaves the policies unknown */
	void (*on_gone)(void *context, const struct history *history); /* may be NULL */
	void *context;
	bool keeps_pages; /* each mapping then lists its sampled pages */

	struct process_table table; /* each of its groups is a service */
	struct history *histories; /* one for each group */
	size_t nr_histories;
	struct thread_watch watch;
	struct traffic_watch traffic;
	/* The busy processes that are in no group, and that are large or pinned. */
	struct thread_groups neighbours;
	struct idset neighbour_cpus; /* those to which any of them is pinned, as a part of a node */
};

/* Find the services. */
void survey_take(struct survey *survey);
/* Share out what a trace has seen among them. Call it once for each survey_take(). */
void survey_add_activities(struct survey *survey, const struct activities *activities,
			   int64_t time_ns);

/* Note the CPU time of the threads of the group at @index, and the traffic of its processes. */
void survey_watch(struct survey *survey, size_t index);

/*
 * A sample of the group at @index, for service_put(); or NULL if it has ended. A service that may
 * not be looked at is no failure: it has a problem and no samples.
 */
struct service *survey_sample(struct survey *survey, size_t index);

void survey_free(struct survey *survey);

/* The steps of survey_sample(), each of which fills some members of the service. */

/* Its name and its unit. */
void service_read_name(struct service *service, const struct process_table *table,
		       const struct group *group);
/*
 * The program and those of its arguments that tell it from @others, on the heap. Where they do not,
 * @pid is added. The command lines are those of harmless_command_line().
 */
char *telling_words(const char *command_line, int pid, char *const *others, size_t nr_others);
/* The processes that use devices, but for their memory. */
void service_read_devices(struct service *service, const struct survey *survey,
			  const struct group *group);
/* Its memory, mappings, code and guest nodes. The threads must have been filled in. */
void service_read_memory(struct service *service, struct survey *survey, struct history *history);
/* What one folder of its cpuset allows. The folders are read from the top down. */
void service_read_cpuset_level(struct service *service, const char *folder);
/* What a trace has seen: its fresh memory, its hint faults and the cache that it reads. */
void service_read_activity(struct service *service, const struct survey *survey,
			   struct history *history);
