// SPDX-License-Identifier: GPL-2.0-only
#include "place/cures.h"

#include "model/words.h"
#include "sys/cgroup.h"
#include "sys/managers.h"
#include "util/text.h"

#define LONGEST_BLOCK_NS (500 * NS_PER_MS)
#define DEMOTION_ON "echo 1 > /sys/kernel/mm/numa/demotion_enabled"
#define SAVED_KSM_RUN "/run/numatrace-ksm"
#define MODE_OFF "sysctl vm.zone_reclaim_mode=0"

void cure_by_setting(struct finding *finding, enum setting_cure cure)
{
	static const struct {
		const char *purpose, *command;
	} cures[] = {
		[CURE_DEMOTE] = { "To let the kernel make room by moving cold pages down:",
				  DEMOTION_ON },
		[CURE_KEEP_CACHE] = { "To keep the cache and accept slower, remote memory:",
				      MODE_OFF },
		[CURE_STOP_PASSES] = { "To stop the useless passes:", MODE_OFF },
		[CURE_STOP_SWAPPING] = { "Node reclaim did it. To use remote memory instead of swap:",
					 MODE_OFF },
		[CURE_NO_DEFRAG] = { "To take small pages whenever no huge one is free, at the cost of more TLB misses (defer would still wake kswapd):",
				     "echo never > /sys/kernel/mm/transparent_hugepage/defrag" },
		[CURE_NO_BOOST] = { "To stop the kernel raising its watermarks for that, at the cost "
				    "of fewer huge pages:",
				    "sysctl vm.watermark_boost_factor=0" },
	};

	text_join(&finding->advice, " ", "%s", cures[cure].purpose);
	finding_add_command(finding, cures[cure].command);
}

void cure_by_dirty_limit(struct finding *finding, int64_t bytes)
{
	text_join(
		&finding->advice, " ",
		"To slow writers down before they fill a node, which also shortens the bursts that other writers can make:");
	finding_add_command(finding, PHRASE("sysctl vm.dirty_bytes=%lld",
					    (long long)(MAX(bytes / MIB, 1) * MIB)));
}

void cure_withheld(struct finding *finding, const char *reason)
{
	text_join(&finding->advice, " ", "No command is given, because %s.", reason);
}

void cure_by_promotion(struct finding *finding, int64_t balancing, bool with_demotion)
{
	int mode = (int)(balancing & BALANCING_NORMAL) | BALANCING_TIERING;

	text_join(&finding->advice, " ",
		  "%sPromotion moves up only the pages in use, at the cost of some faults for "
		  "every service:",
		  with_demotion ? "Demotion makes room by moving cold pages down. " : "");
	if (with_demotion)
		finding_add_command(finding, DEMOTION_ON);
	finding_add_command(finding, PHRASE("sysctl kernel.numa_balancing=%d", mode));
}

/* A byte that is shown escaped would name another folder when it is pasted. */
bool can_widen_cpuset(const struct service *service)
{
	array_for_each(limit, service->limits, service->nr_limits) {
		char *shown AUTO_FREE = text_escaped(limit->folder);

		if (strcmp(shown, limit->folder) != 0)
			return false;
	}
	return service->nr_limits;
}

/* Each write to a folder names the nodes of all who move below it, so that none undoes another. */
static void add_planned_nodes(struct idset *nodes, const struct plan *plan, const char *folder)
{
	occupants_for_each(occupant, plan) {
		struct idset more = plan_nodes(plan, choice_of(occupant)->sites);

		array_for_each(limit, occupant->service->limits, occupant->service->nr_limits)
			if (!strcmp(limit->folder, folder))
				idset_add_all(nodes, &more);
	}
}

/* At each daemon-reload, systemd writes its own value over that of a unit in cgroup v2. */
static void set_cpuset_nodes(struct commands *commands, const struct service *service,
			     const struct cpuset_limit *limit, const struct idset *nodes)
{
	int64_t uid = UNKNOWN;
	char *unit AUTO_FREE = service->cpuset_is_v1 ? NULL : unit_of_folder(limit->folder, &uid);
	char *path AUTO_FREE =
		xasprintf("%s/%smems", limit->folder, limit->has_bare_names ? "" : "cpuset.");
	char *word AUTO_FREE = text_quoted(unit ?: path), *list AUTO_FREE = idset_format(nodes);

	if (unit)
		commands_add(commands,
			     "systemctl %sset-property --runtime %s AllowedMemoryNodes=%s",
			     uid < 0 ? "" : PHRASE("--user -M %lld@ ", (long long)uid), word, list);
	else
		commands_add(commands, "echo %s > %s", list, word);
}

/*
 * A cpuset can have only the nodes that those above it have, so these are widened first. None is
 * narrowed, because the kernel would then drag along what the service shares with others.
 */
static void widen_cpuset(struct commands *commands, const struct plan *plan,
			 const struct service *service, const struct idset *nodes)
{
	array_for_each(limit, service->limits, service->nr_limits) {
		struct idset wanted = limit->nodes;

		/* One that names no nodes has those of its parent. */
		if (idset_is_empty(&wanted) || idset_is_within(nodes, &wanted))
			continue;
		add_planned_nodes(&wanted, plan, limit->folder);
		set_cpuset_nodes(commands, service, limit, &wanted);
	}
}

