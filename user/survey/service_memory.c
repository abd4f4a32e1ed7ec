// SPDX-License-Identifier: GPL-2.0-only
/* Sample a service's memory, and sum it up by mapping, by guest node and by process. */
#include "survey/survey.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "model/layout.h"
#include "sys/managers.h"
#include "sys/pages.h"
#include "sys/process.h"
#include "util/file.h"

#define NAMED_MAPPINGS 10
/* The smaller ones are taken together by kind and policy, up to this many with the named. */
#define MOST_MAPPINGS 48
#define NAMED_MAPPING_PERCENT 5
#define MOST_CODE_FILES 4

/* What the steps of one sample share. */
struct sampling {
	struct service *service;
	struct survey *survey;
	const struct group *group;
	struct space space;
	/* Both are for space_page_is_merged(), if KSM may have merged pages across nodes. */
	int flags_fd;
	int64_t unseen_merged_bytes;
	char **policies; /* one for each area that was found */
	/* The threads that were last found to use a page: those of the area's views in the mask. */
	const struct area *used_area;
	uint32_t used_views;
	struct thread_groups users;
};

/* The busy processes that have a page mapped are taken to be its only users. */
static void find_users(struct sampling *sampling, const struct area *area, const struct hit *hit)
{
	const struct service *service = sampling->service;
	bool is_known = service->nr_pids > 1 &&
			(!area->is_common ||
			 (sampling->space.asks_every_view && area->nr_views < MAX_VIEWS));
	uint32_t views = is_known ? hit->views : 0;

	if (sampling->used_area && views == sampling->used_views &&
	    (area == sampling->used_area || !views))
		return;
	sampling->used_area = area;
	sampling->used_views = views;
	thread_groups_free(&sampling->users);
	for (size_t i = 0; i < area->nr_views; i++)
		if (views >> i & 1)
			thread_watch_report(
				&sampling->survey->watch,
				sampling->space.mappers[area->views[i].mapper].member->pid,
				&sampling->users);
	if (sampling->users.count &&
	    threads_are_idle(sampling->users.items, sampling->users.count) ==
		    threads_are_idle(service->threads, service->nr_threads))
		return;
	thread_groups_free(&sampling->users);
	for (size_t i = 0; i < service->nr_threads; i++)
		*APPEND(sampling->users.items, sampling->users.count) = service->threads[i];
}

/* A guest keeps each node's RAM for that node's vCPUs, and knows nothing of the host's nodes. */
static struct remoteness remoteness_in(const struct sampling *sampling, const struct area *area,
				       int node)
{
	const struct guest_node *guest = area->guest;

	if (guest)
		return (struct remoteness){ 1 - threads_share_on(guest->threads, guest->nr_threads,
								 node) };
	return remoteness_of(sampling->service, sampling->users.items, sampling->users.count, node);
}

static void add_hits(struct sampling *sampling, struct service_mapping *mapping,
		     const struct area *area)
{
	struct remoteness remoteness = {};
	int node = UNKNOWN;

	array_for_each(hit, area->hits, area->nr_hits) {
		struct sampled_page page = hit->page;
		uint32_t views = sampling->used_views;

		if (hit->is_repeated)
			continue;
		find_users(sampling, area, hit);
		if (page.node != node || views != sampling->used_views)
			remoteness = remoteness_in(sampling, area, page.node);
		node = page.node;
		/* Interleaving leaves no worker a part of its own. */
		if (policy_interleaves(mapping->policy))
			remoteness = (struct remoteness){ remoteness.sure + remoteness.doubtful };
		page.remote_bytes = (int64_t)((double)page.bytes * remoteness.sure);
		mapping->remote_bytes += page.remote_bytes;
		sampling->service->doubtful_bytes +=
			(int64_t)((double)page.bytes * remoteness.doubtful);
		if (sampling->service->ksm_saved_bytes &&
		    space_page_is_merged(&sampling->space, area, &page, sampling->flags_fd,
					 &sampling->unseen_merged_bytes)) {
			mapping->merged_bytes += page.bytes;
			mapping->merged_remote_bytes += page.remote_bytes;
		}
		if (sampling->survey->keeps_pages)
			*APPEND(mapping->pages, mapping->nr_pages) = page;
	}
}

