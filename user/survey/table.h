/* SPDX-License-Identifier: GPL-2.0-only */
/* The table of the machine's processes, and the groups of them that make up one service each. */
#pragma once

#include "sys/host.h"
#include "sys/mappings.h"

/* A process of this size is worth a look by itself. */
#define LARGE_PROCESS_BYTES (16 * MIB)

/* A file or a pool. A System V segment's inode is made unique on its device. */
struct file_id {
	uint64_t device, inode;
};

/* Orders files, or structs that begin with one. */
int by_file(const void *a, const void *b);

/* The largest mapping that a process can write and others can share; all 0 if none is large. */
struct pool_id {
	struct file_id file;
	uint64_t length;
};

/* The pace of a counter of bytes, in which older readings count for less and less. */
struct rate {
	int64_t bytes, read_ns; /* the last reading */
	double moved_bytes, span_ns;
};

struct member {
	int pid, parent;
	int live_tid; /* the PID, unless that thread has ended before the others */
	char comm[64];
	int64_t start_ticks;
	int64_t cpu_ns; /* of its threads, as of this table */
	int64_t children_ns; /* that of ended children, if it has a pool */
	int load; /* since the table before, or else over its whole life */
	bool is_first_seen;
	int64_t stack_address; /* a fork has its parent's until it runs another program */
	bool is_fork;
	/* The parent whose memory it began with and whose program it still runs, or NULL. */
	const struct member *origin;
	int64_t anon_bytes, file_bytes, shared_bytes, hugetlb_bytes, swap_bytes;
	int64_t virtual_bytes, page_table_bytes, pinned_bytes;
	char *cgroups; /* the text of /proc/PID/cgroup, or NULL */
	char *cgroup; /* the path there that says most about its service, or "" */
	char *unit; /* the path of the unit, container or purpose-made cgroup, or NULL */
	struct idset allowed_cpus, allowed_nodes; /* those of its first thread */
	int64_t read_ns, read_cpu_ns; /* when /proc was last read for it, and its CPU time then */

	/* What it maps. A long list of mappings is costly, so this is kept while it may hold. */
	struct mapped {
		struct pool_id pool;
		struct file_id *files;
		size_t nr_files;
		int64_t read_ns, virtual_bytes;
	} mapped;

	struct rate disk_rate; /* of what it reads from disks and writes to them */
	int64_t disk_cpu_ns; /* its CPU time when that was read */

	/* What a trace knows of it. */
	struct traced {
		uint64_t row; /* its id in the table of processes, or 0 */
		int64_t read_bytes, disk_bytes; /* from /proc/PID/io, when it last read files */
		int64_t hit_bytes; /* all that it has read from the cache, or 0 if none was seen */
		bool reads_remote_cache;
	} traced;

	/* The survey sets these in each table. */
	bool is_target;
	bool is_notable; /* its group is kept, however small it is */
	bool is_surveyed; /* it is in one of the table's groups */
};

struct group {
	uint64_t id; /* the same for as long as its oldest process lives */
	struct member **members; /* the oldest first */
	size_t count;
	const struct member *largest;
	int64_t bytes; /* roughly, in memory and in swap */
};

struct groups {
	struct group *items; /* the largest first */
	size_t count;
};

struct process_table {
	struct member *members; /* every process that has memory, by PID */
	size_t nr_members;
	struct groups groups; /* of the targets */
	int64_t read_ns;
	struct bare_process *bare; /* kernel threads and zombies, by PID */
	size_t nr_bare;
	struct file_user *file_users; /* by file; NULL until they are asked for */
	size_t nr_file_users;
	bool distrusts_forks; /* each one's mappings are read, as they must be before a move */
};

#define members_for_each(each, table) array_for_each(each, (table)->members, (table)->nr_members)

/*
 * Bring a table, which starts zeroed, up to date. That drops its groups. A process that has not run
 * since the last call costs two system calls.
 */
void process_table_read(struct process_table *table, const struct host *host);
/* NULL if there is none. */
struct member *process_table_find(const struct process_table *table, int pid);
void process_table_free(struct process_table *table);

/* The nodes on which large processes outside @group that map this file may run; empty for none. */
struct idset file_users_outside(struct process_table *table, const struct group *group,
				struct file_id file);

/* The file behind one of its mappings. */
struct file_id member_file_of(const struct member *member, const struct maps_line *line);
int64_t member_bytes(const struct member *member);
bool member_is_large(const struct member *member);

/* The files on a disk that some processes have open, each once. It starts zeroed. */
struct open_files {
	struct open_file {
		struct file_id id;
		int64_t bytes;
		int pid, fd;
	} * items;
	size_t count;
};

void open_files_add(struct open_files *files, const struct member *member);
bool open_files_have(const struct open_files *files, const struct open_file *file);

/* groups.c: the groups of at least @smallest_bytes that have a target, or with @of_all any. */
struct groups groups_form(const struct process_table *table, int64_t smallest_bytes, bool of_all);
void groups_free(struct groups *groups);
bool group_has(const struct group *group, const struct member *member);
/* The process that a group is named after: the one that started its largest, as a server does. */
const struct member *group_namesake(const struct group *group);
