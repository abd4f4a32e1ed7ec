// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where threads spend their CPU time. /proc gives a thread's time and its last CPU, so the time
 * since the previous look is put down to that CPU's node. Older looks count for less and less.
 */
#include "survey/survey.h"

#include <math.h>

#include "sys/managers.h"
#include "sys/process.h"

#define HALF_LIFE_S 4.0
/* CPU time comes in ticks of 10 ms, so over less than this it says nothing. */
#define SHORTEST_SPAN_S 0.1
/* A thread with less load than this is not worth a look each second. */
#define FOLLOWED_LOAD 5
/* Beyond this many, threads are read only until they explain this share of their process's load. */
#define ALWAYS_READ 256
#define EXPLAINED_PERCENT 90

struct stint {
	int node;
	double seconds;
};

struct affinity {
	struct idset cpus, nodes;
};

struct watched_thread {
	int tid, node;
	int vcpu; /* the number of the one that it runs, or UNKNOWN */
	size_t affinity; /* an index into its process's */
	bool is_kernels; /* a worker of io_uring, which the kernel pins as it sees fit */
	bool has_ended;
	bool is_whole_life; /* it has been read once, and its stint is that of its whole life */
	int64_t read_ns; /* 0 for never */
	int64_t start_ticks, used_ticks;
	/* Its time on each node, and the time in which that was spent. Both fade alike. */
	struct stint *stints;
	size_t nr_stints;
	double span_s;
};

struct watched_process {
	int pid;
	int64_t start_ticks;
	int64_t looked_ns, cpu_ns; /* when it was last looked at, and its CPU time then */
	struct watched_thread *threads; /* by TID */
	size_t count;
	struct affinity *affinities; /* each once */
	size_t nr_affinities;
};

#define threads_for_each(each, process) array_for_each(each, (process)->threads, (process)->count)

static void add_stint(struct watched_thread *thread, int node, double seconds)
{
	size_t i = 0;

	while (i < thread->nr_stints && thread->stints[i].node != node)
		i++;
	if (i == thread->nr_stints)
		APPEND(thread->stints, thread->nr_stints)->node = node;
	thread->stints[i].seconds += seconds;
}

static int load_of(const struct watched_thread *thread, const struct stint *stint)
{
	return (int)lround(MIN(stint->seconds / thread->span_s, 1) * FULL_LOAD);
}

static int whole_load_of(const struct watched_thread *thread)
{
	int load = 0;

	for (size_t i = 0; i < thread->nr_stints; i++)
		load += load_of(thread, &thread->stints[i]);
	return load;
}

/* The thread has used @ticks on its present node since it was last read. */
static void account(struct watched_thread *thread, int64_t ticks)
{
	double passed_s = (double)(now_ns() - thread->read_ns) / NS_PER_S;
	double kept = thread->is_whole_life ? 0 : exp2(-passed_s / HALF_LIFE_S);

	for (size_t i = 0; i < thread->nr_stints; i++)
		thread->stints[i].seconds *= kept;
	thread->span_s = thread->span_s * kept + passed_s;
	thread->is_whole_life = false;
	thread->read_ns = now_ns();
	add_stint(thread, thread->node, (double)ticks_to_ns(ticks) / NS_PER_S);
}

static bool was_just_read(const struct watched_thread *thread)
{
	return thread->read_ns && (double)(now_ns() - thread->read_ns) < SHORTEST_SPAN_S * NS_PER_S;
}

/* @since_ns is when a thread that is read for the first time was last known not to exist, or 0. */
static void read_thread(struct watched_thread *thread, int pid, const struct host *host,
			int64_t since_ns)
{
	struct thread_stat now;
	bool is_new;

	if (was_just_read(thread))
		return;
	thread->has_ended = thread_stat_read(&now, pid, thread->tid) || now.flags & PF_EXITING;
	if (thread->has_ended)
		return;
	thread->node = host_node_of_cpu(host, now.last_cpu);
	thread->vcpu = qemu_vcpu_of_thread(now.comm);
	thread->is_kernels = now.flags & PF_IO_WORKER;
	is_new = !thread->read_ns || thread->start_ticks != now.start_ticks;
	if (is_new) {
		int64_t age_ns = MAX(process_age_ns(now.start_ticks), SHORTEST_SPAN_S * NS_PER_S);

		thread->read_ns = MIN(now_ns() - age_ns, since_ns ?: INT64_MAX);
		thread->is_whole_life = true;
		thread->used_ticks = 0;
	}
	account(thread, MAX(now.used_ticks - thread->used_ticks, 0));
	thread->is_whole_life = is_new;
	thread->start_ticks = now.start_ticks;
	thread->used_ticks = now.used_ticks;
}

