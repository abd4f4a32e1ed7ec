// SPDX-License-Identifier: GPL-2.0-only
/* Read what /proc says of each process without a walk of its page tables. */
#include "survey/table.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "model/service.h"
#include "sys/cgroup.h"
#include "sys/process.h"
#include "util/file.h"
#include "util/text.h"

/* /proc/PID/task has two links, and one more for each thread. */
#define LINKS_WITH_ONE_THREAD 3
/* Others can reclaim from a process that does not run, so each table reads this many such anew. */
#define REFRESHED 32
/* A small process cannot grow large in less CPU time than this. */
#define NOTABLE_CPU_NS (2 * NS_PER_MS)
#define MAPPED_NS (600 * NS_PER_S)
/* CPU time can come in ticks, so over less than this it says little. */
#define SHORTEST_SPAN_NS (500 * NS_PER_MS)

struct bare_process {
	int pid;
	int64_t cpu_ns;
};

static bool has_memory(const char *status)
{
	return field_number(status_fields(status), "VmRSS") != UNKNOWN;
}

/* Returns the status of a thread that still has the process's memory, or NULL. */
static char *read_live_status(struct member *member)
{
	char *status = file_read("/proc/%d/status", member->pid);
	int64_t threads = field_number(status_fields(status), "Threads");
	int *tids AUTO_FREE = NULL;
	size_t count;

	member->live_tid = member->pid;
	if (has_memory(status))
		return status;
	free(status);
	if (threads <= 1)
		return NULL;
	tids = thread_ids(member->pid, &count);
	for (size_t i = 0; i < count; i++) {
		member->live_tid = tids[i];
		status = file_read("/proc/%d/status", member->live_tid);
		if (has_memory(status))
			return status;
		free(status);
	}
	return NULL;
}

static void read_status(struct member *member, const char *status)
{
	const char *fields = status_fields(status);

	status_name(status, member->comm, sizeof(member->comm));
	member->parent = (int)field_number(fields, "PPid");
	member->anon_bytes = MAX(field_number(fields, "RssAnon"), 0);
	/* Before 4.5 there is only the sum. */
	if (field_number(fields, "RssAnon") == UNKNOWN)
		member->anon_bytes = MAX(field_number(fields, "VmRSS"), 0);
	member->file_bytes = MAX(field_number(fields, "RssFile"), 0);
	member->shared_bytes = MAX(field_number(fields, "RssShmem"), 0);
	member->hugetlb_bytes = MAX(field_number(fields, "HugetlbPages"), 0);
	member->virtual_bytes = MAX(field_number(fields, "VmSize"), 0);
	member->page_table_bytes = MAX(field_number(fields, "VmPTE"), 0);
	member->pinned_bytes = MAX(field_number(fields, "VmPin"), 0);
	member->swap_bytes = MAX(field_number(fields, "VmSwap"), 0);
}

static void free_cgroup(struct member *member)
{
	free(member->cgroups);
	free(member->cgroup);
	free(member->unit);
}

static void read_cgroup(struct member *member)
{
	free_cgroup(member);
	member->cgroups = file_read("/proc/%d/cgroup", member->live_tid);
	member->cgroup = cgroup_of_service(member->cgroups);
	member->unit = unit_of_cgroup(member->cgroup);
}

/* A System V segment shows its id as its inode, and each IPC namespace counts those from 0. */
struct file_id member_file_of(const struct member *member, const struct maps_line *line)
{
	struct stat status;

	if (strncmp(line->name, "/SYSV", strlen("/SYSV")) != 0 ||
	    stat(PHRASE("/proc/%d/ns/ipc", member->live_tid), &status))
		return (struct file_id){ line->device, line->inode };
	return (struct file_id){ line->device, (uint64_t)status.st_ino << 32 | line->inode };
}

/* Bring member->mapped up to date. */
static void member_read_mapped(struct member *member)
{
	const struct mapped *last = &member->mapped;
	struct mapped mapped = { .read_ns = now_ns(), member->virtual_bytes };
	int64_t change = llabs(member->virtual_bytes - last->virtual_bytes);
	char *text AUTO_FREE = NULL, *rest;
	struct maps_line line;

	if (last->read_ns && change < LARGE_PROCESS_BYTES &&
	    (!change || mapped.read_ns - last->read_ns < MAPPED_NS))
		return;
	text = file_read("/proc/%d/maps", member->live_tid);
	rest = text;
	while (maps_next_line(&rest, &line)) {
		struct file_id file = member_file_of(member, &line);
		uint64_t length = line.end - line.start;

		if (line.access[1] == 'w' && line.access[3] == 's' &&
		    length >= LARGE_PROCESS_BYTES && length > mapped.pool.length)
			mapped.pool = (struct pool_id){ file, length };
		if (file.device &&
		    (!mapped.nr_files || by_file(&file, &mapped.files[mapped.nr_files - 1])))
			*APPEND(mapped.files, mapped.nr_files) = file;
	}
	free(last->files);
	member->mapped = mapped;
}

