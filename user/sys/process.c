// SPDX-License-Identifier: GPL-2.0-only
#include "sys/process.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/file.h"
#include "util/text.h"

#define FIRST_PID_NAMESPACE_INODE 0xeffffffcU /* fixed by the kernel */
#define MOST_NAMED_PIDS 5

int64_t stat_field(const char *stat, int field)
{
	/* The name is the second field. It can hold anything, so count from where it ends. */
	const char *at = stat ? strrchr(stat, ')') : NULL;

	for (int passed = 2; at && passed < field; passed++)
		at = strchr(at + 1, ' ');
	return at ? strtoll(at, NULL, 10) : UNKNOWN;
}

int64_t process_stat_field(const char *task_folder, int field)
{
	char *stat AUTO_FREE = file_read("%s/stat", task_folder);

	return stat_field(stat, field);
}

int64_t ticks_to_ns(int64_t ticks)
{
	return ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

int64_t process_age_ns(int64_t start_ticks)
{
	return clock_ns(CLOCK_BOOTTIME) - ticks_to_ns(start_ticks);
}

static bool is_exiting(int pid)
{
	int64_t flags = process_stat_field(PHRASE("/proc/%d", pid), STAT_FLAGS);

	return flags == UNKNOWN || flags & PF_EXITING;
}

const char *status_fields(const char *status)
{
	return status ? strchr(status, '\n') : NULL;
}

void status_name(const char *status, char *comm, size_t size)
{
	const char *end = status_fields(status), *name = MIN(status + strlen("Name:\t"), end);

	snprintf(comm, size, "%.*s", (int)(end - name), name);
}

int process_read(struct process *process, int pid)
{
	char *status AUTO_FREE = file_read("/proc/%d/status", pid);
	const char *fields = status_fields(status);

	/* A leader that has exited stays a zombie while its other threads run on. */
	if (!fields || (strstr(fields, "\nState:\tZ") && field_number(fields, "Threads") <= 1))
		return -ESRCH;
	*process = (struct process){
		.pid = (int)field_number(fields, "Tgid"),
		.parent = (int)field_number(fields, "PPid"),
		.resident_bytes = MAX(field_number(fields, "VmRSS"), 0) +
				  MAX(field_number(fields, "HugetlbPages"), 0),
		.exiting = field_number(fields, "Threads") <= 1 && is_exiting(pid),
	};
	status_name(status, process->comm, sizeof(process->comm));
	return 0;
}

static int *list_ids(const char *folder, size_t *count)
{
	const char *name;
	int *ids = NULL;

	*count = 0;
	folder_for_each(name, "%s", folder)
		if (*name >= '1' && *name <= '9')
			*APPEND(ids, *count) = (int)strtol(name, NULL, 10);
	sort(ids, *count, sizeof(*ids), by_int);
	return ids;
}

int *process_ids(size_t *count)
{
	return list_ids("/proc", count);
}

int *thread_ids(int pid, size_t *count)
{
	return list_ids(PHRASE("/proc/%d/task", pid), count);
}

int thread_stat_read(struct thread_stat *stat, int pid, int tid)
{
	char *text AUTO_FREE = file_read("/proc/%d/task/%d/stat", pid, tid);
	const char *open = text ? strchr(text, '(') : NULL,
		   *close = text ? strrchr(text, ')') : NULL;

	if (!open || !close)
		return -ESRCH;
	*stat = (struct thread_stat){
		.last_cpu = (int)stat_field(text, STAT_LAST_CPU),
		.flags = stat_field(text, STAT_FLAGS),
		.start_ticks = stat_field(text, STAT_START_TICKS),
		.used_ticks =
			stat_field(text, STAT_USER_TICKS) + stat_field(text, STAT_SYSTEM_TICKS),
	};
	snprintf(stat->comm, sizeof(stat->comm), "%.*s", (int)(close - open - 1), open + 1);
	return 0;
}

int thread_affinity(int tid, struct idset *cpus)
{
	*cpus = (struct idset){};
	return sched_getaffinity(tid, sizeof(*cpus), (cpu_set_t *)cpus) ? -ESRCH : 0;
}

int64_t process_cpu_ns(int pid)
{
	clockid_t clock;

	return clock_getcpuclockid(pid, &clock) ? UNKNOWN : clock_ns(clock);
}

int64_t thread_cpu_ns(pthread_t thread)
{
	clockid_t clock;

	return pthread_getcpuclockid(thread, &clock) ? UNKNOWN : clock_ns(clock);
}

struct process *process_list(size_t *count)
{
	struct process *list = NULL, process;
	size_t nr_pids;
	int *pids AUTO_FREE = process_ids(&nr_pids);

	*count = 0;
	for (size_t i = 0; i < nr_pids; i++)
		if (!process_read(&process, pids[i]))
			*APPEND(list, *count) = process;
	return list;
}

bool process_view_is_ours(void)
{
	char *self AUTO_FREE = file_read_link("/proc/self");

	return self && strtol(self, NULL, 10) == getpid();
}

bool process_in_first_namespace(void)
{
	struct stat status;

	/* A kernel without PID namespaces has the folder, but not that entry. */
	return stat("/proc/self/ns/pid", &status) ? !access("/proc/self/ns", F_OK) :
						    status.st_ino == FIRST_PID_NAMESPACE_INODE;
}

int process_report_gone(const int *pids, size_t count, bool others_remain)
{
	char *list AUTO_FREE = NULL;

	if (!count)
		return 0;
	for (size_t i = 0; i < MIN(count, MOST_NAMED_PIDS); i++)
		text_join(&list, ", ", "%d", pids[i]);
	if (count > MOST_NAMED_PIDS)
		text_append(&list, " and %zu more", count - MOST_NAMED_PIDS);
	if (!others_remain)
		return fail(-ESRCH, "there is no process %s%s", list,
			    process_in_first_namespace() ? ": check the PID with ps" :
							   ". " HOST_IS_UNSEEN);
	complain("there is no process %s: going on with the rest", list);
	return 0;
}

int process_keep_living(int *pids, size_t *count)
{
	int *gone AUTO_FREE = NULL;
	size_t nr_gone = 0, kept = 0;

	for (size_t i = 0; i < *count; i++) {
		struct process process;

		if (process_read(&process, pids[i]))
			*APPEND(gone, nr_gone) = pids[i];
		else
			pids[kept++] = process.pid;
	}
	*count = kept;
	return process_report_gone(gone, nr_gone, kept);
}

/* Pinning all the threads of some processes, while threads and forks come and go. */

/* What a pinned thread starts is pinned, so each round leaves less to do. */
#define MOST_ROUNDS 10

struct pinning {
	const struct idset *cpus;
	int changed, err;
};

static void pin_process(struct pinning *pinning, int pid)
{
	size_t count;
	int *tids AUTO_FREE = thread_ids(pid, &count);

	for (size_t i = 0; i < count; i++) {
		struct thread_stat stat;
		struct idset now;
		int tid = tids[i];

		/* Older kernels pin io_uring's workers themselves, and refuse to change that. */
		if (thread_affinity(tid, &now) || idset_equal(&now, pinning->cpus) ||
		    thread_stat_read(&stat, pid, tid) || stat.flags & PF_IO_WORKER)
			continue;
		pinning->changed++;
		if (sched_setaffinity(tid, sizeof(now), (const cpu_set_t *)pinning->cpus) &&
		    errno != ESRCH)
			pinning->err = -errno;
	}
}

static void pin_new_children(struct pinning *pinning, const int *pids, size_t count,
			     int64_t since_ns)
{
	size_t nr_all;
	struct process *all AUTO_FREE = process_list(&nr_all);

	for (size_t i = 0; i < nr_all; i++)
		for (size_t parent = 0; parent < count; parent++)
			if (all[i].parent == pids[parent] &&
			    process_age_ns(process_stat_field(PHRASE("/proc/%d", all[i].pid),
							      STAT_START_TICKS)) <=
				    now_ns() - since_ns)
				pin_process(pinning, all[i].pid);
}

int affinity_set_all(const int *pids, size_t count, int64_t listed_ns, const struct idset *cpus)
{
	struct pinning pinning = { cpus };

	for (int round = 0; round < MOST_ROUNDS; round++) {
		pinning.changed = 0;
		for (size_t i = 0; i < count; i++)
			pin_process(&pinning, pids[i]);
		pin_new_children(&pinning, pids, count, listed_ns - NS_PER_S);
		if (pinning.err || !pinning.changed)
			break;
	}
	return pinning.err;
}
