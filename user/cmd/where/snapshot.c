// SPDX-License-Identifier: GPL-2.0-only
/* Looking at processes, cgroups, files and services. */
#include "cmd/where/where.h"

#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "survey/survey.h"
#include "survey/use.h"
#include "sys/cgroup.h"
#include "sys/process.h"
#include "util/file.h"

/* Parse the list of CPUs or nodes that follows @label in a task's status. */
static struct idset status_list(const char *status, const char *label)
{
	const char *at = strstr(status, label);
	char *list AUTO_FREE = xstrdup(at ? at + strlen(label) : "");

	list[strcspn(list, "\n")] = '\0';
	return idset_of_list(list);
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
	array_for_each(share, mapping->resident.shares, mapping->resident.count) {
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

	array_for_each(mapping, resident->mappings.items, resident->mappings.count) {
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
	char *program AUTO_FREE = file_read_link("%s/exe", task);

	array_for_each(mapping, resident->mappings.items, resident->mappings.count) {
		bool is_program = !strcmp(mapping->name, program ?: "");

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

static void memory_free(struct memory *memory)
{
	placement_free(&memory->all);
	for (int kind = 0; kind < NR_MEMORY_KINDS; kind++)
		placement_free(&memory->kinds[kind]);
}

static void resident_free(struct resident *resident)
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

/* Returns a negative errno on failure, -ESRCH for a process that is gone. */
static int resident_read(struct resident *resident, int pid, const struct host *host)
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

int resident_threads_on(const struct resident *resident, int node)
{
	int count = 0;

	for (size_t i = 0; i < resident->nr_threads; i++)
		count += resident->thread_nodes[i] == node;
	return count;
}

static void memory_add(struct memory *memory, const struct memory *more)
{
	placement_add_all(&memory->all, &more->all);
	for (int kind = 0; kind < NR_MEMORY_KINDS; kind++)
		placement_add_all(&memory->kinds[kind], &more->kinds[kind]);
}

/* A cgroup or a folder can hold thousands of entries that all fail for the same reason. */
#define MOST_COMPLAINTS 5

static void refuse(struct cached_files *files, const char *path, int err)
{
	*APPEND(files->items, files->count) =
		(struct cached_file){ .path = xstrdup(path), .err = err };
	files->nr_refused++;
}

static void add_file(struct cached_files *files, const FTSENT *entry)
{
	struct cached_file file = {
		.was_named = entry->fts_level == FTS_ROOTLEVEL,
		.size_bytes = entry->fts_statp->st_size,
		.device = entry->fts_statp->st_dev,
		.inode = entry->fts_statp->st_ino,
	};
	int err = file_nodes_read(&file.cached, entry->fts_path, 0, WHOLE_FILE);

	/* Files come and go in a folder that is in use, so one that vanished is no error. */
	if (err && (err != -ENOENT || file.was_named))
		refuse(files, entry->fts_path, err);
	if (err)
		return;
	file.path = xstrdup(entry->fts_path);
	*APPEND(files->items, files->count) = file;
}

static void walk(struct cached_files *files, char *path)
{
	FTS *tree = fts_open((char *[]){ path, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, NULL);
	const FTSENT *entry;

	if (!tree) {
		refuse(files, path, -errno);
		return;
	}
	while ((entry = fts_read(tree))) {
		int kind = entry->fts_info;
		bool is_named = entry->fts_level == FTS_ROOTLEVEL;

		if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS) {
			if (is_named || entry->fts_errno != ENOENT)
				refuse(files, entry->fts_path, -entry->fts_errno);
		} else if (kind == FTS_F || (is_named && kind != FTS_D && kind != FTS_DP)) {
			add_file(files, entry);
		}
	}
	fts_close(tree);
}

static int by_identity(const void *a, const void *b)
{
	const struct cached_file *first = a, *second = b;

	return COMPARE(first->device, second->device) ?: COMPARE(first->inode, second->inode);
}

static int most_cache_first(const void *a, const void *b)
{
	const struct cached_file *first = a, *second = b;

	return COMPARE(second->cached.bytes, first->cached.bytes) ?:
								    strcmp(first->path, second->path);
}

/* Inside folders, symbolic links and mount points are not followed. */
static void cached_files_read(struct cached_files *files, char *const *paths)
{
	*files = (struct cached_files){ .was_read = true };
	for (; *paths; paths++)
		walk(files, *paths);
	sort(files->items, files->count, sizeof(*files->items), by_identity);
	for (size_t i = 0; i < files->count; i++) {
		const struct cached_file *file = &files->items[i];

		if (i && !by_identity(file, file - 1))
			continue;
		files->size_bytes += file->size_bytes;
		placement_add_all(&files->cached, &file->cached);
	}
	sort(files->items, files->count, sizeof(*files->items), most_cache_first);
}

static void cached_files_free(struct cached_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		free(files->items[i].path);
		placement_free(&files->items[i].cached);
	}
	free(files->items);
	placement_free(&files->cached);
}

/* Returns the process that a thread belongs to. */
static int process_of(int pid)
{
	struct process process;

	return process_read(&process, pid) ? pid : process.pid;
}

static const struct resident *find_process(const struct snapshot *snapshot, int pid)
{
	array_for_each(process, snapshot->processes, snapshot->nr_processes)
		if (process->pid == pid)
			return process;
	return NULL;
}

static int add_process(struct snapshot *snapshot, int pid, bool was_named)
{
	struct resident resident;
	int err;

	if (find_process(snapshot, pid))
		return 0;
	err = resident_read(&resident, pid, &snapshot->host);
	if (err)
		return err;
	/* Leave out kernel threads unless they were asked for: the root cgroup has hundreds. */
	if (!was_named && !resident.nr_threads) {
		resident_free(&resident);
		return 0;
	}
	/* Shared memory can be a repeat only from the second process on. */
	if (snapshot->nr_processes)
		snapshot->repeated_bytes += resident.shareable_bytes;
	memory_add(&snapshot->memory, &resident.memory);
	*APPEND(snapshot->processes, snapshot->nr_processes) = resident;
	return 0;
}

static int unreadable(struct snapshot *snapshot, int pid, int err)
{
	if (pids_have(&snapshot->unreadable, pid))
		return err;
	pids_add(&snapshot->unreadable, pid);
	if (snapshot->unreadable.count > MOST_COMPLAINTS)
		return err;
	if (err == -EACCES || err == -EPERM)
		return fail(err, "may not read the memory map of process %d: %s", pid,
			    geteuid() ? "use sudo" : "a security policy forbids it even to root");
	return fail(err, "cannot read the numa_maps of process %d: %s", pid, strerror(-err));
}

int snapshot_add_processes(struct snapshot *snapshot, const int *pids, size_t count)
{
	int *gone AUTO_FREE = NULL;
	size_t nr_gone = 0;
	int result = 0;

	for (size_t i = 0; i < count; i++) {
		int process = process_of(pids[i]), err = add_process(snapshot, process, true);

		if (err == -ESRCH)
			*APPEND(gone, nr_gone) = process;
		else if (err)
			result = unreadable(snapshot, process, err);
	}
	return process_report_gone(gone, nr_gone, nr_gone < count) ?: result;
}

static int add_members(struct snapshot *snapshot, const char *folder)
{
	/* Unlike cgroup.procs, this can be read in a threaded cgroup too. */
	char *text AUTO_FREE = file_read("%s/cgroup.threads", folder) ?:
				       file_read("%s/tasks", folder); /* its name in cgroup v1 */
	char *rest = text, *line;
	int result = 0;

	while ((line = strsep(&rest, "\n")) && *line) {
		/* A thread of another PID namespace is listed as 0. */
		int pid = process_of((int)strtol(line, NULL, 10));
		int err = pid ? add_process(snapshot, pid, false) : 0;

		if (err && err != -ESRCH)
			result = unreadable(snapshot, pid, err);
	}
	return result;
}

int snapshot_add_cgroup(struct snapshot *snapshot, const char *path)
{
	char *memory_folder AUTO_FREE = NULL;
	const FTSENT *entry;
	int result = 0;
	FTS *tree;

	snapshot->cgroup = cgroup_folder(path);
	if (!snapshot->cgroup)
		return -ENOENT;
	tree = fts_open((char *[]){ snapshot->cgroup, NULL },
			FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	if (!tree)
		return fail(-EIO, "cannot read %s: %m", snapshot->cgroup);
	while ((entry = fts_read(tree))) {
		if (entry->fts_info == FTS_D)
			result = add_members(snapshot, entry->fts_path) ?: result;
		else if (entry->fts_info == FTS_DNR && entry->fts_errno == EACCES)
			result = fail(-EACCES, "may not read %s: use sudo", entry->fts_path);
	}
	fts_close(tree);
	memory_folder = cgroup_memory_folder(snapshot->cgroup);
	cgroup_add_charges(memory_folder, &snapshot->cgroup_anon, &snapshot->cgroup_cache);
	return result;
}

int snapshot_add_files(struct snapshot *snapshot, char *const *paths)
{
	const struct cached_files *files = &snapshot->files;
	size_t complaints = 0;

	cached_files_read(&snapshot->files, paths);
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i].err && complaints++ < MOST_COMPLAINTS)
			complain("%s: %s", files->items[i].path,
				 file_nodes_error(files->items[i].err));
	if (complaints > MOST_COMPLAINTS)
		complain("and %zu more files, which -j lists", complaints - MOST_COMPLAINTS);
	return complaints ? -EIO : 0;
}

void snapshot_free(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->nr_processes; i++)
		resident_free(&snapshot->processes[i]);
	free(snapshot->processes);
	for (size_t i = 0; i < snapshot->nr_services; i++)
		service_put(snapshot->services[i]);
	free(snapshot->services);
	free(snapshot->unreadable.items);
	memory_free(&snapshot->memory);
	free(snapshot->cgroup);
	placement_free(&snapshot->cgroup_anon);
	placement_free(&snapshot->cgroup_cache);
	cached_files_free(&snapshot->files);
	host_free(&snapshot->host);
}

/* Sample the services of the processes that were named, as a trace does. */

/* The threads are looked at a few times, to learn which of them are busy and where. */
#define LOOKS 3
#define LOOK_GAP_US 100000

static bool is_named(void *snapshot, const struct member *member)
{
	return find_process(snapshot, member->pid);
}

/* Reading numa_maps can take seconds, so use what has been read of it where that is enough. */
static void read_policies(void *snapshot, const struct member *member, size_t count,
			  const uint64_t *addresses, char **policies)
{
	const struct resident *process = find_process(snapshot, member->pid);

	if (process)
		mappings_find_policies(&process->mappings, count, addresses, policies);
	else
		policies_from_numa_maps(NULL, member, count, addresses, policies);
}

/* A watch takes seconds, which the many small services of a cgroup are not worth. */
static bool is_worth_a_watch(const struct survey *survey, size_t index)
{
	return !index || survey->table.groups.items[index].bytes >= LARGE_PROCESS_BYTES;
}

static void watch_use(struct survey *survey, struct use_meter *meter)
{
	for (size_t i = 0; i < survey->table.groups.count && is_worth_a_watch(survey, i); i++) {
		struct service *service = survey_sample(survey, i);

		if (service)
			use_meter_measure(meter, survey->table.groups.items[i].id, service, NULL,
					  false);
		service_put(service);
	}
	use_meter_watch_all(meter);
}

void snapshot_add_services(struct snapshot *snapshot, bool hot)
{
	struct survey survey = {
		.host = &snapshot->host,
		.is_target = is_named,
		.read_policies = read_policies,
		.context = snapshot,
		.keeps_pages = hot,
	};
	struct use_meter *meter = hot ? use_meter_start() : NULL;

	survey_take(&survey);
	for (size_t i = 0; i < survey.table.groups.count; i++)
		survey_watch(&survey, i);
	if (meter)
		watch_use(&survey, meter);
	for (int look = 0; look < LOOKS; look++) {
		usleep(LOOK_GAP_US);
		thread_watch_follow(&survey.watch, survey.host);
	}
	for (size_t i = 0; i < survey.table.groups.count; i++) {
		struct service *service = survey_sample(&survey, i);

		if (!service)
			continue;
		if (meter && is_worth_a_watch(&survey, i))
			use_meter_measure(meter, survey.table.groups.items[i].id, service, NULL,
					  true);
		*APPEND(snapshot->services, snapshot->nr_services) = service;
	}
	if (meter)
		use_meter_stop(meter);
	survey_free(&survey);
}

struct window snapshot_window(const struct snapshot *snapshot, struct header *header)
{
	struct window window;

	*header = (struct header){ snapshot->host, .target = TARGET_PIDS,
				   .has_table[TABLE_SERVICES] = true };
	window = window_open(header);
	host_for_each_node(node, &snapshot->host)
		*APPEND(window.sum.nodes, window.sum.nr_nodes) =
			(struct node_sample){ node->id, node->free_bytes, node->cache_bytes,
					      .idle_cache_bytes =
						      host_idle_cache(&snapshot->host, node) };
	for (size_t i = 0; i < snapshot->nr_services; i++) {
		struct row *row = rows_get(&window.sum.tables[TABLE_SERVICES], OWN_ROW(i + 1));

		row->service = service_get(snapshot->services[i]);
		row->pid = row->service->pid;
		row_rename(row, row->service->name);
	}
	return window;
}
