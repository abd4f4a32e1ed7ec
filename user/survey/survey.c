// SPDX-License-Identifier: GPL-2.0-only
#include "survey/survey.h"

#include <math.h>

#include "sys/cgroup.h"
#include "sys/managers.h"
#include "sys/process.h"
#include "util/file.h"
#include "util/text.h"

#define PEAK_HALF_LIFE_NS (600 * NS_PER_S)
/* With no more targets than this, each was asked for by name and is worth a look. */
#define FEW_TARGETS 16
#define MOST_NEIGHBOURS 256

/* Remote cache and pinning across nodes are faults at any size, and their cures need a sample. */
static void mark_targets(struct survey *survey)
{
	size_t nr_targets = 0;

	members_for_each(member, &survey->table) {
		member->is_target =
			!survey->is_target || survey->is_target(survey->context, member);
		member->is_surveyed = false;
		nr_targets += member->is_target;
	}
	members_for_each(member, &survey->table)
		member->is_notable = member->is_target &&
				     (member->traced.reads_remote_cache ||
				      ((member->load >= IDLE_LOAD || nr_targets <= FEW_TARGETS) &&
				       host_could_gather(survey->host, &member->allowed_cpus)));
}

static void history_free(struct history *history)
{
	placement_free(&history->activity.reads);
	placement_free(&history->charges);
	held_list_free(&history->held);
	rows_free(&history->processes);
	service_put(history->latest);
}

static void carry_histories(struct survey *survey, int64_t earlier_ns)
{
	const struct groups *groups = &survey->table.groups;
	struct history *before AUTO_FREE = survey->histories;
	size_t count = survey->nr_histories;

	sort(before, count, sizeof(*before), by_u64);
	survey->histories = xcalloc(groups->count + 1, sizeof(*before));
	survey->nr_histories = groups->count;
	for (size_t i = 0; i < groups->count; i++) {
		int64_t born_ns =
			now_ns() - process_age_ns(groups->items[i].members[0]->start_ticks);
		struct history fresh = { groups->items[i].id, .active_ns = MAX(earlier_ns, born_ns),
					 .tried_ns = survey->table.read_ns };
		struct history *known = sorted_find(&fresh, before, count, sizeof(fresh), by_u64);

		survey->histories[i] = known ? *known : fresh;
		survey->histories[i].group = &groups->items[i];
		if (known)
			*known = fresh;
	}
	for (size_t i = 0; i < count; i++) {
		if (before[i].latest && survey->on_gone)
			survey->on_gone(survey->context, &before[i]);
		history_free(&before[i]);
	}
}

/* A small process that may run anywhere just makes way for whatever is pinned beside it. */
static bool is_neighbour(const struct member *member, const struct idset *usable)
{
	/* Until a process has been seen twice, it may be busier than its whole life suggests. */
	if (member->is_surveyed ||
	    (member->load < IDLE_LOAD && !(member->is_first_seen && member_is_large(member))))
		return false;
	return member_is_large(member) || !idset_is_within(usable, &member->allowed_cpus);
}

static void find_neighbours(struct survey *survey)
{
	struct idset usable = host_usable_cpus(survey->host);
	int left = MOST_NEIGHBOURS;

	thread_groups_free(&survey->neighbours);
	survey->neighbour_cpus = (struct idset){};
	members_for_each(member, &survey->table) {
		if (!is_neighbour(member, &usable) || left-- <= 0)
			continue;
		survey->neighbours.cpus = (struct idset){};
		thread_watch_look(&survey->watch, member, survey->host);
		thread_watch_report(&survey->watch, member->pid, &survey->neighbours);
		if (member->load >= IDLE_LOAD &&
		    host_cpus_are_picked(survey->host, &survey->neighbours.cpus))
			idset_add_all(&survey->neighbour_cpus, &survey->neighbours.cpus);
	}
}

