// SPDX-License-Identifier: GPL-2.0-only
/* What --hot measured: the memory in use, the balancer's hint faults and the CPU's counters. */
#include "model/service_words.h"
#include "render/report_sections.h"
#include "render/services.h"
#include "util/text.h"
#include "util/units.h"

/* A mapping is listed from this share of a service's memory, or of its use, on. */
#define LISTED_PERCENT 2

struct measured {
	const struct service *items[REPORT_ROWS];
	size_t count;
};

#define NAME(service) PHRASE("%d %s", (service)->pid, (service)->name)

static bool is_listed(int64_t part, int64_t whole)
{
	return part > 0 && part >= whole / 100 * LISTED_PERCENT;
}

static void add_use_row(struct table *table, const char *name, int64_t bytes,
			const struct mapping_use *use)
{
	bool is_unwatched = use->hot.unplaced_bytes > bytes / 2;

	TABLE_ROW(table, name, BYTES(bytes), is_unwatched ? "unknown" : BYTES(use->hot.bytes),
		  PERCENT(use->remote_bytes, use->hot.bytes));
}

static void add_use(struct table *table, const struct service *service, const struct host *host)
{
	const struct placement *hot = &service->use.all.hot;

	add_use_row(table, NAME(service), service->memory.bytes, &service->use.all);
	host_for_each_node(node, host)
		if (is_listed(placement_on(&service->memory, node->id), service->memory.bytes) ||
		    is_listed(placement_on(hot, node->id), hot->bytes))
			TABLE_ROW(table,
				  PHRASE("  on %snode %d",
					 host_is_slow(host, node->id) ? "slow " : "", node->id),
				  BYTES(placement_on(&service->memory, node->id)),
				  BYTES(placement_on(hot, node->id)));
	for (size_t i = 0; i < service->nr_mappings; i++) {
		const struct service_mapping *mapping = &service->mappings[i];
		char *words AUTO_FREE = mapping_words(mapping);

		if (is_listed(mapping->memory.bytes, service->memory.bytes) ||
		    is_listed(mapping->use.hot.bytes, hot->bytes))
			add_use_row(table, PHRASE("  %s", words), mapping->memory.bytes,
				    &mapping->use);
	}
}

static void print_memory(const struct measured *services, const struct host *host, FILE *out)
{
	struct table table = TABLE("lr");
	bool has_gap = false;

	table_row(&table, "SERVICE'S USE (ESTIMATE)\tMEMORY\tIN USE\tOF THAT, REMOTE");
	for (size_t i = 0; i < services->count; i++)
		if (services->items[i]->use.state == USE_KNOWN)
			add_use(&table, services->items[i], host);
	report_table(&table, out);
	for (size_t i = 0; i < services->count; i++) {
		const struct service *service = services->items[i];

		if (service->use.state != USE_UNKNOWN)
			continue;
		fputs(has_gap ? "" : "\n", out);
		has_gap = true;
		text_wrap(out, 0,
			  "All the memory of %s (%d) was judged, since its use is not known: %s.",
			  service->name, service->pid,
			  service->use.problem ?: "no reason is given");
	}
}

static void add_faults(struct table *table, const char *name, const struct mapping_use *use)
{
	if (use->local_faults > 0 || use->remote_faults > 0)
		TABLE_ROW(table, name, FIGURE(use->local_faults), FIGURE(use->remote_faults));
}

static void print_faults(const struct measured *services, FILE *out)
{
	struct table table = TABLE("lr");

	table_row(&table, "SERVICE'S HINT FAULTS\tLOCAL\tREMOTE");
	for (size_t i = 0; i < services->count; i++) {
		const struct service *service = services->items[i];

		add_faults(&table, NAME(service), &service->use.all);
		for (size_t m = 0; m < service->nr_mappings; m++) {
			char *words AUTO_FREE = mapping_words(&service->mappings[m]);

			add_faults(&table, PHRASE("  %s", words), &service->mappings[m].use);
		}
	}
	report_table(&table, out);
}

static void print_events(const struct measured *services, FILE *out)
{
	struct table table = TABLE("lr");
	bool has_any = false;

	table_row(&table, "SERVICE'S CPU COUNTERS\tINSN/CYCLE\tNODE LOADS\tREMOTE LOADS");
	for (size_t i = 0; i < services->count; i++) {
		const int64_t *events = services->items[i]->use.events;
		int64_t cycles = events[CPU_EVENT_CYCLES], done = events[CPU_EVENT_INSTRUCTIONS];

		if (cycles < 0 && events[CPU_EVENT_NODE_LOADS] < 0)
			continue;
		has_any = true;
		TABLE_ROW(&table, NAME(services->items[i]),
			  cycles > 0 && done >= 0 ? PHRASE("%.2f", (double)done / (double)cycles) :
						    "unknown",
			  FIGURE(events[CPU_EVENT_NODE_LOADS]),
			  FIGURE(events[CPU_EVENT_NODE_LOAD_MISSES]));
	}
	report_table(&table, out);
	if (!has_any)
		text_wrap(out, 0, "No CPU counters: this machine has none, or they need root.");
}

void report_use(const struct window *window, FILE *out)
{
	struct measured services = {};

	rows_for_each(row, &window->sum.tables[TABLE_SERVICES])
		if (row->service && row->service->use.state != USE_NOT_ASKED &&
		    services.count < REPORT_ROWS)
			services.items[services.count++] = row->service;
	if (!services.count)
		return;
	print_memory(&services, &window->header->host, out);
	print_faults(&services, out);
	print_events(&services, out);
}
