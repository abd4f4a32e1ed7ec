// SPDX-License-Identifier: GPL-2.0-only
/* The lines of a recording. Each tally is visited once, so the cost is linear in the output. */
#include "record/write.h"

#include <inttypes.h>
#include <math.h>

#include "util/units.h"

static json_t *add_measures(json_t *object, int series, struct figures figures)
{
	figures.min_free_bytes = figures.min_free_bytes ?: UNKNOWN;
	return add_fields(object, series_formats[series].measures, &figures);
}

static json_t *list_to_json(const struct header *header, const struct scope *scope, int series)
{
	json_t *array = json_array();

	scope_for_each(tally, scope, PATTERN(series)) {
		struct figures figures = as_measured(header, tally->key, tally->figures);
		json_t *entry;

		/* Anonymous memory is a difference, which an interval's edge can make negative. */
		if (figures.count < 0 || (series == SERIES_CONTENTS && figures.bytes <= 0))
			continue;
		entry = add_fields(json_object(), series_formats[series].dimensions, &tally->key);
		json_array_append_new(array, add_measures(entry, series, figures));
	}
	return array;
}

static json_t *map_to_json(const struct header *header, const struct scope *scope, int series,
			   bool sparse)
{
	const struct series_format *format = &series_formats[series];
	json_t *object = json_object(), *value;

	for (int member = 0; format->dimensions->names[member]; member++) {
		struct key key = KEY(series);

		MEMBER(int, &key, format->dimensions) = member;
		if (sparse && !scope_next(scope, key, NULL))
			continue;
		if (!is_measured(header, key))
			value = json_null();
		else if (format->shape == SHAPE_COUNTS)
			value = json_integer(scope_sum(scope, key).count);
		else
			value = add_measures(json_object(), series, scope_sum(scope, key));
		json_object_set_new_nocheck(object, format->dimensions->names[member], value);
	}
	return object;
}

/* Every series that is kept in @home. A @sparse object leaves out whatever counted nothing. */
static json_t *add_series(json_t *object, const struct header *header, const struct scope *scope,
			  enum series_home home, bool sparse)
{
	for (int series = 0; series < NR_SERIES; series++) {
		const struct series_format *format = &series_formats[series];
		bool is_empty = !scope_next(scope, PATTERN(series), NULL);
		json_t *value;

		if (format->home != home || (sparse && is_empty) ||
		    (format->is_counted && !header->no_bpf))
			continue;
		/* An empty level was not sampled, whereas an empty list would say "no memory". */
		if (header->lacks[format->feature] || (format->is_level && is_empty) ||
		    (series != SERIES_STALLS && !is_measured(header, PATTERN(series))))
			value = json_null();
		else if (format->shape == SHAPE_LIST)
			value = list_to_json(header, scope, series);
		else
			value = map_to_json(header, scope, series, sparse);
		json_object_set_new_nocheck(object, format->name, value);
	}
	return object;
}

#define SET(object, name, value) json_object_set_new(object, name, value)

static json_t *line_of_type(const char *type)
{
	return json_pack("{s:s}", "type", type);
}

static json_t *unavailable_to_json(const struct header *header)
{
	return RECORDS_TO_JSON(unavailable_fields, header->unavailable, header->nr_unavailable);
}

/* The header's "captured": the names of all that a recording with this header can hold. */
static json_t *captured_to_json(const struct header *header)
{
	json_t *features = json_array(), *series = json_array(), *tables = json_array();

	for (int feature = 0; feature < NR_FEATURES; feature++)
		if (!header->lacks[feature])
			json_array_append_new(features, json_string(feature_infos[feature].name));
	for (int table = 0; table < NR_TABLES; table++)
		if (header->has_table[table])
			json_array_append_new(tables, json_string(table_formats[table].name));
	for (int which = 0; which < NR_SERIES; which++) {
		const struct series_format *format = &series_formats[which];
		struct key key = PATTERN(which);
		int *member = &MEMBER(int, &key, format->dimensions);

		if (!series_is_listed(format) || !is_measured(header, key))
			continue;
		if (format->shape == SHAPE_LIST) {
			json_array_append_new(series, json_string(format->name));
			continue;
		}
		for (*member = 0; format->dimensions->names[*member]; ++*member)
			if (is_measured(header, key))
				json_array_append_new(
					series, json_sprintf("%s.%s", format->name,
							     format->dimensions->names[*member]));
	}
	return json_pack("{s:o, s:o, s:o}", "features", features, "series", series, "tables",
			 tables);
}

json_t *host_node_to_json(const struct host *host, const struct node *node)
{
	json_t *object = add_fields(json_object(), host_node_fields, node),
	       *distances = json_object();

	for (size_t to = 0; to < host->nr_nodes; to++)
		SET(distances, FIGURE(host->nodes[to].id), json_figure(node->distances[to]));
	SET(object, "cpus", node->cpus_unknown ? json_null() : json_idset(&node->cpus));
	SET(object, "distances", distances);
	return object;
}

json_t *record_header(const struct header *header)
{
	const struct host *host = &header->host;
	json_t *line = line_of_type("header"), *nodes = json_array(), *settings = json_object();

	host_for_each_node(node, host)
		json_array_append_new(nodes, host_node_to_json(host, node));
	for (int i = 0; i < NR_SETTINGS; i++)
		SET(settings, setting_sources[i].name, setting_to_json(host->settings.values[i]));
	SET(line, "format", json_integer(RECORDING_FORMAT));
	SET(line, "version", json_string(NUMATRACE_VERSION));
	add_fields(line, header_fields, header);
	SET(line, "nodes", nodes);
	SET(line, "settings", settings);
	SET(line, "captured", captured_to_json(header));
	SET(line, "unavailable", unavailable_to_json(header));
	return line;
}

