// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/where/snapshot.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sys/pages.h"
#include "sys/process.h"
#include "util/file.h"

/* Parse the list of CPUs or nodes that follows @label in a task's status. */
static struct idset status_list(const char *status, const char *label)
{
	const char *at = strstr(status, label);
	char *list AUTO_FREE = xstrdup(at ? at + strlen(label) : "");
	struct idset ids;

	list[strcspn(list, "\n")] = '\0';
	idset_parse_list(&ids, list);
	return ids;
}

/* Returns whether the thread is alive and has an address space. */
static bool read_thread(struct resident *resident, const char *task, const struct host *host)
{
	int last_node = host_node_of_cpu(host, (int)process_stat_field(task, STAT_LAST_CPU));
	char *status AUTO_FREE = file_read("%s/status", task);
	struct idset cpus;

	if (!status || !strstr(status, "\nVmSize:"))
		return false;
	cpus = status_list(status, "\nCpus_allowed_list:");
	host_for_each_node(node, host)
		if (idset_count_common(&node->cpus, &cpus))
			idset_add(&resident->cpu_nodes, node->id);
	resident->memory_nodes = status_list(status, "\nMems_allowed_list:");
	resident->swap_bytes = field_number(strchr(status, '\n'), "VmSwap");
	*APPEND(resident->thread_nodes, resident->nr_threads) = last_node;
	idset_add(&resident->running_nodes, last_node);
	return true;
}

/* Returns the /proc folder of a live thread, or NULL. The leader can end before the others. */
static char *read_threads(struct resident *resident, const struct host *host)
{
	size_t count;
	int *tids AUTO_FREE = thread_ids(resident->pid, &count);
	char *live = NULL;

	for (size_t i = 0; i < count; i++) {
		char *task AUTO_FREE = xasprintf("/proc/%d/task/%d", resident->pid, tids[i]);

		if (read_thread(resident, task, host) && !live)
			live = xstrdup(task);
	}
	return live;
}

/*
 * A private file mapping holds anonymous copies too. The kernel counts them,
 * but not by node, so they are split like the mapping as a whole.
 */
static void count_mapping(struct memory *memory, const struct mapping *mapping, bool is_shmem)
{
	enum memory_kind kind = is_shmem ? MEMORY_SHARED : MEMORY_FILE;
	int64_t pages_left = mapping->resident.bytes / mapping->page_bytes;
	int64_t anon_left = mapping->anon_bytes / mapping->page_bytes;

	placement_add_all(&memory->all, &mapping->resident);
	if (mapping->is_hugetlb) {
		placement_add_all(&memory->kinds[MEMORY_HUGE], &mapping->resident);
		return;
	}
	for (size_t i = 0; i < mapping->resident.count; i++) {
		const struct share *share = &mapping->resident.shares[i];
		int64_t pages = share->bytes / mapping->page_bytes;
		int64_t anon = (int64_t)((__int128)anon_left * pages / pages_left);

		placement_add(&memory->kinds[MEMORY_ANON], share->node, anon * mapping->page_bytes);
		placement_add(&memory->kinds[kind], share->node,
			      (pages - anon) * mapping->page_bytes);
		anon_left -= anon;
		pages_left -= pages;
	}
}

static void count_memory(struct resident *resident, const char *task)
{
	struct memory_mounts mounts = memory_mounts_read(task);

	for (size_t i = 0; i < resident->mappings.count; i++) {
		const struct mapping *mapping = &resident->mappings.items[i];
		bool is_shmem = false;

		array_for_each(mount, mounts.items, mounts.count)
			is_shmem |= mapping->device && mount->device == mapping->device &&
				    !mount->is_hugetlb;
		count_mapping(&resident->memory, mapping, is_shmem);
		if (mapping->has_other_users || mapping->is_shared)
			resident->shareable_bytes += mapping->resident.bytes;
	}
	free(mounts.items);
}

