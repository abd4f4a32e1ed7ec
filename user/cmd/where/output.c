// SPDX-License-Identifier: GPL-2.0-only
/* The snapshot as a report, and as JSON. */
#include "cmd/where/where.h"

#include "record/write.h"
#include "sys/process.h"

/* With more than these, processes get a row each, and the nodes share one column. */
#define MOST_DETAILED_PROCESSES 4
#define MOST_NODE_COLUMNS 4
#define MOST_NAMED_SHARES 3
#define SHARES_COLUMNS 24

/* Returns ": 60% on node 0, 40% on node 1", on the heap. */
static char *describe(const struct placement *placement)
{
	struct placement ranked CLEANUP(placement_free) = placement_ranked(placement);
	char *text = xstrdup("");

	for (size_t i = 0; i < ranked.count && i < MOST_NAMED_SHARES; i++)
		text_append(&text, "%s%s on node %d", i ? ", " : ": ",
			    PERCENT(ranked.shares[i].bytes, ranked.bytes), ranked.shares[i].node);
	if (ranked.count > MOST_NAMED_SHARES)
		text_append(&text, ", the rest on %zu more", ranked.count - MOST_NAMED_SHARES);
	return text;
}

static void add_node_headings(struct table *table, const struct host *host)
{
	if (host->nr_nodes > MOST_NODE_COLUMNS)
		table_cell(table, "NODE:SHARE");
	else
		host_for_each_node(node, host)
			table_cell(table, "NODE %d", node->id);
}

static void add_node_cells(struct table *table, const struct host *host,
			   const struct placement *placement)
{
	if (host->nr_nodes > MOST_NODE_COLUMNS) {
		char *text AUTO_FREE = shares_text(placement, SHARES_COLUMNS);

		TABLE_CELLS(table, text);
		return;
	}
	host_for_each_node(node, host)
		TABLE_CELLS(table, BYTES(placement_on(placement, node->id)));
}

static void add_process_answer(struct document *doc, const struct resident *process)
{
	char *shares AUTO_FREE = describe(&process->memory.all);

	if (process->nr_threads)
		doc_paragraph(
			doc, TONE_PLAIN,
			"%s (%d) has %s in memory%s%s. Its %zu thread%s last ran on node%s %s, and "
			"may run on node%s %s.",
			process->comm, process->pid, BYTES(process->memory.all.bytes), shares,
			process->swap_bytes > 0 ?
				PHRASE(", and %s in swap", BYTES(process->swap_bytes)) :
				"",
			process->nr_threads, PLURAL(process->nr_threads),
			PLURAL(idset_count(&process->running_nodes)), IDS(&process->running_nodes),
			PLURAL(idset_count(&process->cpu_nodes)), IDS(&process->cpu_nodes));
	else
		doc_paragraph(doc, TONE_PLAIN,
			      "%s (%d) has no memory: it is a kernel thread, or has ended.",
			      process->comm, process->pid);
}

/* The sum of the processes would count a shared page once for each, so this adds up services. */
static void add_sum_answer(struct document *doc, const struct snapshot *snapshot)
{
	struct placement memory CLEANUP(placement_free) = {};
	char *shares AUTO_FREE = NULL;
	size_t nr_processes = 0;
	int64_t swap_bytes = 0;

	for (size_t i = 0; i < snapshot->nr_services; i++) {
		placement_add_all(&memory, &snapshot->services[i]->memory);
		nr_processes += snapshot->services[i]->nr_pids;
		swap_bytes += snapshot->services[i]->swap_bytes;
	}
	shares = describe(&memory);
	doc_paragraph(doc, TONE_PLAIN,
		      "%zu service%s of %zu process%s %s about %s in memory%s%s. A page that the "
		      "processes of a service share counts once.",
		      snapshot->nr_services, PLURAL(snapshot->nr_services), nr_processes,
		      nr_processes == 1 ? "" : "es", snapshot->nr_services == 1 ? "has" : "have",
		      BYTES(memory.bytes + memory.unplaced_bytes), shares,
		      swap_bytes ? PHRASE(", and %s in swap", BYTES(swap_bytes)) : "");
}

