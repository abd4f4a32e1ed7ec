// SPDX-License-Identifier: GPL-2.0-only
/* Code that is cached on other nodes than those that run it. */
#include "cmd/where/where.h"

#include "judge/rule.h"

/* What one process's code is judged against. */
struct whereabouts {
	const struct window *window;
	const struct service *service; /* may be NULL */
	struct idset home;
	bool is_bound;
};

static void advise(const struct code *code, const struct whereabouts *place,
		   struct finding *finding)
{
	if (!place->is_bound)
		finding->advice =
			xstrdup("The process is not bound, so the scheduler may yet move it. "
				"To keep it with its code, start it with numactl --cpunodebind.");
	else if (place->service)
		advise_on_code(place->window, place->service, code->path, &place->home, finding);
	else
		cure_withheld(finding, "the process has ended since");
}

static void add_finding(const struct resident *process, const struct code *code,
			const struct whereabouts *place, struct findings *findings)
{
	const struct idset *home = &place->home;
	bool is_bound = place->is_bound;
	int64_t remote = placement_outside(&code->cached, home);
	struct idset nodes = placement_nodes(&code->cached), away = idset_without(&nodes, home);
	char *text;
	bool is_costly = remote >= COSTLY_CODE_BYTES;
	struct finding *finding = NULL;

	text = xasprintf("%s of the code of %s (%s) is cached on node%s %s, but its threads %s "
			 "node%s %s.%s",
			 PERCENT(remote, code->cached.bytes), code->path, BYTES(remote),
			 PLURAL(idset_count(&away)), IDS(&away),
			 is_bound ? "are bound to" : "last ran on", PLURAL(idset_count(home)),
			 IDS(home), is_costly ? "" : " So little code is unlikely to matter.");
	for (size_t i = 0; i < findings->count; i++)
		if (!strcmp(findings->items[i].text, text))
			finding = &findings->items[i];
	if (finding) {
		free(text);
	} else {
		finding = findings_add(findings, "remote_executable",
				       is_bound && is_costly ? SEVERITY_WARNING : SEVERITY_INFO,
				       text, NULL);
		advise(code, place, finding);
	}
	pids_add(&finding->pids, process->pid);
}

/* One copy of a file cannot be near two services that are placed apart. */
static bool serves_others(const struct service *service, const struct code *code)
{
	for (size_t i = 0; service && i < service->nr_code; i++)
		if (!strcmp(service->code[i].path, code->path))
			return service->code[i].serves_others;
	return false;
}

static void judge(const struct resident *process, const struct window *window,
		  struct findings *findings)
{
	const struct row *row = service_with_pid(&window->sum.tables[TABLE_SERVICES], process->pid);
	const struct service *service = row ? row->service : NULL;
	const struct host *host = &window->header->host;
	bool is_bound = false, has_memory = false;
	struct idset home, harmless = {};

	host_for_each_node(node, host)
		is_bound |= idset_count(&node->cpus) && !idset_has(&process->cpu_nodes, node->id);
	if (is_bound && service &&
	    threads_load(service->threads, service->nr_threads) >= BUSY_SERVICE_LOAD)
		return;
	home = is_bound ? process->cpu_nodes : process->running_nodes;
	host_for_each_node(node, host)
		has_memory |= idset_has(&home, node->id) && node->total_bytes > 0;
	if (service)
		harmless = slow_nodes_for_code(window, service);
	idset_add_all(&harmless, &home);
	/* If the threads' nodes have no memory, the code cannot be brought any nearer. */
	for (size_t i = 0; has_memory && i < process->nr_code; i++) {
		const struct code *code = &process->code[i];
		int64_t remote = placement_outside(&code->cached, &harmless);

		if (remote > code->cached.bytes / 2 && !serves_others(service, code) &&
		    (remote >= COSTLY_CODE_BYTES || (is_bound && code->is_program)))
			add_finding(process, code,
				    &(struct whereabouts){ window, service, home, is_bound },
				    findings);
	}
}

void find_remote_executables(const struct snapshot *snapshot, const struct window *window,
			     struct findings *findings)
{
	size_t nr_service_findings = findings->count;

	array_for_each(process, snapshot->processes, snapshot->nr_processes) {
		bool has_finding = false;

		for (size_t f = 0; f < nr_service_findings; f++)
			has_finding |= pids_have(&findings->items[f].pids, process->pid);
		if (!has_finding)
			judge(process, window, findings);
	}
}
