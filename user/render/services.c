// SPDX-License-Identifier: GPL-2.0-only
/* Services: their headline, their tables, their use of memory, and their devices. */
#include <math.h>

#include "model/assessment.h"
#include "model/service.h"
#include "model/words.h"
#include "render/report.h"
#include "util/clock.h"

#define LISTED_NAMES 3
/* A node or a mapping is listed from this share of a service on. */
#define LISTED_PERCENT 2
#define SHARES_COLUMNS 14

#define TOLD_AGE_NS (2 * NS_PER_S)

#define NAME(service) PHRASE("%d %s", (service)->pid, (service)->name)
#define NODE_LABEL(service, node) node_label((char[PHRASE_SIZE]){ 0 }, service, node)

#define services_for_each(each, window)                            \
	rows_for_each(each, &(window)->sum.tables[TABLE_SERVICES]) \
		if ((each)->service)

static const struct row *service_of(const struct window *window, const struct finding *finding)
{
	services_for_each(row, window)
		if (pids_have(&finding->pids, row->pid) && service_remote_bytes(row->service) >= 0)
			return row;
	return NULL;
}

static const struct row *foremost(const struct window *window, const struct findings *findings)
{
	const struct row *best = NULL;
	double best_weight = -1;

	for (size_t i = 0; !best && i < findings->count; i++)
		if (findings->items[i].severity == SEVERITY_WARNING)
			best = service_of(window, &findings->items[i]);
	if (best)
		return best;
	services_for_each(row, window) {
		const struct service *service = row->service;
		int64_t load = threads_load(service->threads, service->nr_threads);
		double weight = (double)service_bytes(service) * (double)(load + 1);

		if (weight > best_weight) {
			best = row;
			best_weight = weight;
		}
	}
	return best;
}

void services_headline(struct document *doc, const struct window *window,
		       const struct findings *findings)
{
	const struct row *row = foremost(window, findings);
	size_t count = window->sum.tables[TABLE_SERVICES].count;
	char *text AUTO_FREE = NULL;

	if (!row || window->header->host.nr_nodes < 2)
		return;
	text = service_headline(row->service, &window->header->host);
	if (row->age_ns >= TOLD_AGE_NS)
		text_append(&text, " That is as it was %s before %s.", LAPSE(row->age_ns),
			    row->is_gone ? "the end, and it has ended since" : "the end");
	if (count > 1)
		text_append(&text, " %zu other service%s looked at.", count - 1,
			    count > 2 ? "s were" : " was");
	doc_paragraph(doc, TONE_PLAIN, "%s", text);
}

static bool is_unknown(const struct service *service)
{
	return !service_is_known(service);
}

static bool is_fresh(const struct service *service)
{
	return service->fresh_bytes;
}

static bool is_pending(const struct service *service)
{
	return service->use.state == USE_PENDING;
}

static bool may_use_slow_memory(const struct service *service)
{
	return has_notable_slow_part(service) && service->use.state != USE_KNOWN &&
	       !is_pending(service) && !threads_are_idle(service->threads, service->nr_threads);
}

/* "a (1), b (2), c (3) and 4 more", on the heap; NULL if the test holds for none. */
static char *name_those(const struct window *window, bool (*test)(const struct service *service))
{
	char *list = NULL;
	size_t count = 0;

	services_for_each(row, window)
		if (test(row->service) && count++ < LISTED_NAMES)
			text_join(&list, ", ", "%s (%d)", row->name, row->pid);
	if (count > LISTED_NAMES)
		text_append(&list, " and %zu more", count - LISTED_NAMES);
	return list;
}

void services_add_blind_spots(const struct window *window, char **text)
{
	char *unknown AUTO_FREE = name_those(window, is_unknown);
	char *fresh AUTO_FREE = name_those(window, is_fresh);
	char *pending AUTO_FREE = name_those(window, is_pending);
	char *slow AUTO_FREE = name_those(window, may_use_slow_memory);

	if (window->header->host.nr_nodes < 2)
		return;
	if (unknown)
		text_append(text, " Not known: where the memory of %s is.", unknown);
	if (slow)
		text_append(text, " Not known: how much of the slow memory of %s is in use.", slow);
	if (fresh)
		text_append(text, " Too new to judge: the remote memory of %s.", fresh);
	if (pending)
		text_append(text, " Not judged until its use has been measured: %s.", pending);
}

const char *remote_share_text(char *out, const struct service *service)
{
	struct fraction remote = service_remote_accesses(service);

	return remote.part < 0 ? "unknown" : format_percent(out, remote.part, remote.whole);
}

static int largest_first(const void *a, const void *b)
{
	const struct share *first = a, *second = b;

	return COMPARE(second->bytes, first->bytes) ?: COMPARE(first->node, second->node);
}

struct placement placement_ranked(const struct placement *placement)
{
	struct placement ranked = {};

	placement_add_all(&ranked, placement);
	sort(ranked.shares, ranked.count, sizeof(*ranked.shares), largest_first);
	return ranked;
}