static void add_cgroup_answer(struct document *doc, const struct snapshot *snapshot)
{
	char *anon AUTO_FREE = describe(&snapshot->cgroup_anon);
	char *cache AUTO_FREE = describe(&snapshot->cgroup_cache);

	if (snapshot->cgroup_anon.bytes || snapshot->cgroup_cache.bytes)
		doc_paragraph(
			doc, TONE_PLAIN,
			"Counting each page once, %s is charged %s of anonymous memory%s; and %s "
			"of page cache and shared memory%s.",
			snapshot->cgroup, BYTES(snapshot->cgroup_anon.bytes), anon,
			BYTES(snapshot->cgroup_cache.bytes), cache);
	if (!snapshot->nr_processes && !snapshot->unreadable.count)
		doc_line(doc, 0, "%s holds no process.", snapshot->cgroup);
}

static void add_files_answer(struct document *doc, const struct cached_files *files)
{
	size_t count = files->count - files->nr_refused;
	char *shares AUTO_FREE = describe(&files->cached);

	doc_paragraph(doc, TONE_PLAIN, "%zu file%s of %s, with %s cached%s.", count, PLURAL(count),
		      BYTES(files->size_bytes), BYTES(files->cached.bytes), shares);
	if (files->cached.unplaced_bytes)
		doc_line(doc, 0, "Another %s is cached on nodes that the kernel did not name.",
			 BYTES(files->cached.unplaced_bytes));
	if (files->nr_refused)
		doc_line(doc, 0, "That leaves out %zu that could not be looked at.",
			 files->nr_refused);
}

static void add_kinds(struct document *doc, const struct host *host, const struct resident *process)
{
	const struct memory *memory = &process->memory;
	struct table *table =
		doc_table(doc, "lr", "NODE\tANON\tFILE\tSHARED\tHUGE\tTOTAL\tSHARE\tTHREADS");

	host_for_each_node(node, host) {
		int64_t bytes = placement_on(&memory->all, node->id);
		int threads = resident_threads_on(process, node->id);

		if (!bytes && !threads && host->nr_nodes > MOST_NODE_COLUMNS)
			continue;
		TABLE_ROW(table, FIGURE(node->id));
		for (int kind = 0; kind < NR_MEMORY_KINDS; kind++)
			TABLE_CELLS(table, BYTES(placement_on(&memory->kinds[kind], node->id)));
		TABLE_CELLS(table, BYTES(bytes), PERCENT(bytes, memory->all.bytes));
		table_cell(table, "%d", threads);
	}
}

static void add_mappings(struct document *doc, const struct host *host,
			 const struct mappings *mappings)
{
	struct table *table = doc_table(doc, "plr", "LARGEST MAPPINGS\tPOLICY\tTOTAL");

	add_node_headings(table, host);
	array_for_each(mapping, mappings->items, mappings->count) {
		TABLE_ROW(table, mapping->name, mapping->policy, BYTES(mapping->resident.bytes));
		add_node_cells(table, host, &mapping->resident);
	}
}

static void add_process_rows(struct document *doc, const struct snapshot *snapshot)
{
	struct table *table = doc_table(doc, "rllr", "PID\tPROCESS\tRAN ON\tTOTAL");

	add_node_headings(table, &snapshot->host);
	array_for_each(process, snapshot->processes, snapshot->nr_processes) {
		TABLE_ROW(table, FIGURE(process->pid), process->comm, IDS(&process->running_nodes),
			  BYTES(process->memory.all.bytes));
		add_node_cells(table, &snapshot->host, &process->memory.all);
	}
	if (snapshot->repeated_bytes)
		doc_line(doc, 0, "A shared page is in the row of each process that maps it.");
}

static void add_processes(struct document *doc, const struct snapshot *snapshot)
{
	if (snapshot->nr_processes > (doc->is_verbose ? MOST_DETAILED_PROCESSES : 1)) {
		add_process_rows(doc, snapshot);
		return;
	}
	array_for_each(process, snapshot->processes, snapshot->nr_processes) {
		if (snapshot->nr_processes > 1)
			add_process_answer(doc, process);
		if (process->nr_threads)
			add_kinds(doc, &snapshot->host, process);
		add_mappings(doc, &snapshot->host, &process->mappings);
	}
}