static void member_free(struct member *member)
{
	free_cgroup(member);
	free(member->mapped.files);
	*member = (struct member){ member->pid };
}

/* Read a process again, or for the first time if all but its PID is zero. */
static bool read_member(struct member *member)
{
	char *stat AUTO_FREE = file_read("/proc/%d/stat", member->pid), *status AUTO_FREE = NULL;

	if (stat_field(stat, STAT_START_TICKS) != member->start_ticks)
		member_free(member);
	/* It has run another program. */
	if (stat_field(stat, STAT_STACK_ADDRESS) != member->stack_address) {
		free(member->mapped.files);
		member->mapped = (struct mapped){};
	}
	status = stat ? read_live_status(member) : NULL;
	if (!status)
		return false;
	member->is_first_seen = !member->read_ns;
	member->read_ns = now_ns();
	read_status(member, status);
	member->start_ticks = stat_field(stat, STAT_START_TICKS);
	member->stack_address = stat_field(stat, STAT_STACK_ADDRESS);
	member->is_fork = stat_field(stat, STAT_FLAGS) & PF_FORKNOEXEC;
	read_cgroup(member);
	/* A kernel that does not count these two apart may be hiding either. */
	if (member->shared_bytes || member->hugetlb_bytes || member->mapped.pool.length ||
	    field_number(status_fields(status), "HugetlbPages") == UNKNOWN)
		member_read_mapped(member);
	/* A server may do all its work in short-lived children, one for each connection. */
	if (member->mapped.pool.length)
		member->children_ns = ticks_to_ns(stat_field(stat, STAT_CHILDREN_USER_TICKS) +
						  stat_field(stat, STAT_CHILDREN_SYSTEM_TICKS));
	return true;
}

/* Returns false if it has no memory of its own, or no longer. */
static bool update(struct member *member, int64_t cpu_ns, bool must_read, int64_t passed_ns,
		   const struct host *host)
{
	int64_t used_ns = member->cpu_ns + member->children_ns;
	struct idset cpus;

	member->is_first_seen = false;
	if (must_read || cpu_ns < member->cpu_ns ||
	    cpu_ns - member->read_cpu_ns > (member_is_large(member) ? 0 : NOTABLE_CPU_NS)) {
		if (!read_member(member))
			return false;
		member->read_cpu_ns = cpu_ns;
	}
	member->cpu_ns = cpu_ns;
	if (member->is_first_seen) {
		used_ns = 0;
		passed_ns = MAX(process_age_ns(member->start_ticks), SHORTEST_SPAN_NS);
	}
	if (passed_ns >= SHORTEST_SPAN_NS)
		member->load =
			(int)(FULL_LOAD * (double)MAX(cpu_ns + member->children_ns - used_ns, 0) /
			      (double)passed_ns);
	if (!thread_affinity(member->live_tid, &cpus) &&
	    !idset_equal(&cpus, &member->allowed_cpus)) {
		member->allowed_cpus = cpus;
		member->allowed_nodes = host_nodes_of_cpus(host, &cpus);
	}
	return true;
}

int64_t member_bytes(const struct member *member)
{
	return member->anon_bytes + member->file_bytes + member->shared_bytes +
	       member->hugetlb_bytes;
}

bool member_is_large(const struct member *member)
{
	return member_bytes(member) >= LARGE_PROCESS_BYTES || member->mapped.pool.length;
}

/* Members and bare processes both begin with their PID. */
struct member *process_table_find(const struct process_table *table, int pid)
{
	return sorted_find(&pid, table->members, table->nr_members, sizeof(struct member), by_int);
}

/*
 * A large machine has thousands of kernel threads, and this costs a fraction of reading their
 * status. A process whose first thread has ended shows no program either, but has more threads.
 */
static bool is_kernel_thread(const struct process_table *before, int pid, int64_t cpu_ns)
{
	const struct bare_process *known =
		sorted_find(&pid, before->bare, before->nr_bare, sizeof(*known), by_int);
	struct stat threads;
	char first;

	if (known && known->cpu_ns == cpu_ns)
		return true;
	return readlink(PHRASE("/proc/%d/exe", pid), &first, 1) < 0 && errno == ENOENT &&
	       !stat(PHRASE("/proc/%d/task", pid), &threads) &&
	       threads.st_nlink == LINKS_WITH_ONE_THREAD;
}

/* The processes that were last read no later than this are read again. */
static int64_t refresh_limit_ns(const struct process_table *table)
{
	int64_t *times AUTO_FREE = xcalloc(table->nr_members + 1, sizeof(*times));

	for (size_t i = 0; i < table->nr_members; i++)
		times[i] = table->members[i].read_ns;
	sort(times, table->nr_members, sizeof(*times), by_u64);
	return table->nr_members > REFRESHED ? times[REFRESHED - 1] : INT64_MAX;
}