static struct code *code_named(struct resident *resident, const char *path)
{
	struct code *code;

	for (size_t i = 0; i < resident->nr_code; i++)
		if (!strcmp(resident->code[i].path, path))
			return &resident->code[i];
	code = APPEND(resident->code, resident->nr_code);
	code->path = xstrdup(path);
	return code;
}

static void add_code(struct resident *resident, const struct mapping *mapping, const char *task,
		     bool is_program)
{
	/* Both links lead into the process's own mount namespace. */
	char *path AUTO_FREE = is_program ? xasprintf("%s/exe", task) :
					    xasprintf("%s/root%s", task, mapping->name);
	struct code *code = code_named(resident, mapping->name);

	code->is_program = is_program;
	if (file_nodes_read(&code->cached, path, mapping->offset, mapping->length))
		placement_add_all(&code->cached, &mapping->resident);
}

static void find_code(struct resident *resident, const char *task)
{
	char *link AUTO_FREE = xasprintf("%s/exe", task), program[PATH_MAX] = "";

	if (readlink(link, program, sizeof(program) - 1) < 0)
		program[0] = '\0';
	for (size_t i = 0; i < resident->mappings.count; i++) {
		const struct mapping *mapping = &resident->mappings.items[i];
		bool is_program = !strcmp(mapping->name, program);

		/* A shared mapping of code is a just-in-time compiler's output. */
		if (mapping->is_file && mapping->is_executable && !mapping->is_shared &&
		    !mapping->is_hugetlb && (is_program || mapping->length >= LARGE_LIBRARY_BYTES))
			add_code(resident, mapping, task, is_program);
	}
}

static int read_mappings(struct mappings *mappings, const char *task)
{
	char *numa_maps AUTO_FREE = file_read("%s/numa_maps", task), *maps AUTO_FREE = NULL;
	int err = numa_maps ? mappings_parse_numa_maps(mappings, numa_maps) : -errno;

	if (err)
		return err;
	maps = file_read("%s/maps", task);
	if (!maps)
		return -errno;
	mappings_add_maps(mappings, maps);
	/* An empty maps means that the process ended, so its numa_maps may have been cut short. */
	return *maps ? 0 : -ESRCH;
}

int resident_read(struct resident *resident, int pid, const struct host *host)
{
	char *task AUTO_FREE = NULL;
	int err = 0;

	*resident = (struct resident){ .pid = pid, .comm = file_read("/proc/%d/comm", pid) };
	if (!resident->comm)
		return errno == ENOENT ? -ESRCH : -errno;
	task = read_threads(resident, host);
	/* A kernel thread or a zombie has no memory, which is an answer too. */
	if (task)
		err = read_mappings(&resident->mappings, task);
	if (task && !err) {
		count_memory(resident, task);
		find_code(resident, task);
	}
	if (err)
		resident_free(resident);
	return err == -ENOENT ? -ESRCH : err;
}

void resident_free(struct resident *resident)
{
	for (size_t i = 0; i < resident->nr_code; i++) {
		free(resident->code[i].path);
		placement_free(&resident->code[i].cached);
	}
	free(resident->code);
	free(resident->comm);
	free(resident->thread_nodes);
	mappings_free(&resident->mappings);
	memory_free(&resident->memory);
}

int resident_threads_on(const struct resident *resident, int node)
{
	int count = 0;

	for (size_t i = 0; i < resident->nr_threads; i++)
		count += resident->thread_nodes[i] == node;
	return count;
}

void memory_add(struct memory *memory, const struct memory *more)
{
	placement_add_all(&memory->all, &more->all);
	for (int kind = 0; kind < NR_MEMORY_KINDS; kind++)
		placement_add_all(&memory->kinds[kind], &more->kinds[kind]);
}

void memory_free(struct memory *memory)
{
	placement_free(&memory->all);
	for (int kind = 0; kind < NR_MEMORY_KINDS; kind++)
		placement_free(&memory->kinds[kind]);
}