void survey_take(struct survey *survey)
{
	struct process_table *table = &survey->table;
	int64_t earlier_ns = table->read_ns ?: now_ns();

	process_table_read(table, survey->host);
	mark_targets(survey);
	table->groups = groups_form(table, survey->smallest_bytes, false);
	array_for_each(group, table->groups.items, table->groups.count)
		for (size_t i = 0; i < group->count; i++)
			group->members[i]->is_surveyed = true;
	carry_histories(survey, earlier_ns);
	thread_watch_forget(&survey->watch, table);
	find_neighbours(survey);
}

void survey_watch(struct survey *survey, size_t index)
{
	const struct group *group = &survey->table.groups.items[index];

	for (size_t i = 0; i < group->count; i++)
		thread_watch_look(&survey->watch, group->members[i], survey->host);
	if (survey->host->nr_nodes > 1)
		traffic_look(&survey->traffic, survey->host, group, survey->table.read_ns);
}

/* Name a service so that a person can tell it from the others. */

#define NAME_COLUMNS 48
#define MOST_NAMESAKES 16

char *telling_words(const char *command_line, int pid, char *const *others, size_t nr_others)
{
	char *copy AUTO_FREE = xstrdup(command_line), *rest = copy;
	char *name = xstrdup(strsep(&rest, "\n"));
	unsigned int told_from = 0; /* a bit for each of the others */
	const char *word;

	while ((word = strsep(&rest, "\n")) && *word && text_width(name) < NAME_COLUMNS) {
		char *line AUTO_FREE = xasprintf("\n%s\n", word);
		/* The end of a long argument, such as a path, is what tells it from its like. */
		bool is_long = strlen(word) > NAME_COLUMNS, tells = !nr_others;
		const char *shown = is_long ? line + strlen(word) + 1 - NAME_COLUMNS / 2 : line;

		for (size_t i = 0; i < nr_others; i++) {
			tells |= !strstr(others[i], shown);
			told_from |= !strstr(others[i], shown) << i;
		}
		if (tells)
			text_append(&name, " %s%s", is_long ? "..." : "",
				    is_long ? word + strlen(word) - NAME_COLUMNS / 2 : word);
	}
	if (told_from != (1U << nr_others) - 1 || nr_others == MOST_NAMESAKES)
		text_append(&name, " #%d", pid);
	return name;
}

/* Such a process is a service, even if it is no target and so in none of the table's groups. */
static bool stands_alone(const struct member *member)
{
	return !member->origin && member_is_large(member);
}

static bool names_a_group(const struct process_table *table, const struct member *member)
{
	for (size_t i = 0; i < table->groups.count; i++)
		if (group_namesake(&table->groups.items[i]) == member)
			return true;
	return false;
}

/* Other services of the same name, in the same unit or like it in none. */
static char **read_rivals(const struct process_table *table, const struct group *group,
			  const struct member *named, size_t *count)
{
	char **lines = NULL;

	for (size_t i = 0; i < table->nr_members && *count < MOST_NAMESAKES; i++) {
		const struct member *other = &table->members[i];

		if (!strcmp(other->comm, named->comm) &&
		    !strcmp(other->unit ?: "", named->unit ?: "") && !group_has(group, other) &&
		    (stands_alone(other) || names_a_group(table, other)))
			*APPEND(lines, *count) =
				harmless_command_line(other->live_tid, other->comm);
	}
	return lines;
}

