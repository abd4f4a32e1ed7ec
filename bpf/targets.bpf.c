// SPDX-License-Identifier: GPL-2.0-only
/* Who is a target, through fork, exec, exit and moves between cgroups. */
#include "membership.h"
#include "tasks.h"

#define PID_BITS 22

DEFINE_MAP(task_names, HASH, __u64, struct task_name, 4096);
DEFINE_MAP(refused, LRU_HASH, __u64, __u8, 256);

/* The start time tells apart the tasks that a PID is given to in turn. */
static __always_inline __u64 identity(__u64 task)
{
	__u64 id = READ(task_struct, task, start_time) << PID_BITS | READ(task_struct, task, pid);

	return id % ROW_NAMED | ROW_NAMED;
}

static __always_inline __u64 cgroup_id_of(__u64 task)
{
	__u64 cgroup;

	if (config.grouping != BY_CGROUP)
		return 0;
	cgroup = cgroup_of(task);
	return READ(cgroup, cgroup, kn, id);
}

static __always_inline __u64 row_from(__u64 task, __u64 process, __u64 cgroup_id)
{
	return config.grouping == BY_THREAD ? identity(task) :
					      process ^ (cgroup_id << PID_BITS) % ROW_NAMED;
}

__noinline __u64 named_row(__u64 task)
{
	__u64 leader = leader_of(task);
	struct task_name name = { .process = identity(leader), .cgroup_id = cgroup_id_of(task) };
	__u64 row = row_from(task, name.process, name.cgroup_id), key = in_epoch(row);

	if (bpf_map_lookup_elem(&task_names, &key))
		return row;
	name.started_ns = READ(task_struct, leader, start_time);
	name.pid = visible_pid(leader);
	BPF_CORE_READ_STR_INTO(&name.comm, AT(task_struct, leader), comm);
	if (config.grouping == BY_THREAD) {
		name.tid = visible_pid(task);
		BPF_CORE_READ_STR_INTO(&name.thread_comm, AT(task_struct, task), comm);
	}
	return bpf_map_update_elem(&task_names, &key, &name, BPF_ANY) ? ROW_OTHER : row;
}

__noinline __u64 target_row(__u64 task)
{
	return is_target(task) ? named_row(task) : ROW_NONE;
}

__noinline __u64 remembered_row(enum bank_id id, __u64 task)
{
	struct bank *bank = this_bank(id);
	__u64 row;

	if (!bank || !bank_enter(bank))
		return target_row(task);
	row = bank_row(bank, task);
	bank_leave(bank);
	return row;
}

/* Run once by user space, in its own context. */
SEC("raw_tp")
int find_namespace(void *ctx)
{
	__u64 pid = READ_ADDRESS(task_struct, bpf_get_current_task(), thread_pid);

	namespace_level = READ(pid, pid, level);
	namespace_address = READ_ADDRESS(upid, upid_at(pid, namespace_level), ns);
	return 0;
}

SEC("raw_tp")
int BPF_PROG(task_forked, __u64 parent, __u64 task)
{
	__u8 how = TARGET_BY_DESCENT;
	__u32 pid;

	/* The child may have the address of a task that some bank remembers. */
	__sync_fetch_and_add(&mark_of(task)->generation, 1);
	if (mark_of(task)->states)
		state_drop(task);
	if (config.target != TARGET_PIDS || leader_of(task) != task)
		return 0;
	pid = visible_pid(task);
	if (!in_target_process(bpf_get_current_task()))
		bpf_map_delete_elem(&targets, &pid);
	else if (bpf_map_update_elem(&targets, &pid, &how, BPF_ANY))
		lose(LOST_CHILDREN, 1);
	return 0;
}

/* The tracepoint fires on exec too, and just before the task takes its new name. */
SEC("raw_tp")
int BPF_PROG(task_renamed, __u64 task, const char *comm)
{
	/* Another task has a name only if it has had to be blamed for something. */
	__u64 row =
		target_row(task) ?: row_from(task, identity(leader_of(task)), cgroup_id_of(task));
	__u64 key = in_epoch(row);
	struct task_name *name = bpf_map_lookup_elem(&task_names, &key);

	if (name && leader_of(task) == task)
		bpf_probe_read_kernel_str(name->comm, COMM_SIZE, comm);
	if (name && config.grouping == BY_THREAD)
		bpf_probe_read_kernel_str(name->thread_comm, COMM_SIZE, comm);
	return 0;
}

/* SIGABRT, SIGBUS, SIGKILL and SIGSEGV: how processes die when memory fails them. */
#define GRAVE_SIGNALS (1 << 6 | 1 << 7 | 1 << 9 | 1 << 11)
#define SIGNAL_IN(status) ((status)&0x7f)

static __always_inline int count_ending(__u64 row, bool is_named, __u32 status)
{
	return count(row,
		     WHAT(SERIES_ENDINGS, 0, 0, is_named, 0, status >> 8 & 0xff, SIGNAL_IN(status)),
		     1, 0);
}

__noinline int note_refusal(void)
{
	__u64 process = identity(leader_of(bpf_get_current_task()));
	__u8 any = 0;

	bpf_map_update_elem(&refused, &process, &any, BPF_ANY);
	return 0;
}

static __always_inline bool ends_gravely(__u64 leader, __u32 status)
{
	__u64 process;

	if (!status || SIGNAL_IN(status))
		return SIGNAL_IN(status) < 32 && GRAVE_SIGNALS >> SIGNAL_IN(status) & 1;
	process = identity(leader);
	return !bpf_map_delete_elem(&refused, &process);
}

/* The end of a process counts if the user named it, or if memory may be why it failed. */
SEC("raw_tp")
int BPF_PROG(task_exited)
{
	__u64 task = bpf_get_current_task(), leader = leader_of(task), row;
	__u32 status = READ(task_struct, task, signal, group_exit_code), pid = 0;
	const __u8 *how = NULL;
	bool is_named, counts;

	if (mark_of(task)->states)
		state_drop(task);
	if (config.target == TARGET_PIDS) {
		pid = visible_pid(leader);
		how = bpf_map_lookup_elem(&targets, &pid);
		if (!how)
			return 0;
	}
	status = status ?: READ(task_struct, task, exit_code);
	is_named = how && *how == TARGET_BY_NAME;
	counts = !is_named && task == leader && ends_gravely(leader, status);
	row = is_named || counts ? target_row(task) : ROW_NONE;
	/* Several threads can find that none is left, but only one can take the process out. */
	if (how && !READ(task_struct, task, signal, live.counter) &&
	    !bpf_map_delete_elem(&targets, &pid))
		counts |= is_named;
	return counts && row ? count_ending(row, is_named, status) : 0;
}

SEC("raw_tp")
int BPF_PROG(cgroup_changed)
{
	if (config.follows_cgroups)
		__sync_fetch_and_add(&shared.cgroup_moves, 1);
	return 0;
}