static int most_found_first(const void *a, const void *b)
{
	const struct area *first = a, *second = b;

	return COMPARE(second->found.bytes, first->found.bytes) ?:
		       COMPARE(first->views->start, second->views->start);
}

static int largest_first(const void *a, const void *b)
{
	const struct service_mapping *first = a, *second = b;

	return COMPARE(second->memory.bytes, first->memory.bytes) ?:
		       COMPARE(first->start, second->start);
}

/* The first @count areas are those in which anything was found. */
static void read_policies_of(struct sampling *sampling, size_t count, size_t mapper,
			     char **inherited)
{
	const struct space *space = &sampling->space;
	uint64_t *addresses AUTO_FREE = xcalloc(count + 1, sizeof(*addresses));
	char **answers AUTO_FREE = xcalloc(count + 1, sizeof(*answers));
	int64_t bytes = 0;
	size_t asked = 0;
	bool is_small_fork;

	for (size_t i = 0; i < count; i++) {
		if (space->areas[i].views->mapper != mapper)
			continue;
		addresses[asked++] = space->areas[i].views->start;
		bytes += space->areas[i].found.bytes;
	}
	/* Asking each of many workers can walk their pool each time, so one speaks for all. */
	is_small_fork = space->mappers[mapper].has_parent_here &&
			bytes < sampling->service->memory.bytes / 100 * NAMED_MAPPING_PERCENT;
	for (size_t i = 0; is_small_fork && *inherited && i < asked; i++)
		answers[i] = xstrdup(*inherited);
	if (asked && !*answers)
		sampling->survey->read_policies(sampling->survey->context,
						space->mappers[mapper].member, asked, addresses,
						answers);
	if (is_small_fork && !*inherited && *answers)
		*inherited = xstrdup(*answers);
	for (size_t i = count; i--;)
		if (space->areas[i].views->mapper == mapper)
			sampling->policies[i] = answers[--asked];
}

static void read_policies(struct sampling *sampling, size_t count)
{
	char *inherited AUTO_FREE = NULL;

	sampling->policies = xcalloc(count + 1, sizeof(*sampling->policies));
	for (size_t i = 0; sampling->survey->read_policies && i < sampling->space.nr_mappers; i++)
		read_policies_of(sampling, count, i, &inherited);
}

/* The group of small mappings, from the one at @first on, that the area belongs in; or NULL. */
static struct service_mapping *rest_for(const struct service *service, size_t first,
					const struct area *area, const char *policy)
{
	struct service_mapping *of_kind = NULL;

	for (size_t i = first; i < service->nr_mappings; i++) {
		struct service_mapping *rest = &service->mappings[i];

		if (rest->is_guest_ram ? !area->guest || area->guest->id != rest->guest_node :
					 !!area->guest)
			continue;
		if (rest->kind == area->kind && !strcmp(rest->policy ?: "", policy ?: ""))
			return rest;
		of_kind = rest->kind == area->kind ? rest : of_kind;
	}
	if (!of_kind || service->nr_mappings < MOST_MAPPINGS)
		return NULL;
	free(of_kind->policy);
	of_kind->policy = NULL;
	return of_kind;
}

static void add_area(struct sampling *sampling, size_t index, size_t *nr_named)
{
	const struct area *area = &sampling->space.areas[index];
	struct service *service = sampling->service;
	struct idset others =
		file_users_outside(&sampling->survey->table, sampling->group, area->file);
	bool is_named = index < NAMED_MAPPINGS &&
			area->found.bytes >= service->memory.bytes / 100 * NAMED_MAPPING_PERCENT;
	struct service_mapping *mapping =
		is_named ? NULL : rest_for(service, *nr_named, area, sampling->policies[index]);

	*nr_named += is_named;
	if (!mapping) {
		mapping = APPEND(service->mappings, service->nr_mappings);
		*mapping = (struct service_mapping){
			.kind = area->kind,
			.path = is_named && area->path ? xstrdup(area->path) : NULL,
			.pid = area_owner(&sampling->space, area)->pid,
			.start = (int64_t)area->views->start,
			.length = (int64_t)area->pages * sampling->space.page_bytes,
			.is_guest_ram = area->guest,
			.guest_node = area->guest ? area->guest->id : 0,
		};
		SWAP(mapping->policy, sampling->policies[index]);
	}
	free(sampling->policies[index]);
	mapping->count++;
	mapping->common_bytes += idset_is_empty(&others) ? 0 : area->found.bytes;
	placement_add_all(&mapping->memory, &area->found);
	add_hits(sampling, mapping, area);
}