static const struct member *origin_of(const struct process_table *table,
				      const struct member *member)
{
	const struct member *parent = process_table_find(table, member->parent);

	/* The kernel shows an address of 0 to those who may not look. */
	if (member->is_fork && member->stack_address > 0 && parent &&
	    parent->stack_address == member->stack_address &&
	    parent->start_ticks <= member->start_ticks)
		return parent;
	return NULL;
}

void process_table_read(struct process_table *table, const struct host *host)
{
	struct process_table before CLEANUP(process_table_free) = *table;
	int64_t limit_ns = refresh_limit_ns(table);
	int self = getpid();
	size_t count;
	int *pids AUTO_FREE = process_ids(&count);

	*table = (struct process_table){ .read_ns = now_ns() };
	for (size_t i = 0; i < count; i++) {
		struct member *known = process_table_find(&before, pids[i]), *member;
		int64_t cpu_ns = process_cpu_ns(pids[i]);

		if (pids[i] == self || cpu_ns < 0)
			continue;
		if (!known && is_kernel_thread(&before, pids[i], cpu_ns)) {
			*APPEND(table->bare, table->nr_bare) =
				(struct bare_process){ pids[i], cpu_ns };
			continue;
		}
		member = APPEND(table->members, table->nr_members);
		member->pid = pids[i];
		if (known)
			SWAP(*member, *known);
		if (!update(member, cpu_ns, member->read_ns <= limit_ns,
			    table->read_ns - before.read_ns, host))
			member_free(&table->members[--table->nr_members]);
	}
	members_for_each(member, table)
		member->origin = origin_of(table, member);
}

void process_table_free(struct process_table *table)
{
	members_for_each(member, table)
		member_free(member);
	groups_free(&table->groups);
	free(table->members);
	free(table->bare);
	free(table->file_users);
	*table = (struct process_table){};
}

/* Which processes map or have opened each file, so that no cure takes pages from a neighbour. */

#define MOST_OPEN_FILES 4096

struct file_user {
	struct file_id file;
	const struct member *member;
};

int by_file(const void *a, const void *b)
{
	const struct file_id *first = a, *second = b;

	return COMPARE(first->device, second->device) ?: COMPARE(first->inode, second->inode);
}

/* A server's many workers map what it maps, so reading its maps once is enough. */
static bool is_like_its_origin(const struct member *member)
{
	return member->origin && member_is_large(member->origin) &&
	       idset_equal(&member->origin->allowed_nodes, &member->allowed_nodes);
}

static void list_users(struct process_table *table)
{
	/* With this empty entry, the list exists even if no process maps a file. */
	(void)APPEND(table->file_users, table->nr_file_users);
	members_for_each(member, table) {
		if (!member_is_large(member) ||
		    (!table->distrusts_forks && is_like_its_origin(member)))
			continue;
		member_read_mapped(member);
		for (size_t i = 0; i < member->mapped.nr_files; i++)
			*APPEND(table->file_users, table->nr_file_users) =
				(struct file_user){ member->mapped.files[i], member };
	}
	sort(table->file_users, table->nr_file_users, sizeof(struct file_user), by_file);
}

struct idset file_users_outside(struct process_table *table, const struct group *group,
				struct file_id file)
{
	const struct member *last = NULL;
	struct idset nodes = {};
	size_t at;

	if (!file.device)
		return nodes;
	if (!table->file_users)
		list_users(table);
	at = sorted_position(&file, table->file_users, table->nr_file_users,
			     sizeof(struct file_user), by_file);
	for (; at < table->nr_file_users && !by_file(&file, &table->file_users[at]); at++) {
		const struct member *user = table->file_users[at].member;

		if ((last && idset_equal(&last->allowed_nodes, &user->allowed_nodes)) ||
		    group_has(group, user))
			continue;
		last = user;
		idset_add_all(&nodes, &last->allowed_nodes);
	}
	return nodes;
}

void open_files_add(struct open_files *files, const struct member *member)
{
	size_t kept = 0, left = MOST_OPEN_FILES;
	const char *name;

	folder_for_each(name, "/proc/%d/fd", member->live_tid) {
		struct statfs filesystem;
		struct stat status;

		if (!left--)
			break;
		if (!fstatat(dirfd(entries), name, &status, 0) && S_ISREG(status.st_mode) &&
		    status.st_blocks &&
		    !statfs(PHRASE("/proc/%d/fd/%s", member->live_tid, name), &filesystem) &&
		    filesystem.f_type != TMPFS_MAGIC && filesystem.f_type != HUGETLBFS_MAGIC)
			*APPEND(files->items, files->count) =
				(struct open_file){ { status.st_dev, status.st_ino },
						    status.st_size,
						    member->live_tid,
						    (int)strtol(name, NULL, 10) };
	}
	sort(files->items, files->count, sizeof(*files->items), by_file);
	for (size_t i = 0; i < files->count; i++)
		if (!kept || by_file(&files->items[kept - 1], &files->items[i]))
			files->items[kept++] = files->items[i];
	files->count = kept;
}

bool open_files_have(const struct open_files *files, const struct open_file *file)
{
	return sorted_find(file, files->items, files->count, sizeof(*file), by_file);
}
