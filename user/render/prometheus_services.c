// SPDX-License-Identifier: GPL-2.0-only
/* Gauges for the largest services. Their labels outlast a restart, so they hold no PID. */
#include <sys/param.h>

#include "model/assessment.h"
#include "model/service.h"
#include "render/prometheus.h"
#include "render/services.h"
#include "util/text.h"

struct unit {
	const char *name;
	char *label; /* only of those that are shown */
	int64_t bytes, swap_bytes, slow_bytes;
	int64_t hot_slow_bytes; /* UNKNOWN unless it is known for all that have slow memory */
	int64_t remote_billionths; /* of its worst service, which a sum would hide; or UNKNOWN */
	int64_t remote_bytes; /* the sum of each service's size times its share; or UNKNOWN */
};

static int by_unit(const void *a, const void *b)
{
	return strcmp((*(const struct service *const *)a)->unit,
		      (*(const struct service *const *)b)->unit);
}

static void add_service(struct unit *unit, const struct service *service)
{
	struct fraction remote = service_remote_accesses(service);
	int64_t slow = service_slow_bytes(service),
		hot = slow ? service_hot_slow_bytes(service) : 0;

	unit->bytes = figure_sum(unit->bytes, service_bytes(service));
	unit->swap_bytes = figure_sum(unit->swap_bytes, service->swap_bytes);
	unit->slow_bytes = figure_sum(unit->slow_bytes, slow);
	unit->hot_slow_bytes = hot < 0 || unit->hot_slow_bytes < 0 ?
				       UNKNOWN :
				       figure_sum(unit->hot_slow_bytes, hot);
	if (remote.part >= 0) {
		double share = (double)remote.part / (double)remote.whole;

		unit->remote_billionths = MAX(unit->remote_billionths, (int64_t)(share * NS_PER_S));
		unit->remote_bytes = figure_sum(MAX(unit->remote_bytes, 0),
						(int64_t)(share * (double)service_bytes(service)));
	}
}

static int largest_first(const void *a, const void *b)
{
	const struct unit *first = a, *second = b;

	return COMPARE(second->bytes, first->bytes) ?: strcmp(first->name, second->name);
}

static void metrics_of_slow_memory(FILE *out, const struct unit *units, size_t count)
{
	metric_declare(out, "service_slow_bytes", "gauge", "A service's memory on slow tiers.");
	for (size_t i = 0; i < count; i++)
		metric_sample(out, "service_slow_bytes", units[i].label, units[i].slow_bytes,
			      false);
	metric_declare(out, "service_slow_hot_bytes", "gauge",
		       "A service's memory on slow tiers that is in use.");
	for (size_t i = 0; i < count; i++)
		metric_sample(out, "service_slow_hot_bytes", units[i].label,
			      units[i].hot_slow_bytes, false);
}

void metrics_of_services(FILE *out, const struct window *window)
{
	struct unit *units AUTO_FREE = NULL;
	const struct service **services AUTO_FREE = NULL;
	size_t nr_services = 0, count = 0, shown;

	if (!window->header->has_table[TABLE_SERVICES])
		return;
	rows_for_each(row, &window->sum.tables[TABLE_SERVICES])
		if (has_sample(row) && (!row->sampled_ns || has_current_sample(window, row)))
			*APPEND(services, nr_services) = row->service;
	sort(services, nr_services, sizeof(void *), by_unit);
	for (size_t i = 0; i < nr_services; i++) {
		if (!i || by_unit(&services[i - 1], &services[i]))
			*APPEND(units, count) =
				(struct unit){ services[i]->unit, .remote_billionths = UNKNOWN,
					       .remote_bytes = UNKNOWN };
		add_service(&units[count - 1], services[i]);
	}
	sort(units, count, sizeof(*units), largest_first);
	shown = MIN(count, EXPORTED_UNITS);
	for (size_t i = 0; i < shown; i++)
		units[i].label = metric_label("service", units[i].name);
	metric_declare(out, "service_remote_ratio", "gauge",
		       "Expected share of a service's memory accesses that are remote.");
	/* Billionths are printed as nanoseconds are. */
	for (size_t i = 0; i < shown; i++)
		metric_sample(out, "service_remote_ratio", units[i].label,
			      units[i].remote_billionths, true);
	metric_declare(out, "service_remote_bytes", "gauge",
		       "A service's memory times its expected share of remote accesses.");
	for (size_t i = 0; i < shown; i++)
		metric_sample(out, "service_remote_bytes", units[i].label, units[i].remote_bytes,
			      false);
	metric_declare(out, "service_resident_bytes", "gauge",
		       "A service's memory, with each shared page counted once.");
	for (size_t i = 0; i < shown; i++)
		metric_sample(out, "service_resident_bytes", units[i].label, units[i].bytes, false);
	metric_declare(out, "service_swap_bytes", "gauge", "A service's memory that is in swap.");
	for (size_t i = 0; i < shown; i++)
		metric_sample(out, "service_swap_bytes", units[i].label, units[i].swap_bytes,
			      false);
	if (host_has_slow_nodes(&window->header->host))
		metrics_of_slow_memory(out, units, shown);
	for (size_t i = 0; i < count; i++)
		free(units[i].label);
}
