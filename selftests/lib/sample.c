// SPDX-License-Identifier: GPL-2.0-only
#include "lib/sample.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "record/write.h"

static int choices_of(const struct series_format *format, const struct field *field, int nodes)
{
	int count = 0;

	if (field->type != FIELD_NAME)
		return field->type == FIELD_NODE   ? nodes + 1 :
		       field->type == FIELD_BUCKET ? NR_BUCKETS :
						     2;
	while (field->names[count])
		count++;
	/* The last reclaimers, from kswapd on, are no kinds of stall. */
	return format == &series_formats[SERIES_HISTOGRAM] ? NR_STALLS : count;
}

/* Enough entries for each dimension to take each of its values. */
static void fill_series(struct scope *scope, int series, int nodes, int64_t seed)
{
	const struct series_format *format = &series_formats[series];

	for (int i = 0, entries = 1; i < entries; i++) {
		struct key key = KEY(series);
		struct figures figures = {};

		fields_for_each(field, format->dimensions) {
			int choices = choices_of(format, field, nodes);
			int value = (i + (int)(seed * (field - format->dimensions))) % choices;

			if (field->type == FIELD_NODE)
				value = value == nodes ? NO_NODE : NODE_ID(value);
			MEMBER(int, &key, field) = value;
			entries = MAX(entries, choices);
		}
		fields_for_each(measure, format->measures)
			MEMBER(int64_t, &figures, measure) = (seed % 7 + i + 1)
							     << measure->offset / 2;
		scope_add(scope, key, figures);
	}
}

static void fill_scope(const struct header *header, struct scope *scope, enum series_home home,
		       int nodes, int64_t seed)
{
	for (int series = 0; series < NR_SERIES; series++)
		if (series_formats[series].home == home &&
		    (header->no_bpf || !series_formats[series].is_counted))
			fill_series(scope, series, nodes, seed);
}

void sample_host(struct host *host, int nodes)
{
	*host = (struct host){ xstrdup("6.12 " HOSTILE_NAME), 64 * KIB, nodes };
	for (int i = 0; i < nodes; i++) {
		struct node *node = APPEND(host->nodes, host->nr_nodes);

		*node = (struct node){ NODE_ID(i), .total_bytes = GIB, GIB / 2, GIB / 4 };
		idset_add(&node->cpus, i);
		node->distances = xcalloc(nodes, sizeof(int));
		for (int to = 0; to < nodes; to++)
			node->distances[to] = 10 + 10 * abs(to - i);
	}
	strcpy(host->settings.values[SETTING_ZONE_RECLAIM_MODE], "1");
	strcpy(host->settings.values[SETTING_THP_ENABLED], "<b>\"always\\");
	strcpy(host->settings.values[SETTING_LRU_GEN], "0x0007");
}

static struct placement sample_placement(int nodes)
{
	struct placement memory = {};

	placement_add(&memory, NODE_ID(nodes - 1), 64 * MIB);
	return memory;
}

struct service *sample_service(int nodes)
{
	struct service *service = xcalloc(1, sizeof(*service));
	struct idset first = idset_of_list("0");
	struct thread_group threads = { first, NODE_ID(0), 2, 500 };
	struct guest_node *guest;
	struct device_user *user;

	*service = (struct service){
		.name = xstrdup(HOSTILE_NAME),
		.unit = xstrdup(HOSTILE_NAME),
		.pid = 7,
		.start_ticks = 99,
		.cgroup = xstrdup(HOSTILE_NAME),
		.memory = sample_placement(nodes),
		.free_huge = sample_placement(nodes),
		.swap_bytes = MIB,
		.samples = 1500,
		.allowed_cpus = first,
		.neighbour_cpus = idset_of_list("1"),
		.peak_load = 500,
		.running_ns = NS_PER_S,
		.most_vcpus = 2,
		.ksm_saved_bytes = MIB,
		.cpuset_cpus = first,
		.cpuset_nodes = first,
		.use = { USE_KNOWN,
			 NULL,
			 xstrdup(HOSTILE_NAME),
			 NS_PER_S,
			 1000,
			 900,
			 { sample_placement(nodes), 40 * MIB, 3, 4 },
			 { 8, 4, UNKNOWN, 1 } },
	};
	*APPEND(service->pids, service->nr_pids) = 7;
	*APPEND(service->leaders, service->nr_leaders) = (struct leader){ 7, 99 };
	*APPEND(service->mappings, service->nr_mappings) =
		(struct service_mapping){ MAPPING_SHARED,
					  xstrdup(HOSTILE_NAME),
					  1,
					  7,
					  4096,
					  GIB,
					  xstrdup(HOSTILE_NAME),
					  sample_placement(nodes),
					  48 * MIB,
					  MIB,
					  { sample_placement(nodes), 40 * MIB, 3, 4 },
					  2 * MIB,
					  MIB,
					  true };
	guest = APPEND(service->guest_nodes, service->nr_guest_nodes);
	*guest = (struct guest_node){ .bytes = GIB, .allowed_cpus = first };
	*APPEND(guest->vcpus, guest->nr_vcpus) = (struct vcpu){ 0, 8 };
	*APPEND(guest->threads, guest->nr_threads) = threads;
	*APPEND(service->code, service->nr_code) =
		(struct service_code){ xstrdup(HOSTILE_NAME), true, xstrdup("8:1"),
				       .memory = sample_placement(nodes) };
	*APPEND(service->threads, service->nr_threads) = threads;
	*APPEND(service->neighbours, service->nr_neighbours) = threads;
	user = APPEND(service->users, service->nr_users);
	user->pid = 7;
	placement_add(&user->memory, NODE_ID(0), MIB);
	*APPEND(user->threads, user->nr_threads) = threads;
	*APPEND(user->uses, user->nr_uses) =
		(struct device_use){ xstrdup(HOSTILE_NAME), xstrdup(HOSTILE_NAME), DEVICE_NVME,
				     NODE_ID(0), GIB };
	*APPEND(service->limits, service->nr_limits) =
		(struct cpuset_limit){ xstrdup(HOSTILE_NAME), first };
	return service;
}