static void add_files(struct document *doc, const struct host *host,
		      const struct cached_files *files)
{
	struct table *table = doc_table(doc, "pr", "FILE\tSIZE\tCACHED");
	size_t uncached = 0;

	add_node_headings(table, host);
	array_for_each(file, files->items, files->count) {
		int64_t cached = file->cached.bytes + file->cached.unplaced_bytes;

		uncached += !file->err && !cached && !file->was_named;
		if (!cached && !file->was_named)
			continue;
		TABLE_ROW(table, file->path, BYTES(file->size_bytes), BYTES(cached));
		add_node_cells(table, host, &file->cached);
	}
	if (uncached)
		doc_line(doc, 0, "and %zu file%s with no cache", uncached, PLURAL(uncached));
}

void snapshot_report(struct document *doc, const struct snapshot *snapshot,
		     const struct window *window, const struct findings *findings)
{
	bool has_files = snapshot->files.count > snapshot->files.nr_refused;
	char *blind_spots AUTO_FREE = NULL;

	/* The cache of a file is the same from everywhere. */
	if ((snapshot->nr_processes || snapshot->cgroup) && !process_in_first_namespace())
		doc_line(doc, 0, HOST_IS_UNSEEN);
	doc_findings(doc, findings);
	services_headline(doc, window, findings);
	services_add_blind_spots(window, &blind_spots);
	doc_line(doc, 0, "%s", blind_spots ? blind_spots + 1 : "");
	if (snapshot->nr_processes == 1)
		add_process_answer(doc, snapshot->processes);
	else if (snapshot->nr_services)
		add_sum_answer(doc, snapshot);
	if (snapshot->nr_processes && snapshot->unreadable.count)
		doc_line(doc, 0, "That leaves out %zu that could not be read.",
			 snapshot->unreadable.count);
	if (snapshot->cgroup)
		add_cgroup_answer(doc, snapshot);
	if (has_files || (snapshot->files.was_read && !snapshot->files.count))
		add_files_answer(doc, &snapshot->files);
	/* The tables of one process tell the same exactly. */
	if (snapshot->nr_services > 1 ||
	    (snapshot->nr_services && snapshot->services[0]->nr_pids > 1))
		services_tables(doc, window, findings);
	section_devices(doc, window);
	section_use(doc, window);
	add_processes(doc, snapshot);
	if (has_files)
		add_files(doc, &snapshot->host, &snapshot->files);
}

/* The same as JSON. */

static const char *const kind_names[NR_MEMORY_KINDS] = {
	[MEMORY_ANON] = "anon_bytes",
	[MEMORY_FILE] = "file_bytes",
	[MEMORY_SHARED] = "shared_bytes",
	[MEMORY_HUGE] = "huge_bytes",
};

/* An entry for each of the host's nodes, in their order. */
static json_t *placement_to_json(const struct placement *placement, const struct host *host)
{
	json_t *nodes = json_array();

	host_for_each_node(node, host)
		json_array_append_new(nodes,
				      json_pack("{s:i, s:I}", "node", node->id, "bytes",
						(json_int_t)placement_on(placement, node->id)));
	return nodes;
}

static json_t *memory_to_json(const struct memory *memory, const struct host *host)
{
	json_t *nodes = placement_to_json(&memory->all, host);

	for (size_t i = 0; i < host->nr_nodes; i++)
		for (int kind = 0; kind < NR_MEMORY_KINDS; kind++)
			json_put_figure(json_array_get(nodes, i), kind_names[kind],
					placement_on(&memory->kinds[kind], host->nodes[i].id));
	return nodes;
}

static json_t *mapping_to_json(const struct mapping *mapping, const struct host *host)
{
	json_t *object = json_object();

	json_object_set_new(object, "address",
			    json_sprintf("%llx", (unsigned long long)mapping->start));
	json_object_set_new(object, "name", json_text(mapping->name));
	json_object_set_new(object, "policy", json_text(mapping->policy));
	json_put_figure(object, "page_bytes", mapping->page_bytes);
	json_put_figure(object, "bytes", mapping->resident.bytes);
	json_object_set_new(object, "nodes", placement_to_json(&mapping->resident, host));
	return object;
}