static size_t affinity_index(struct watched_process *process, const struct idset *cpus,
			     const struct host *host)
{
	for (size_t i = process->nr_affinities; i--;)
		if (idset_equal(&process->affinities[i].cpus, cpus))
			return i;
	*APPEND(process->affinities, process->nr_affinities) =
		(struct affinity){ *cpus, host_nodes_of_cpus(host, cpus) };
	return process->nr_affinities - 1;
}

static void process_free(struct watched_process *process)
{
	threads_for_each(thread, process)
		free(thread->stints);
	free(process->threads);
	free(process->affinities);
}

/* This costs a tenth of reading the threads. What is known of each is carried over. */
static void list_threads(struct watched_process *process, const struct host *host)
{
	struct watched_process next = { process->pid, process->start_ticks, process->looked_ns,
					process->cpu_ns };
	size_t count, known = 0;
	int *tids AUTO_FREE = thread_ids(process->pid, &count);
	struct idset cpus;

	for (size_t i = 0; i < count; i++) {
		struct watched_thread thread = { tids[i], UNKNOWN, UNKNOWN };

		if (thread_affinity(tids[i], &cpus))
			continue;
		while (known < process->count && process->threads[known].tid < tids[i])
			known++;
		if (known < process->count && process->threads[known].tid == tids[i])
			SWAP(thread, process->threads[known]);
		thread.affinity = affinity_index(&next, &cpus, host);
		*APPEND(next.threads, next.count) = thread;
	}
	process_free(process);
	*process = next;
}

/* The busy ones, then those whose flags may explain an odd affinity, then the longest unread. */
static int likeliest_first(const void *a, const void *b)
{
	const struct watched_thread *first = *(void *const *)a, *second = *(void *const *)b;

	return COMPARE(whole_load_of(second), whole_load_of(first)) ?:
		       COMPARE(!second->read_ns && second->affinity, !first->read_ns && first->affinity) ?:
		       COMPARE(first->read_ns, second->read_ns) ?:
								  COMPARE(first->tid, second->tid);
}

static void read_threads(struct watched_process *process, int load, const struct host *host)
{
	struct watched_thread **order AUTO_FREE = xcalloc(process->count + 1, sizeof(void *));
	int unexplained = load * EXPLAINED_PERCENT / 100;
	size_t least = ALWAYS_READ;

	for (size_t i = 0; i < process->count; i++)
		order[i] = &process->threads[i];
	if (process->count > ALWAYS_READ)
		sort(order, process->count, sizeof(void *), likeliest_first);
	for (size_t i = 0; i < process->count && (i < least || unexplained > IDLE_LOAD); i++) {
		read_thread(order[i], process->pid, host, process->looked_ns);
		unexplained -= whole_load_of(order[i]);
		/* A cure must name every vCPU, and only reading a thread shows that it is one. */
		least = order[i]->vcpu == UNKNOWN ? least : process->count;
	}
}

/* The position of the first process whose PID is not below @pid. */
static size_t position(const struct thread_watch *watch, int pid)
{
	return sorted_position(&pid, watch->processes, watch->count, sizeof(*watch->processes),
			       by_int);
}

/* A lone thread that has neither run nor been pinned anew has nothing new to show. */
static bool is_as_it_was(const struct watched_process *process, const struct member *member,
			 int64_t cpu_ns)
{
	return process->count == 1 && process->threads->read_ns && cpu_ns == process->cpu_ns &&
	       idset_equal(&process->affinities->cpus, &member->allowed_cpus);
}

void thread_watch_look(struct thread_watch *watch, const struct member *member,
		       const struct host *host)
{
	size_t at = position(watch, member->pid);
	int64_t cpu_ns = process_cpu_ns(member->pid);
	struct watched_process *process;

	if (at == watch->count || watch->processes[at].pid != member->pid) {
		(void)APPEND(watch->processes, watch->count);
		memmove(&watch->processes[at + 1], &watch->processes[at],
			(watch->count - 1 - at) * sizeof(*watch->processes));
		watch->processes[at] = (struct watched_process){ member->pid, member->start_ticks };
	}
	process = &watch->processes[at];
	if (!is_as_it_was(process, member, cpu_ns)) {
		list_threads(process, host);
		read_threads(process, member->load, host);
	} else if (!was_just_read(process->threads)) {
		account(process->threads, 0);
	}
	process->looked_ns = now_ns();
	process->cpu_ns = cpu_ns;
}