void service_read_name(struct service *service, const struct process_table *table,
		       const struct group *group)
{
	const struct member *named = group_namesake(group);
	size_t nr_rivals = 0;
	char **rivals AUTO_FREE = read_rivals(table, group, named, &nr_rivals);
	char *line AUTO_FREE = named->unit && !nr_rivals ?
				       NULL :
				       harmless_command_line(named->live_tid, named->comm);

	service->pid = named->pid;
	service->start_ticks = named->start_ticks;
	service->cgroup = xstrdup(named->cgroup);
	service->unit = named->unit ? unit_label(named->unit, named->live_tid) :
				      xstrdup(*named->cgroup ? named->cgroup : "/");
	if (!nr_rivals && runs_guests(manager_of(named->cgroup))) {
		service->name = xstrdup(service->unit);
	} else {
		service->name = line ? telling_words(line, named->pid, rivals, nr_rivals) :
				       xstrdup(named->comm);
		if (named->unit)
			text_append(&service->name, " in %s", service->unit);
	}
	for (size_t i = 0; i < nr_rivals; i++)
		free(rivals[i]);
}

/* What a service's cpuset allows, and the folders in which that is set. */

/* Returns false, and leaves @set alone, if there is no such file. */
static bool read_list(struct idset *set, const char *folder, const char *name)
{
	char *text AUTO_FREE = file_read("%s/%s%s", folder, cpuset_prefix(folder), name);

	return text && !idset_parse_list(set, text);
}

static bool is_exclusive(const char *folder)
{
	return file_read_number("%s/%smem_exclusive", folder, cpuset_prefix(folder)) > 0;
}

/* In cgroup v1, two cpusets side by side can share no node if either of them is exclusive. */
static void add_barred_nodes(struct service *service, const char *folder)
{
	const char *slash = strrchr(folder, '/'), *name;
	bool bars_all = is_exclusive(folder);

	if (!slash)
		return;
	folder_for_each(name, "%s/..", folder) {
		char *other AUTO_FREE = xasprintf("%s/../%s", folder, name);
		struct idset nodes;

		if (strcmp(name, slash + 1) != 0 && (bars_all || is_exclusive(other)) &&
		    read_list(&nodes, other, "mems"))
			idset_add_all(&service->cpuset_barred_nodes, &nodes);
	}
}

void service_read_cpuset_level(struct service *service, const char *folder)
{
	bool is_v1 = service->cpuset_is_v1;
	struct idset nodes;

	/* Before 3.17 there are no effective lists, and a cpuset has just what it was given. */
	if (is_v1) {
		read_list(&service->cpuset_cpus, folder, "cpus");
		read_list(&service->cpuset_nodes, folder, "mems");
		add_barred_nodes(service, folder);
	}
	read_list(&service->cpuset_cpus, folder, is_v1 ? "effective_cpus" : "cpus.effective");
	read_list(&service->cpuset_nodes, folder, is_v1 ? "effective_mems" : "mems.effective");
	if (!read_list(&nodes, folder, "mems"))
		return;
	/* A cpuset that names no nodes is listed only if it is the service's own. */
	if (service->nr_limits && idset_is_empty(&service->limits[service->nr_limits - 1].nodes))
		free(service->limits[--service->nr_limits].folder);
	*APPEND(service->limits, service->nr_limits) =
		(struct cpuset_limit){ xstrdup(folder), nodes, !*cpuset_prefix(folder) };
}

/* The cpuset of process @pid. Any guest nodes must have been filled in. */
static void read_cpuset(struct service *service, int pid)
{
	char *text AUTO_FREE = file_read("/proc/%d/cgroup", pid);
	char *path AUTO_FREE = cgroup_path_in(text, "cpuset");
	struct hierarchy home CLEANUP(hierarchy_free) = {};
	struct idset guest_cpus = {};

	service->cpuset_is_v1 = path;
	path = path ?: cgroup_path_in(text, "");
	/* The root allows everything, and a cgroup outside our namespace has no folder here. */
	if (!path || !strcmp(path, "/") || !strncmp(path, "/..", 3))
		return;
	home = hierarchy_with(service->cpuset_is_v1 ? "cpuset" : "");
	for (const char *end = path; home.mount && *end;) {
		char *folder AUTO_FREE = NULL;
		const struct manager *manager;

		end = strchrnul(end + 1, '/');
		folder = xasprintf("%s%.*s", home.mount, (int)(end - path), path);
		service_read_cpuset_level(service, folder);
		manager = service->nr_guest_nodes ? manager_at(folder) : NULL;
		if (manager && manager->form == FORM_LIBVIRT)
			guest_cpus = service->cpuset_cpus;
	}
	/* The cpusets that libvirt makes below a guest's own are only its way to pin threads. */
	if (!idset_is_empty(&guest_cpus))
		service->cpuset_cpus = guest_cpus;
}