static void add_mappings(struct sampling *sampling)
{
	struct service *service = sampling->service;
	struct space *space = &sampling->space;
	size_t count = 0, nr_named = 0;

	/* Of very many areas, only those with a sampled page are worth sorting. */
	for (size_t i = 0; i < space->nr_areas; i++) {
		placement_add_all(&service->memory, &space->areas[i].found);
		if (space->areas[i].found.bytes) {
			SWAP(space->areas[count], space->areas[i]);
			count++;
		}
	}
	sort(space->areas, count, sizeof(struct area), most_found_first);
	read_policies(sampling, count);
	for (size_t i = 0; i < count; i++)
		add_area(sampling, i, &nr_named);
	sort(service->mappings, service->nr_mappings, sizeof(*service->mappings), largest_first);
	free(sampling->policies);
	thread_groups_free(&sampling->users);
}

static void add_code(struct service *service, const struct space *space, struct survey *survey,
		     const struct group *group)
{
	char *program AUTO_FREE = file_read_link("/proc/%d/exe", group->largest->live_tid);

	for (size_t i = 0; i < space->nr_areas && service->nr_code < MOST_CODE_FILES; i++) {
		struct area *area = &space->areas[i];
		bool is_program = area->path && !strcmp(area->path, program ?: "");
		struct service_code *code;
		struct idset others;

		if (area->kind != MAPPING_CODE ||
		    (!is_program && area->pages * space->page_bytes < LARGE_LIBRARY_BYTES))
			continue;
		code = APPEND(service->code, service->nr_code);
		code->path = xstrdup(area->path);
		code->is_program = is_program;
		sample_area(space, area, &code->memory);
		others = file_users_outside(&survey->table, group, area->file);
		code->file = xasprintf("%" PRIu64 ":%" PRIu64, area->file.device, area->file.inode);
		code->is_common = idset_count(&others);
		code->serves_others =
			placement_outside(&code->memory, &others) < code->memory.bytes;
	}
}

/* What several processes map can be near only some of them, and so is nobody's own. */
static void add_device_users(struct service *service, const struct space *space)
{
	users_for_each(user, service) {
		areas_for_each(area, space) {
			if (area->nr_views != 1 || area->kind == MAPPING_FILE ||
			    area->kind == MAPPING_CODE || area_owner(space, area)->pid != user->pid)
				continue;
			array_for_each(hit, area->hits, area->nr_hits)
				if (!hit->is_repeated)
					placement_add(&user->memory, hit->page.node,
						      hit->own_bytes);
		}
	}
}

static const char *problem_of(const struct space *space, const struct estimate *estimate,
			      const struct service *service)
{
	if (space->err == -EPERM || space->err == -EACCES)
		return "looking at its pages needs CAP_SYS_PTRACE";
	if (space->err)
		return strerror(-space->err);
	if (service->memory.unplaced_bytes > 2 * estimate->missing_bytes)
		return "this kernel tells the node of a page that the balancer has marked only "
		       "with CAP_SYS_ADMIN";
	return "too few of its pages were found";
}

/* These are of the size of its largest hugetlb mapping's pages. */
static void add_free_huge_pages(struct service *service, const struct space *space,
				const struct host *host)
{
	const struct area *area = space->areas, *end = area + space->nr_areas;
	int64_t page_bytes;

	while (area < end && area->kind != MAPPING_HUGETLB)
		area++;
	if (area == end || !area->found.bytes)
		return;
	page_bytes = space_page_bytes(space, area);
	host_for_each_node(node, host)
		placement_add(&service->free_huge, node->id,
			      huge_pool_spare(node->id, page_bytes) * page_bytes);
}