/* One row in each table, with every field that the table has. */
static void add_rows(const struct header *header, struct interval *interval, int nodes)
{
	for (int table = 0; table < NR_TABLES; table++) {
		struct row *row;

		if (!header->has_table[table])
			continue;
		row = rows_get(&interval->tables[table], ROW_NAMED | 1);
		fields_for_each(field, table_formats[table].fields) {
			if (field->type == FIELD_TEXT || field->type == FIELD_TEXT_OR_NULL)
				MEMBER(char *, row, field) = xstrdup(HOSTILE_NAME);
			else if (field->size == sizeof(int))
				MEMBER(int, row, field) = 7;
			else
				MEMBER(int64_t, row, field) = 12;
		}
		if (table == TABLE_SERVICES) {
			row->service = sample_service(nodes);
			row->is_gone = false;
		}
		if (row->device)
			strcpy(row->device, "254:1");
		if (row->allowed_cpus)
			strcpy(row->allowed_cpus, "0-1");
		fill_scope(header, &row->scope, table_formats[table].home, nodes, table + 1);
		interval->tables[table].folded = 1;
	}
}

static void record_intervals(struct sample sample, struct window *window, FILE *out)
{
	for (int at = 1; at <= sample.intervals; at++) {
		struct interval interval = { at * NS_PER_S, NS_PER_S };

		fill_scope(window->header, &interval.totals, HOME_SCOPE, sample.nodes, at);
		fill_scope(window->header, &interval.machine, HOME_MACHINE, sample.nodes, at);
		for (int i = 0; i < sample.nodes; i++)
			*APPEND(interval.nodes, interval.nr_nodes) = (struct node_sample){
				NODE_ID(i),
				GIB / (i + 2),
				GIB / (at + 3),
				100 + i,
				2,
				3,
				90,
				12,
				{ true,
				  { MIB, 2 * MIB, 3, 4, 5, 6, 7, 8, 9, GIB / (at + 2) },
				  1,
				  { { HOLDS_SHARED, 7, MIB, "<b>\"pool" } } }
			};
		add_rows(window->header, &interval, sample.nodes);
		interval_lose(&interval, "counts", 2);
		json_print_line(out, record_interval(window->header, &interval));
		window_add(window, &interval);
		interval_free(&interval);
	}
}

static void record_events(struct window *window, FILE *out)
{
	struct setting_change change = { NS_PER_S, SETTING_ZONE_RECLAIM_MODE, "1", "0" };
	struct stall stall = { NS_PER_S, NS_PER_MS, MIB, GIB, 7, 8, 0, 9, .comm = HOSTILE_NAME };
	struct oom_kill kill = { NS_PER_S, OOM_POLICY, 7, 9, HOSTILE_NAME, HOSTILE_NAME, 0, GIB };

	window_add(window,
		   &(struct interval){ window->sum.time_ns, .oom_kills = &kill, 1, &change, 1 });
	json_print_line(out, record_stall(&stall));
	json_print_line(out, record_change(&change));
	json_print_line(out, record_oom_kill(&kill));
}

static void record_findings(struct findings *findings, FILE *out)
{
	struct finding *finding = findings_add(findings, "spilled", SEVERITY_INFO,
					       xstrdup(HOSTILE_NAME), xstrdup(HOSTILE_NAME));

	pids_add(&finding->pids, 7);
	finding_add_command(finding, "migratepages 7 1 0");
	pids_add(&finding->caused_by, 9);
	finding->is_timed = true;
	*APPEND(finding->episodes, finding->nr_episodes) =
		(struct episode){ 0, NS_PER_S, 3, xstrdup(HOSTILE_NAME) };
	json_print_line(out, record_finding(finding, true, NS_PER_S));
}

void sample_record(struct sample sample, struct recording *trace, FILE *out)
{
	char *rest = strdupa(sample.lacks ?: ""), *feature;
	struct header *header = &trace->header;

	*trace = (struct recording){ .header = { .started_unix_s = 1700000000,
						 .started_unix_ns = 1700000000 * NS_PER_S,
						 .target = TARGET_PIDS,
						 .title = xstrdup(HOSTILE_NAME),
						 .is_command = true,
						 .by = sample.by } };
	for (int table = 0; table < NR_TABLES; table++)
		header->has_table[table] = (table != TABLE_THREADS && table != TABLE_CGROUPS) ||
					   table == TABLE_OF_GROUPING(sample.by);
	sample_host(&header->host, sample.nodes);
	while ((feature = strsep(&rest, ",")))
		if (!strcmp(feature, "bpf"))
			header->no_bpf = true;
		else if (*feature)
			header_add_unavailable(header, feature, HOSTILE_NAME);
	header->has_table[TABLE_LIMITS] = header->no_bpf;
	trace->window = window_open(header);
	trace->findings.origin_unix_ns = header->started_unix_ns;
	json_print_line(out, record_header(header));
	record_intervals(sample, &trace->window, out);
	record_events(&trace->window, out);
	window_rank(&trace->window);
	record_findings(&trace->findings, out);
	json_print_line(out, record_summary(&trace->window, &trace->findings, 0));
}