/*
 * "numatrace move -p 12,34" for process @pid, or with 0 for all of the service, on the heap. This
 * program is named as the user named it.
 */
static char *move_command(const struct service *service, int pid)
{
	char *path AUTO_FREE = realpath("/proc/self/exe", NULL), *pids AUTO_FREE = NULL;
	char *program AUTO_FREE =
		text_quoted(path && strchr(program_invocation_name, '/') ? path : "numatrace");

	for (size_t i = 0; !pid && i < service->nr_leaders; i++)
		text_join(&pids, ",", "%d", service->leaders[i].pid);
	return xasprintf("%s move -p %s", program, pids ?: PHRASE("%d", pid ?: service->pid));
}

/* migratepages takes all that one process has mapped, whoever else has, and nothing more. */
static bool migratepages_will_do(const struct service *service)
{
	int64_t trouble = MAX(service->pinned_bytes, 0);

	array_for_each(code, service->code, service->nr_code)
		if (code->is_common)
			return false;
	mappings_for_each(mapping, service) {
		if (mapping->kind == MAPPING_SHARED || mapping->kind == MAPPING_HUGETLB ||
		    policy_holds_memory(mapping->policy))
			trouble += mapping->memory.bytes;
		else if (mapping->kind != MAPPING_CODE)
			trouble += mapping->common_bytes;
	}
	return service->nr_pids == 1 && trouble <= service->memory.bytes / 20;
}

/* taskset gives up halfway if one of the threads ends meanwhile. */
static bool taskset_will_do(const struct service *service)
{
	int64_t threads = 0;

	array_for_each(group, service->threads, service->nr_threads)
		threads += group->threads;
	return service->nr_pids == 1 && threads == 1;
}

/* What is on a slow tier or on a device's node stays there. */
static char *other_nodes_with_memory(const struct plan *plan, uint64_t sites)
{
	struct idset others = {};

	for (size_t i = 0; i < plan->nr_sites; i++) {
		const struct site *site = &plan->sites[i];

		if (site->node->total_bytes && !(sites & SITE_BIT(i)) && !site->is_slow &&
		    !site->is_device)
			idset_add(&others, site->node->id);
	}
	return idset_format(&others);
}

/* Whether the site takes all that the plan sends to it without reclaim, in whatever order. */
static bool needs_no_reclaim(const struct plan *plan, size_t site)
{
	int64_t growth = 0;

	occupants_for_each(occupant, plan)
		growth += MAX(choice_of(occupant)->growth[site], 0);
	return growth <= plan->sites[site].room.free_bytes;
}

int64_t cure_expected_ns(const struct plan *plan, const struct occupant *occupant)
{
	const struct choice *choice = choice_of(occupant);

	return move_expected_ns(choice->moved_bytes, choice->moved_huge_bytes,
				plan->host->page_bytes);
}

bool cure_moves_cache(const struct plan *plan, const struct occupant *occupant)
{
	struct idset nodes = plan_nodes(plan, choice_of(occupant)->sites);

	return placement_outside(&occupant->service->cache.memory, &nodes) >= MIB;
}

/* migratepages needs no root, but it can hold the mmap lock throughout, and heeds no swapping. */
bool cure_blocks(const struct plan *plan, const struct occupant *occupant)
{
	const struct choice *choice = choice_of(occupant);

	return count_sites(choice->sites) == 1 && !occupant->lifted && !occupant->guest &&
	       !cure_moves_cache(plan, occupant) && migratepages_will_do(occupant->service) &&
	       (!choice->pins || taskset_will_do(occupant->service)) &&
	       cure_expected_ns(plan, occupant) <= LONGEST_BLOCK_NS &&
	       needs_no_reclaim(plan, first_site(choice->sites));
}

/* " --slow all", " --slow 7f00a000,7f20c000" or "", on the heap. */
static char *slow_option(const struct occupant *occupant)
{
	const struct service *service = occupant->service;
	char *list AUTO_FREE = NULL;

	if (occupant->lifted == ALL_MAPPINGS)
		return xstrdup(" --slow all");
	for (size_t i = 0; i < service->nr_mappings; i++)
		if (occupant->lifted & MAPPING_BIT(i))
			text_join(&list, ",", "%llx",
				  (unsigned long long)service->mappings[i].start);
	return list ? xasprintf(" --slow %s", list) : xstrdup("");
}

char *cpus_for_vcpu(const struct guest_node *guest, size_t index, const struct idset *cpus)
{
	int cpu = idset_next(cpus, -1);

	if (!guest->pins_each || (size_t)idset_count(cpus) < guest->nr_vcpus)
		return idset_format(cpus);
	while (index--)
		cpu = idset_next(cpus, cpu);
	return xasprintf("%d", cpu);
}