/* The nodes of a virtual machine: which threads are the vCPUs of each, and which areas its RAM. */

/* Where the process has the area, if that could be RAM of this size; or 0. */
static uint64_t ram_address(const struct space *space, const struct area *area,
			    const struct member *qemu, int64_t bytes)
{
	if (area->is_executable || (int64_t)area->pages * space->page_bytes != bytes)
		return 0;
	for (size_t i = 0; i < area->nr_views; i++)
		if (space->mappers[area->views[i].mapper].member == qemu)
			return area->views[i].start;
	return 0;
}

/*
 * RAM has no name in a process's maps. But the kernel hands out addresses from the top down, so of
 * the backends of one size the first is the highest. NULL if areas and backends do not pair up.
 */
static struct area *area_of_backend(const struct space *space, const struct member *qemu,
				    const struct qemu_layout *layout, size_t index)
{
	int64_t bytes = layout->backends[index].bytes;
	uint64_t below = UINT64_MAX;
	struct area *found = NULL;

	for (size_t i = 0; i <= layout->nr_backends; i++) {
		struct area *next = NULL;
		uint64_t highest = 0;

		if (i < layout->nr_backends && layout->backends[i].bytes != bytes)
			continue;
		areas_for_each(area, space) {
			uint64_t address = ram_address(space, area, qemu, bytes);

			if (address > highest && address < below) {
				highest = address;
				next = area;
			}
		}
		if (!next != (i == layout->nr_backends))
			return NULL;
		found = i == index ? next : found;
		below = highest;
	}
	return found;
}

static bool find_ram(struct guest_node *node, const struct space *space, const struct member *qemu,
		     const struct qemu_layout *layout)
{
	for (size_t i = 0; i < layout->nr_backends; i++) {
		struct area *area;

		if (layout->backends[i].node != node->id)
			continue;
		area = area_of_backend(space, qemu, layout, i);
		if (!area)
			return false;
		area->guest = node;
		node->bytes += layout->backends[i].bytes;
	}
	return node->bytes;
}

static void forget_nodes(struct service *service, const struct space *space)
{
	for (size_t i = 0; i < space->nr_areas; i++)
		space->areas[i].guest = NULL;
	while (service->nr_guest_nodes)
		fields_free(guest_node_fields, &service->guest_nodes[--service->nr_guest_nodes]);
}

/* The service gets its guest nodes if @qemu runs a virtual machine. */
static void read_guest(struct service *service, const struct survey *survey,
		       const struct member *qemu, const struct space *space)
{
	size_t unplaced = thread_watch_count_vcpus(&survey->watch, qemu->pid);
	char *words AUTO_FREE = unplaced ? process_arguments("", qemu->live_tid) : NULL;
	struct qemu_layout layout CLEANUP(qemu_layout_free) = {};
	bool has_ram = true;

	if (!words)
		return;
	layout = qemu_layout_of(words);
	array_for_each(each, layout.nodes, layout.nr_nodes) {
		struct guest_node node = { each->id };

		thread_watch_report_vcpus(&survey->watch, qemu->pid,
					  layout.nr_nodes > 1 ? &each->vcpus : NULL, &node);
		unplaced -= node.nr_vcpus;
		if (node.nr_vcpus)
			*APPEND(service->guest_nodes, service->nr_guest_nodes) = node;
	}
	for (size_t i = 0; i < service->nr_guest_nodes; i++)
		has_ram &= find_ram(&service->guest_nodes[i], space, qemu, &layout);
	if (unplaced || !has_ram)
		forget_nodes(service, space);
	else
		service->most_vcpus = layout.most_vcpus;
}

/* Where the memory of each process of a service is, from the same pages as the service's sample. */

#define LISTED_PROCESSES 16

struct resident {
	struct placement own, common;
	int64_t samples;
};

/* A page that several map is put down to all of them, unless the space has asked each one. */
static bool is_mapped_by(const struct space *space, const struct area *area, const struct hit *hit,
			 size_t mapper)
{
	if (area->is_common && !space->asks_every_view)
		return hit->views;
	for (size_t i = 0; i < area->nr_views; i++)
		if (area->views[i].mapper == mapper && hit->views >> i & 1)
			return true;
	return false;
}