/* A whole sample. */

static int by_place(const void *a, const void *b)
{
	const struct thread_group *first = a, *second = b;

	return memcmp(&first->allowed_nodes, &second->allowed_nodes, sizeof(struct idset)) ?:
		       COMPARE(first->node, second->node);
}

static void read_processes(struct service *service, const struct survey *survey,
			   const struct group *group)
{
	struct thread_groups threads = {};

	for (size_t i = 0; i < group->count; i++) {
		const struct member *member = group->members[i];

		*APPEND(service->pids, service->nr_pids) = member->pid;
		if (!member->origin || !group_has(group, member->origin))
			*APPEND(service->leaders, service->nr_leaders) =
				(struct leader){ member->pid, member->start_ticks };
		service->swap_bytes += member->swap_bytes;
		service->pinned_bytes += member->pinned_bytes;
		service->running_ns += member->cpu_ns + member->children_ns;
		thread_watch_report(&survey->watch, member->pid, &threads);
	}
	service->running_ns =
		MIN(service->running_ns, process_age_ns(group->members[0]->start_ticks));
	sort(service->pids, service->nr_pids, sizeof(int), by_int);
	sort(threads.items, threads.count, sizeof(*threads.items), by_place);
	service->threads = threads.items;
	service->nr_threads = threads.count;
	service->allowed_cpus = threads.cpus;
	service->pins_threads = threads.are_pinned_unalike;
	array_for_each(neighbour, survey->neighbours.items, survey->neighbours.count)
		if (neighbour->load)
			*APPEND(service->neighbours, service->nr_neighbours) = *neighbour;
	service->neighbour_cpus = survey->neighbour_cpus;
}

static int raise_peak(struct history *history, int load)
{
	double kept = exp2(-(double)(now_ns() - history->peak_ns) / PEAK_HALF_LIFE_NS);
	int faded = (int)(history->peak_load * kept);

	if (load < faded)
		return faded;
	history->peak_ns = now_ns();
	return history->peak_load = load;
}

/* A process that is exiting or has freed its memory meanwhile has shown only what it had left. */
static bool has_shrunk(const struct member *member)
{
	struct process now;

	return process_read(&now, member->live_tid) ||
	       now.resident_bytes < member_bytes(member) / 10 * 9;
}

struct service *survey_sample(struct survey *survey, size_t index)
{
	struct history *history = &survey->histories[index];
	const struct group *group = history->group;
	struct service *service = xcalloc(1, sizeof(*service));

	survey_watch(survey, index);
	read_processes(service, survey, group);
	service->peak_load =
		raise_peak(history, (int)threads_load(service->threads, service->nr_threads));
	service_read_name(service, &survey->table, group);
	service->stopped_by = cgroup_stopped_at_limit(group->largest->live_tid);
	service_read_devices(service, survey, group);
	service_read_memory(service, survey, history);
	read_cpuset(service, group->largest->live_tid);
	service_read_activity(service, survey, history);
	if (service->nr_threads && (service_is_known(service) || !has_shrunk(group->largest)))
		return service;
	service_put(service);
	return NULL;
}

void survey_free(struct survey *survey)
{
	while (survey->nr_histories)
		history_free(&survey->histories[--survey->nr_histories]);
	free(survey->histories);
	survey->histories = NULL;
	process_table_free(&survey->table);
	thread_watch_free(&survey->watch);
	traffic_free(&survey->traffic);
	thread_groups_free(&survey->neighbours);
}