/* libvirt keeps each vCPU in a cpuset of its own, which taskset cannot leave. */
static void pin_vcpus(struct commands *commands, const struct occupant *occupant)
{
	const struct service *vm = occupant->vm;
	const struct manager *manager = manager_of(vm->cgroup);
	const char *name =
		manager->form == FORM_LIBVIRT ? name_for_commands(vm->cgroup, vm->unit) : NULL;
	char *domain AUTO_FREE = name ? text_quoted(name) : NULL;

	for (size_t i = 0; i < occupant->guest->nr_vcpus; i++) {
		const struct vcpu *vcpu = &occupant->guest->vcpus[i];
		char *cpus AUTO_FREE = cpus_for_vcpu(occupant->guest, i, &occupant->cpus);

		if (domain)
			commands_add(commands, "virsh vcpupin --live --domain %s %d %s", domain,
				     vcpu->id, cpus);
		else
			commands_add(commands, "taskset -pc %s %d", cpus, vcpu->tid);
	}
}

void cure_by_plan(struct commands *commands, const struct plan *plan,
		  const struct occupant *occupant)
{
	const struct service *service = occupant->service;
	const struct choice *choice = choice_of(occupant);
	struct idset nodes = plan_nodes(plan, choice->sites);
	char *to AUTO_FREE = idset_format(&nodes), *cpus AUTO_FREE = idset_format(&occupant->cpus);
	char *from AUTO_FREE = other_nodes_with_memory(plan, choice->sites);
	char *move AUTO_FREE = move_command(service, 0), *slow AUTO_FREE = slow_option(occupant);
	bool pins_all = choice->pins && !occupant->guest;

	if (!occupant->chosen)
		return;
	if (choice->pins && occupant->guest)
		pin_vcpus(commands, occupant);
	if (occupant->guest && !choice->moved_bytes)
		return;
	widen_cpuset(commands, plan, service, &nodes);
	if (!cure_blocks(plan, occupant)) {
		commands_add(commands, "%s%s%s --to %s%s%s", move, pins_all ? " --cpus " : "",
			     pins_all ? cpus : "", to, slow,
			     cure_moves_cache(plan, occupant) ? " --cache" : "");
		return;
	}
	/* The threads go first, so that what they allocate meanwhile is in the right place. */
	if (choice->pins)
		commands_add(commands, "taskset -apc %s %d", cpus, service->pid);
	if (*from && service->nr_mappings)
		commands_add(commands, "migratepages %d %s %s", service->pid, from, to);
}

/* The one node on which a service with merged pages runs, or UNKNOWN. */
static int home_of_merged(const struct host *host, const struct service *service)
{
	const struct idset *cpus = service->nr_guest_nodes == 1 ?
					   &service->guest_nodes->allowed_cpus :
					   &service->allowed_cpus;
	struct idset nodes = host_nodes_of_cpus(host, cpus);

	for (size_t i = 0; idset_count(&nodes) == 1 && i < service->nr_mappings; i++)
		if (service->mappings[i].merged_bytes)
			return idset_next(&nodes, -1);
	return UNKNOWN;
}

/* The copies follow only mbind(). Any others land on the node of the shell that asks for them. */
void cure_by_unmerging(struct finding *finding, const struct window *machine)
{
	text_join(&finding->advice, " ", "The copies must then be brought home:");
	finding_add_command(finding, "cat " KSM_DIR "/run > " SAVED_KSM_RUN);
	finding_add_command(finding, "echo 2 > " KSM_DIR "/run");
	finding_add_command(finding, "echo 0 > " KSM_DIR "/merge_across_nodes");
	rows_for_each(row, &machine->sum.tables[TABLE_SERVICES]) {
		int home = has_current_sample(machine, row) ?
				   home_of_merged(&machine->header->host, row->service) :
				   UNKNOWN;
		char *command AUTO_FREE = home == UNKNOWN ? NULL : move_command(row->service, 0);

		if (!command)
			continue;
		text_append(&command, " --to %d", home);
		finding_add_command(finding, command);
	}
	finding_add_command(finding, "cat " SAVED_KSM_RUN " > " KSM_DIR "/run");
}

void describe_pins(const struct plan *plan, const struct occupant *occupant, char **text)
{
	struct idset nodes = plan_nodes_of(plan, occupant);
	char *words AUTO_FREE = NULL;

	if (!has_notable_pins(occupant->service))
		return;
	words = pins_words(occupant->service, &nodes);
	text_join(text, " ", "%s", words);
}

void cure_by_moving(struct commands *commands, const struct service *service, int pid,
		    const struct idset *cpus, int node)
{
	char *line AUTO_FREE = move_command(service, pid);
	char *list AUTO_FREE = idset_format(cpus);

	text_append(&line, "%s%s --to %d", *list ? " --cpus " : "", list, node);
	for (size_t i = 0; i < commands->count; i++)
		if (!strcmp(commands->items[i], line))
			return;
	commands_add(commands, "%s", line);
}

void cure_by_moving_code(struct finding *finding, const struct service *service, int node)
{
	char *move AUTO_FREE = move_command(service, 0);
	char *command AUTO_FREE = xasprintf("%s --code --to %d", move, node);

	finding_add_command(finding, command);
}