char *shares_text(const struct placement *placement, int width)
{
	struct placement ranked CLEANUP(placement_free) = placement_ranked(placement);
	char *text = xstrdup("");
	size_t listed = 0;

	for (; listed < ranked.count; listed++) {
		size_t left = ranked.count - listed - 1;
		const char *share = PHRASE("%d:%s", ranked.shares[listed].node,
					   PERCENT(ranked.shares[listed].bytes, ranked.bytes));
		size_t tail = left ? strlen(PHRASE(" +%zu", left)) : 0;

		if (listed && (int)(strlen(text) + 1 + strlen(share) + tail) > width)
			break;
		text_join(&text, " ", "%s", share);
	}
	if (listed < ranked.count)
		text_append(&text, " +%zu", ranked.count - listed);
	return text;
}

static bool is_listed(int64_t part, int64_t whole)
{
	return part > 0 && is_share(part, whole, LISTED_PERCENT);
}

static const char *node_label(char *out, const struct service *service, int node)
{
	struct idset slow = slow_nodes_of(service, &service->memory);

	if (idset_has(&service->device_nodes, node))
		return phrase(out, "  on device node %d", node);
	return phrase(out, "  on %snode %d", idset_has(&slow, node) ? "slow " : "", node);
}

static void add_service(struct table *table, const struct service *service)
{
	int64_t bytes = service_bytes(service), unplaced = service->memory.unplaced_bytes;
	int64_t load = threads_load(service->threads, service->nr_threads);
	bool is_idle = threads_are_idle(service->threads, service->nr_threads);
	struct idset nodes = placement_nodes(&service->memory);

	TABLE_ROW(table, NAME(service), BYTES(bytes), "",
		  is_idle ? "idle" : PHRASE("%.2f CPUs", (double)load / FULL_LOAD),
		  REMOTE_SHARE(service));
	for (size_t i = 0; i < service->nr_threads; i++)
		idset_add(&nodes, service->threads[i].node);
	idset_for_each(node, &nodes) {
		int64_t time = llround(
			threads_share_on(service->threads, service->nr_threads, node) * FULL_LOAD);
		int64_t here = placement_on(&service->memory, node);

		if (is_listed(here, bytes) || (!is_idle && is_listed(time, FULL_LOAD)))
			TABLE_ROW(table, NODE_LABEL(service, node), BYTES(here),
				  PERCENT(here, bytes), is_idle ? "" : PERCENT(time, FULL_LOAD));
	}
	if (is_listed(unplaced, bytes))
		TABLE_ROW(table, "  not found", BYTES(unplaced), PERCENT(unplaced, bytes));
	if (service->swap_bytes > 0)
		TABLE_ROW(table, "  besides, in swap", BYTES(service->swap_bytes));
}

/* In brief, only those that have much remote memory. */
static void add_mappings(struct document *doc, const struct service *service)
{
	struct table *table = doc_table(doc, "lrrl", NULL);

	TABLE_CELLS(table, PHRASE("MAPPINGS OF %d", service->pid), "MEMORY", "REMOTE", "NODE:SHARE",
		    "POLICY");
	for (size_t i = 0; service_is_known(service) && i < service->nr_mappings; i++) {
		const struct service_mapping *mapping = &service->mappings[i];
		int64_t bytes = mapping->memory.bytes, slow = slow_part(service, &mapping->memory);
		int64_t apart = slow + device_part(service, &mapping->memory);
		char *shares AUTO_FREE = shares_text(&mapping->memory, SHARES_COLUMNS);
		char *words AUTO_FREE = mapping_words(mapping);

		if (is_listed(doc->is_verbose ? bytes : mapping->remote_bytes,
			      service->memory.bytes))
			TABLE_ROW(table, words, BYTES(bytes),
				  apart < bytes ? PERCENT(MAX(mapping->remote_bytes - apart, 0),
							  bytes - apart) :
				  slow		? "slow" :
						  "device",
				  shares, mapping->policy ?: "unknown");
	}
}

static void add_tables(struct document *doc, const struct service **services, size_t count)
{
	struct table *table =
		doc_table(doc, "lr", "SERVICE (ESTIMATE)\tMEMORY\tSHARE\tCPU TIME\tREMOTE");

	for (size_t i = 0; i < count && doc_lists(doc, i); i++)
		add_service(table, services[i]);
	doc_more(doc, count);
	for (size_t i = 0; i < count && doc_lists(doc, i); i++)
		if (services[i]->problem)
			doc_line(doc, 0, "Not judged: %s (%d), because %s.", services[i]->name,
				 services[i]->pid, services[i]->problem);
	for (size_t i = 0; i < count && doc_lists(doc, i); i++)
		add_mappings(doc, services[i]);
}

void service_tables(struct document *doc, const struct service *service)
{
	add_tables(doc, &service, 1);
}