static json_t *process_to_json(const struct resident *process, const struct host *host)
{
	json_t *nodes = memory_to_json(&process->memory, host), *mappings = json_array();
	json_t *object = json_pack("{s:i, s:o, s:o, s:o}", "pid", process->pid, "comm",
				   json_text(process->comm), "nodes", nodes, "mappings", mappings);

	for (size_t i = 0; i < host->nr_nodes; i++)
		json_put_figure(json_array_get(nodes, i), "threads",
				resident_threads_on(process, host->nodes[i].id));
	for (size_t i = 0; i < process->mappings.count; i++)
		json_array_append_new(mappings, mapping_to_json(&process->mappings.items[i], host));
	json_put_figure(object, "swap_bytes", process->swap_bytes);
	json_object_set_new(object, "allowed_cpu_nodes", json_idset(&process->cpu_nodes));
	json_object_set_new(object, "allowed_memory_nodes", json_idset(&process->memory_nodes));
	return object;
}

static json_t *cgroup_to_json(const struct snapshot *snapshot)
{
	bool is_charged = snapshot->cgroup_anon.bytes || snapshot->cgroup_cache.bytes;
	const struct host *host = &snapshot->host;

	if (!snapshot->cgroup)
		return json_null();
	return json_pack("{s:o, s:o?, s:o?}", "path", json_text(snapshot->cgroup), "anon",
			 is_charged ? placement_to_json(&snapshot->cgroup_anon, host) : NULL,
			 "cache",
			 is_charged ? placement_to_json(&snapshot->cgroup_cache, host) : NULL);
}

static json_t *file_to_json(const struct cached_file *file, const struct host *host)
{
	json_t *object = json_pack("{s:o}", "path", json_text(file->path));

	if (file->err) {
		json_object_set_new(object, "reason", json_text(file_nodes_error(file->err)));
		return object;
	}
	json_put_figure(object, "size_bytes", file->size_bytes);
	json_object_set_new(object, "nodes", placement_to_json(&file->cached, host));
	json_put_figure(object, "unplaced_bytes", file->cached.unplaced_bytes);
	return object;
}

static json_t *services_to_json(const struct snapshot *snapshot)
{
	json_t *services = json_array();

	for (size_t i = 0; i < snapshot->nr_services; i++)
		json_array_append_new(services, add_service(json_pack("{sb}", "gone", false),
							    snapshot->services[i]));
	return services;
}

json_t *snapshot_to_json(const struct snapshot *snapshot, const struct findings *findings)
{
	json_t *processes = json_array(), *files = json_array(), *refused = json_array();
	json_t *object = json_pack("{s:o, s:o, s:o}", "processes", processes, "files", files,
				   "refused_files", refused);
	const struct host *host = &snapshot->host;

	for (size_t i = 0; i < snapshot->nr_processes; i++)
		json_array_append_new(processes, process_to_json(&snapshot->processes[i], host));
	array_for_each(file, snapshot->files.items, snapshot->files.count)
		json_array_append_new(file->err ? refused : files, file_to_json(file, host));
	json_object_set_new(
		object, "process_sum",
		json_pack("{s:o, s:I, s:I}", "nodes", memory_to_json(&snapshot->memory, host),
			  "repeated_bytes_at_most", (json_int_t)snapshot->repeated_bytes,
			  "unreadable_processes", (json_int_t)snapshot->unreadable.count));
	json_object_set_new(
		object, "file_sum",
		json_pack("{s:o}", "nodes", placement_to_json(&snapshot->files.cached, host)));
	json_object_set_new(object, "services", services_to_json(snapshot));
	json_object_set_new(object, "host_processes_unseen",
			    json_boolean(!process_in_first_namespace()));
	json_object_set_new(object, "cgroup", cgroup_to_json(snapshot));
	json_object_set_new(object, "findings", findings_to_json(findings));
	return object;
}
