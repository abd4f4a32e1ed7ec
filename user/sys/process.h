/* SPDX-License-Identifier: GPL-2.0-only */
/* Processes, as /proc shows them. */
#pragma once

#include <pthread.h>

#include "util/idset.h"

/* Fields of a task's stat file, and bits of its flags. */
enum {
	STAT_PARENT = 4,
	STAT_TERMINAL = 7,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS = 10,
	STAT_MAJOR_FAULTS = 12,
	STAT_USER_TICKS = 14,
	STAT_SYSTEM_TICKS = 15,
	STAT_CHILDREN_USER_TICKS = 16,
	STAT_CHILDREN_SYSTEM_TICKS = 17,
	STAT_THREADS = 20,
	STAT_START_TICKS = 22,
	STAT_RESIDENT_PAGES = 24,
	STAT_STACK_ADDRESS = 28,
	STAT_LAST_CPU = 39,
};
#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_FORKNOEXEC 0x40

struct process {
	int pid; /* of the process, also when asked about one of its threads */
	int parent;
	int64_t resident_bytes; /* hugetlb pages included */
	bool exiting; /* its last thread is on the way out */
	char comm[64];
};

/* Returns -ESRCH for a process that does not exist or has ended. */
int process_read(struct process *process, int pid);

/* The text of a status file, or NULL, after its first line: the name could pose as any field. */
const char *status_fields(const char *status);
/* Copy the name from a status that has fields. */
void status_name(const char *status, char *comm, size_t size);

/* The PIDs in /proc, and the TIDs of one process: in rising order, on the heap. */
int *process_ids(size_t *count);
int *thread_ids(int pid, size_t *count);

struct thread_stat {
	char comm[64];
	int last_cpu;
	int64_t flags, start_ticks, used_ticks;
};

/* These return -ESRCH for a thread that has ended. */
int thread_stat_read(struct thread_stat *stat, int pid, int tid);
int thread_affinity(int tid, struct idset *cpus);

/*
 * Pin all threads of these processes, and of the children that they have had since @listed_ns, a
 * now_ns(). Returns a negative errno on failure.
 */
int affinity_set_all(const int *pids, size_t count, int64_t listed_ns, const struct idset *cpus);

/* CPU time so far, or UNKNOWN. A process's costs a twentieth of reading its stat file. */
int64_t process_cpu_ns(int pid);
int64_t thread_cpu_ns(pthread_t thread);

/* Every live process, on the heap. */
struct process *process_list(size_t *count);

/* Returns a field of a task's stat file, numbered as in proc(5) and above 3, or UNKNOWN. */
int64_t process_stat_field(const char *task_folder, int field);
/* The same from the text of that file, which may be NULL. */
int64_t stat_field(const char *stat, int field);
/* That file gives times in ticks. */
int64_t ticks_to_ns(int64_t ticks);
int64_t process_age_ns(int64_t start_ticks);

/* Whether /proc shows our own PID namespace. */
bool process_view_is_ours(void);
/* Whether /proc shows that we run in the machine's own PID namespace. */
bool process_in_first_namespace(void);
/* What every answer says where we do not. */
#define HOST_IS_UNSEEN                                                                            \
	"The host's services cannot be seen from this PID namespace: run numatrace on the host, " \
	"or in a container with --pid=host."

/*
 * Say in one line which of the PIDs that the user gave do not exist. A server's workers come and
 * go, so that is only a note while @others_remain. Otherwise this returns -ESRCH.
 */
int process_report_gone(const int *pids, size_t count, bool others_remain);
/* Do so, and keep only the PIDs of living processes. A thread stands for its process. */
int process_keep_living(int *pids, size_t *count);

/*
 * arguments.c: the command line in the /proc under @root, on the heap, or NULL. Each word ends with
 * a zero byte, and an empty one ends them all. It may hold passwords.
 */
char *process_arguments(const char *root, int pid);
/* The word after the next @option among @words, which may be NULL; or NULL. */
const char *argument_after(const char *words, const char *option);

/*
 * What may be shown of a command line. Recordings and pages travel further than /proc does, and
 * any argument can be a password, so only those that are known to be harmless are let through.
 */

/*
 * What may be shown of @word, which follows @before among the arguments of process @pid: a path
 * that exists for that process, or a port. Returns it on the heap, or else NULL.
 */
char *argument_if_harmless(int pid, const char *before, const char *word);

/*
 * The program of process @pid and then its harmless arguments, each followed by a line end, on the
 * heap. Text from the process is escaped. @comm stands in for a program that cannot be confirmed,
 * and for all of it if a file system does not answer. Only one thread at a time may call this.
 */
char *harmless_command_line(int pid, const char *comm);