void thread_watch_follow(struct thread_watch *watch, const struct host *host)
{
	array_for_each(process, watch->processes, watch->count)
		threads_for_each(thread, process)
			if (!thread->has_ended && whole_load_of(thread) >= FOLLOWED_LOAD &&
			    idset_count(&process->affinities[thread->affinity].nodes) > 1)
				read_thread(thread, process->pid, host, 0);
}

void thread_watch_forget(struct thread_watch *watch, const struct process_table *table)
{
	size_t kept = 0;

	for (size_t i = 0; i < watch->count; i++) {
		const struct member *member = process_table_find(table, watch->processes[i].pid);

		if (member && member->start_ticks == watch->processes[i].start_ticks)
			watch->processes[kept++] = watch->processes[i];
		else
			process_free(&watch->processes[i]);
	}
	watch->count = kept;
}

void thread_watch_free(struct thread_watch *watch)
{
	thread_watch_forget(watch, &(struct process_table){});
	free(watch->processes);
	*watch = (struct thread_watch){};
}

static struct thread_group *group_for(struct thread_groups *groups, const struct idset *nodes,
				      int node)
{
	struct thread_group *group;

	for (size_t i = 0; i < groups->count; i++)
		if (groups->items[i].node == node &&
		    idset_equal(&groups->items[i].allowed_nodes, nodes))
			return &groups->items[i];
	group = APPEND(groups->items, groups->count);
	*group = (struct thread_group){ *nodes, node };
	return group;
}

static void add_thread(struct thread_groups *groups, int pid, const struct watched_thread *thread,
		       const struct idset *nodes)
{
	/* A thread that was pinned in its sleep has yet to move, and takes its past along. */
	int node = idset_has(nodes, thread->node) ? thread->node : idset_next(nodes, -1);

	if (node < 0)
		return;
	group_for(groups, nodes, node)->threads++;
	array_for_each(stint, thread->stints, thread->nr_stints) {
		int load = load_of(thread, stint);
		struct thread_group *group;

		if (!load)
			continue;
		group = group_for(groups, nodes,
				  idset_has(nodes, stint->node) ? stint->node : node);
		/* The group goes by the process that brings most of its load. */
		if (load > group->load)
			group->pid = pid;
		group->load += load;
	}
}

/* One that is not watched has no threads. */
static const struct watched_process *process_of(const struct thread_watch *watch, int pid)
{
	static const struct watched_process none;
	size_t at = position(watch, pid);

	return at < watch->count && watch->processes[at].pid == pid ? &watch->processes[at] : &none;
}

size_t thread_watch_count_vcpus(const struct thread_watch *watch, int pid)
{
	const struct watched_process *process = process_of(watch, pid);
	size_t count = 0;

	threads_for_each(thread, process)
		count += !thread->has_ended && thread->vcpu != UNKNOWN;
	return count;
}

void thread_watch_report_vcpus(const struct thread_watch *watch, int pid, const struct idset *ids,
			       struct guest_node *node)
{
	const struct watched_process *process = process_of(watch, pid);
	struct thread_groups groups = {};

	node->pins_each = true;
	threads_for_each(thread, process) {
		const struct affinity *affinity = &process->affinities[thread->affinity];

		if (thread->has_ended || thread->vcpu == UNKNOWN ||
		    (ids && !idset_has(ids, thread->vcpu)))
			continue;
		*APPEND(node->vcpus, node->nr_vcpus) = (struct vcpu){ thread->vcpu, thread->tid };
		node->pins_each &= idset_count(&affinity->cpus) == 1;
		idset_add_all(&node->allowed_cpus, &affinity->cpus);
		add_thread(&groups, pid, thread, &affinity->nodes);
	}
	node->threads = groups.items;
	node->nr_threads = groups.count;
}

void thread_watch_report(const struct thread_watch *watch, int pid, struct thread_groups *groups)
{
	const struct watched_process *process = process_of(watch, pid);
	size_t noted = SIZE_MAX;

	threads_for_each(thread, process) {
		const struct affinity *affinity = &process->affinities[thread->affinity];

		if (thread->has_ended || thread->is_kernels)
			continue;
		if (thread->affinity != noted) {
			groups->are_pinned_unalike |= !idset_is_empty(&groups->cpus) &&
						      !idset_equal(&groups->cpus, &affinity->cpus);
			idset_add_all(&groups->cpus, &affinity->cpus);
			noted = thread->affinity;
		}
		add_thread(groups, pid, thread, &affinity->nodes);
	}
}

void thread_groups_free(struct thread_groups *groups)
{
	free(groups->items);
	*groups = (struct thread_groups){};
}