json_t *record_stall(const struct stall *stall)
{
	json_t *line = add_fields(line_of_type("stall"), stall_fields, stall);

	if (stall->stack)
		SET(line, "stack", json_texts(stall->stack->frames, stall->stack->count));
	return line;
}

static json_t *add_change(json_t *object, const struct setting_change *change)
{
	SET(object, "name", json_string(setting_sources[change->setting].name));
	return add_fields(object, change_fields, change);
}

json_t *record_change(const struct setting_change *change)
{
	return add_change(line_of_type("setting"), change);
}

json_t *record_clock_step(const struct clock_step *step)
{
	return add_fields(line_of_type("clock"), clock_step_fields, step);
}

json_t *record_oom_kill(const struct oom_kill *kill)
{
	return add_fields(line_of_type("oom_kill"), oom_kill_fields, kill);
}

json_t *record_finding(const struct finding *finding, bool starts, int64_t time_ns)
{
	json_t *line = line_of_type("finding");

	SET(line, "state", json_string(starts ? "start" : "end"));
	SET(line, "time_ns", json_integer(time_ns));
	return add_fields(line, finding_fields, finding);
}

/* Beside its fields, a service has a few figures that a reader works out afresh. */
json_t *add_service(json_t *object, const struct service *service)
{
	struct fraction remote = service_remote_accesses(service);
	json_t *slow = json_object_get(add_fields(object, service_fields, service), "slow");

	json_put_figure(object, "remote_percent",
			remote.part < 0 ? UNKNOWN :
					  lround(100 * (double)remote.part / (double)remote.whole));
	if (slow) {
		json_put_figure(slow, "bytes", service_slow_bytes(service));
		json_put_figure(slow, "hot_bytes", service_hot_slow_bytes(service));
	}
	return object;
}

static json_t *row_to_json(const struct header *header, enum table_id table, const struct row *row,
			   bool is_interval)
{
	json_t *object = add_fields(json_object(), table_formats[table].fields, row);

	/* The id is text, because tools such as jq round large numbers. */
	if (is_interval)
		SET(object, "row", json_sprintf("%" PRIx64, row->id));
	add_fields(object, row_fields, row);
	if (row->service)
		add_service(object, row->service);
	if (table == TABLE_FILES) {
		SET(object, "loaded_bytes",
		    json_figure(measured_file_bytes(header, row, ANY, FILE_LOADED)));
		SET(object, "evicted_bytes",
		    json_figure(measured_file_bytes(header, row, ANY, FILE_EVICTED)));
		SET(object, "refaulted_bytes",
		    json_figure(measured_file_bytes(header, row, ANY, FILE_REFAULTED)));
	}
	add_series(object, header, &row->scope, table_formats[table].home, is_interval);
	/* The kernel keeps memory and delays for the process, so a thread's are not known. */
	if (table == TABLE_THREADS && header->no_bpf && !is_interval) {
		SET(object, series_formats[SERIES_GROWTH].name, json_null());
		SET(object, series_formats[SERIES_DELAYS].name, json_null());
	}
	return object;
}

/* What an interval and the summary have in common. An interval's rows hold only what changed. */
static json_t *add_figures(json_t *line, const struct header *header,
			   const struct interval *interval, bool is_interval)
{
	json_t *lost = json_object(), *folded = json_object();

	array_for_each(loss, interval->lost, interval->nr_lost)
		SET(lost, loss->what, json_figure(loss->count));
	SET(line, "duration_ns", json_integer(interval->duration_ns));
	SET(line, "nodes",
	    RECORDS_TO_JSON(node_sample_fields, interval->nodes, interval->nr_nodes));
	SET(line, "totals",
	    add_series(json_object(), header, &interval->totals, HOME_SCOPE, false));
	add_series(line, header, &interval->machine, HOME_MACHINE, false);
	for (int table = 0; table < NR_TABLES; table++) {
		json_t *rows;

		if (!header->has_table[table])
			continue;
		rows = json_array();
		rows_for_each(row, &interval->tables[table])
			json_array_append_new(rows, row_to_json(header, table, row, is_interval));
		SET(line, table_formats[table].name, rows);
		SET(folded, table_formats[table].name,
		    json_integer(interval->tables[table].folded));
	}
	SET(line, "folded", folded);
	SET(line, "lost", lost);
	return line;
}

json_t *record_interval(const struct header *header, const struct interval *interval)
{
	json_t *line = line_of_type("interval");

	SET(line, "time_ns", json_integer(interval->time_ns));
	return add_figures(line, header, interval, true);
}

json_t *record_summary(const struct window *window, const struct findings *findings,
		       int exit_status)
{
	json_t *line = line_of_type("summary"), *changes = json_array();
	const struct interval *sum = &window->sum;

	array_for_each(change, sum->changes, sum->nr_changes)
		json_array_append_new(changes, add_change(json_object(), change));
	SET(line, "exit_status", json_figure(exit_status));
	SET(line, "findings", findings_to_json(findings));
	add_figures(line, window->header, sum, false);
	SET(line, "oom_kills",
	    window->header->lacks[FEATURE_OOM] ?
		    json_null() :
		    RECORDS_TO_JSON(oom_kill_fields, sum->oom_kills, sum->nr_oom_kills));
	SET(line, "setting_changes", changes);
	SET(line, "unavailable", unavailable_to_json(window->header));
	return line;
}