void services_tables(struct document *doc, const struct window *window,
		     const struct findings *findings)
{
	const struct service **services AUTO_FREE = NULL;
	size_t count = 0;

	services_for_each(row, window)
		if (doc->is_verbose || findings_warn_of(findings, row->pid))
			*APPEND(services, count) = row->service;
	add_tables(doc, services, count);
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
			TABLE_ROW(table, NODE_LABEL(service, node->id),
				  BYTES(placement_on(&service->memory, node->id)),
				  BYTES(placement_on(hot, node->id)));
	array_for_each(mapping, service->mappings, service->nr_mappings) {
		char *words AUTO_FREE = mapping_words(mapping);

		if (is_listed(mapping->memory.bytes, service->memory.bytes) ||
		    is_listed(mapping->use.hot.bytes, hot->bytes))
			add_use_row(table, PHRASE("  %s", words), mapping->memory.bytes,
				    &mapping->use);
	}
}

static void add_memory(struct document *doc, const struct service **services, size_t count,
		       const struct host *host)
{
	struct table *table =
		doc_table(doc, "lr", "SERVICE'S USE (ESTIMATE)\tMEMORY\tIN USE\tOF THAT, REMOTE");

	for (size_t i = 0; i < count; i++)
		if (services[i]->use.state == USE_KNOWN)
			add_use(table, services[i], host);
	for (size_t i = 0; i < count; i++) {
		const struct service *service = services[i];

		if (service->use.state != USE_UNKNOWN)
			continue;
		doc_paragraph(
			doc, TONE_PLAIN,
			"All the memory of %s (%d) was judged, since its use is not known: %s.",
			service->name, service->pid, service->use.problem ?: "no reason is given");
	}
}

static void add_faults(struct table *table, const char *name, const struct mapping_use *use)
{
	if (use->local_faults > 0 || use->remote_faults > 0)
		TABLE_ROW(table, name, FIGURE(use->local_faults), FIGURE(use->remote_faults));
}

static void add_hint_faults(struct document *doc, const struct service **services, size_t count)
{
	struct table *table = doc_table(doc, "lr", "SERVICE'S HINT FAULTS\tLOCAL\tREMOTE");

	for (size_t i = 0; i < count; i++) {
		const struct service *service = services[i];

		add_faults(table, NAME(service), &service->use.all);
		for (size_t m = 0; m < service->nr_mappings; m++) {
			char *words AUTO_FREE = mapping_words(&service->mappings[m]);

			add_faults(table, PHRASE("  %s", words), &service->mappings[m].use);
		}
	}
}

static void add_events(struct document *doc, const struct service **services, size_t count)
{
	struct table *table = doc_table(
		doc, "lr", "SERVICE'S CPU COUNTERS\tINSN/CYCLE\tNODE LOADS\tREMOTE LOADS");
	bool has_any = false;

	for (size_t i = 0; i < count; i++) {
		const int64_t *events = services[i]->use.events;
		int64_t cycles = events[CPU_EVENT_CYCLES], done = events[CPU_EVENT_INSTRUCTIONS];

		if (cycles < 0 && events[CPU_EVENT_NODE_LOADS] < 0)
			continue;
		has_any = true;
		TABLE_ROW(table, NAME(services[i]),
			  cycles > 0 && done >= 0 ? PHRASE("%.2f", (double)done / (double)cycles) :
						    "unknown",
			  FIGURE(events[CPU_EVENT_NODE_LOADS]),
			  FIGURE(events[CPU_EVENT_NODE_LOAD_MISSES]));
	}
	if (!has_any)
		doc_paragraph(
			doc, TONE_NOTE,
			"No CPU counters: this machine has none, or numatrace may not read them.");
}

void section_use(struct document *doc, const struct window *window)
{
	const struct service **services AUTO_FREE = NULL;
	size_t count = 0;

	services_for_each(row, window)
		if (row->service->use.state != USE_NOT_ASKED && doc_lists(doc, count))
			*APPEND(services, count) = row->service;
	if (!count)
		return;
	add_memory(doc, services, count, &window->header->host);
	add_hint_faults(doc, services, count);
	add_events(doc, services, count);
}

/* The devices that services use, for each of their processes. */

static void add_device(struct table *table, const struct host *host, const struct device_user *user,
		       const struct device_use *use, const char *name)
{
	int node = node_beside(host, use);
	double time = threads_share_on(user->threads, user->nr_threads, node);

	TABLE_ROW(table, PHRASE("%d %s", user->pid, name), use->name, FIGURE(use->node),
		  use->bytes_per_s < 0 ? "unknown" : PHRASE("%s/s", BYTES(use->bytes_per_s)),
		  threads_are_idle(user->threads, user->nr_threads) ?
			  "idle" :
			  PERCENT(llround(time * FULL_LOAD), FULL_LOAD),
		  PERCENT(placement_on(&user->memory, node), user->memory.bytes));
}

void section_devices(struct document *doc, const struct window *window)
{
	struct table *table = doc_table(doc, "llr", "PROCESS\tDEVICE\tNODE\tTRAFFIC\tCPU\tMEMORY");
	size_t count = 0;

	doc_caption(doc, "Devices in use, and the shares of each process that are on their nodes");
	rows_for_each(row, &window->sum.tables[TABLE_SERVICES])
		if (row->service)
			users_for_each(user, row->service)
				uses_for_each(use, user)
					if (doc_lists(doc, count++))
						add_device(table, &window->header->host, user, use,
							   row->service->name);
	doc_more(doc, count);
}