static struct resident find_resident(const struct space *space, size_t mapper)
{
	struct resident resident = {};

	areas_for_each(area, space) {
		array_for_each(hit, area->hits, area->nr_hits) {
			if (!is_mapped_by(space, area, hit, mapper))
				continue;
			placement_add(area->is_common ? &resident.common : &resident.own,
				      hit->page.node, hit->own_bytes);
			resident.samples++;
		}
	}
	return resident;
}

static void add_resident(struct scope *scope, const struct space *space, size_t mapper,
			 int64_t missing_bytes)
{
	int64_t bytes = member_bytes(space->mappers[mapper].member);
	struct resident resident = find_resident(space, mapper);
	struct placement *all = &resident.own, *common = &resident.common;
	double scale = 1;

	if (space->nr_mappers > 1 && !space->asks_every_view && common->bytes)
		scale = fmin((double)MAX(bytes - all->bytes, 0) / (double)common->bytes, 1);
	array_for_each(share, common->shares, common->count)
		placement_add(all, share->node, (int64_t)(scale * (double)share->bytes));
	array_for_each(share, all->shares, all->count) {
		double samples =
			(double)resident.samples * (double)share->bytes / (double)all->bytes;

		scope_add(scope, KEY(SERIES_RESIDENT, .node = share->node),
			  (struct figures){ llround(samples), share->bytes });
	}
	missing_bytes = MIN(missing_bytes, bytes - all->bytes);
	if (missing_bytes > 0 && all->bytes)
		scope_add(scope, KEY(SERIES_RESIDENT, .node = NO_NODE),
			  (struct figures){ .bytes = missing_bytes });
	placement_free(all);
	placement_free(common);
}

static struct rows processes_of_space(const struct space *space, int64_t missing_bytes)
{
	struct rows rows = {};

	for (size_t i = 0; i < space->nr_mappers && rows.count < LISTED_PROCESSES; i++) {
		const struct member *member = space->mappers[i].member;
		struct row *row;

		if (!member->traced.row)
			continue;
		row = rows_get(&rows, member->traced.row);
		row->pid = member->pid;
		row_rename(row, member->comm);
		free(row->allowed_cpus);
		row->allowed_cpus = idset_format(&member->allowed_cpus);
		if (member_bytes(member) >= LARGE_PROCESS_BYTES)
			add_resident(&row->scope, space, i, missing_bytes);
	}
	return rows;
}

void service_read_memory(struct service *service, struct survey *survey, struct history *history)
{
	struct sampling sampling = { service, survey, history->group };
	struct space *space = &sampling.space;
	struct estimate estimate;

	space_open(space, sampling.group, false);
	read_guest(service, survey, sampling.group->largest, space);
	estimate = sample_space(space);
	if (file_read_number(KSM_DIR "/merge_across_nodes") > 0)
		service->ksm_saved_bytes =
			MAX(file_read_number(KSM_DIR "/pages_sharing"), 0) * space->page_bytes;
	sampling.flags_fd = service->ksm_saved_bytes ? frames_open_flags() : -1;
	sampling.unseen_merged_bytes = service->ksm_saved_bytes ? space_merged_bytes(space) : 0;
	add_mappings(&sampling);
	if (sampling.flags_fd >= 0)
		close(sampling.flags_fd);
	add_code(service, space, survey, sampling.group);
	add_device_users(service, space);
	service_read_tiers(service, survey->host);
	add_free_huge_pages(service, space, survey->host);
	service->memory.unplaced_bytes += estimate.missing_bytes + space->refused_bytes;
	/* VmPin counts a page once for each time that it was pinned. */
	service->pinned_bytes = MIN(service->pinned_bytes, service_bytes(service));
	service->samples = estimate.samples;
	service->swap_bytes += estimate.swapped_bytes;
	if (!service_is_known(service))
		service->problem = xstrdup(problem_of(space, &estimate, service));
	held_list_free(&history->held);
	history->held = held_in_space(space, sampling.group);
	rows_free(&history->processes);
	history->processes = processes_of_space(space, estimate.missing_bytes);
	space_close(space);
}
