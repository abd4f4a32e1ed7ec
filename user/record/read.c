// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each type of line of a recording, read into the model. The header names the features, series and
 * tables that were captured, so whatever numatrace gains later is known to be absent from it.
 */
#include <limits.h>

#include "record/reader.h"
#include "util/text.h"
#include "util/units.h"

/* Whether @list holds @name, which is followed by a dot and @member if there is one. */
static bool holds(const struct parsed *list, const char *name, const char *member)
{
	const char *wanted = member ? PHRASE("%s.%s", name, member) : name;

	parsed_for_each(entry, list)
		if (!strcmp(parsed_text(entry) ?: "", wanted))
			return true;
	return false;
}

/* Set the header's tables, features and series from its "captured". */
static void captured_apply(struct header *header, const struct parsed *captured)
{
	const struct parsed *features = parsed_get(captured, "features");
	const struct parsed *series = parsed_get(captured, "series");

	for (int feature = 0; feature < NR_FEATURES; feature++)
		header->lacks[feature] |= !holds(features, feature_infos[feature].name, NULL);
	for (int table = 0; table < NR_TABLES; table++)
		header->has_table[table] =
			holds(parsed_get(captured, "tables"), table_formats[table].name, NULL);
	for (int which = 0; which < NR_SERIES; which++) {
		const struct series_format *format = &series_formats[which];
		const char *const *members = format->dimensions->names;

		if (format->shape == SHAPE_LIST && series_is_listed(format))
			header->absent[which] =
				holds(series, format->name, NULL) ? 0 : WHOLE_SERIES;
		for (int i = 0; format->shape != SHAPE_LIST && members[i]; i++)
			header->absent[which] |= !holds(series, format->name, members[i]) << i;
	}
}

/*
 * Recordings of the first release take today's shape here. Their header does not say what was
 * captured, and only their summary has rows, residency and losses.
 */

/* This is the list that it would have written, and it never changes. */
static const char first_captured[] =
	"{\"features\": [\"tasks\", \"free_memory\", \"allocations\", \"wanted_node\", "
	"\"interrupts\", \"bulk_allocator\", \"page_cache\", \"shared_memory\", \"node_reclaim\","
	" \"proactive_reclaim\", \"skip_causes\", \"direct_reclaim\", \"memcg_reclaim\", "
	"\"compaction\", \"numa_scan\", \"swap_in\", \"kswapd\", \"evictions\", \"swap_owner\", "
	"\"oom\", \"migration_calls\", \"migrations\", \"migration_owner\", \"huge_migration\", "
	"\"hint_faults\", \"scheduler\", \"cpu_time\", \"residency\"], \"series\": "
	"[\"allocations\", \"allocations_after_reclaim\", \"spills\", \"contents\", "
	"\"stall_histogram\", \"pressure\", \"reclaimed\", \"reclaim_skips\", \"swapped_out\", "
	"\"migrations\", \"migrations_back\", \"migration_calls\", \"migration_failures\", "
	"\"task_moves\", \"cpu_time\", \"resident\", \"kswapd\", \"outcomes.local\", "
	"\"outcomes.remote\", \"outcomes.reclaimed_local\", \"outcomes.reclaimed_remote\", "
	"\"remote_reasons.unknown\", \"remote_reasons.policy\", \"remote_reasons.cpuset\", "
	"\"remote_reasons.memoryless_node\", \"remote_reasons.wanted_node_short\", "
	"\"remote_reasons.other\", \"stalls.node_reclaim\", \"stalls.direct_reclaim\", "
	"\"stalls.memcg_reclaim\", \"stalls.compaction\", \"stalls.numa_scan\", "
	"\"stalls.swap_in\", \"hint_faults.local\", \"hint_faults.remote\", \"scheduler.move\", "
	"\"scheduler.swap\", \"scheduler.stick\"], \"tables\": [\"processes\", \"kswapd_wakers\"]}";

static void first_release_header(struct header *header)
{
	struct parser parser = {};

	captured_apply(header, parse_json(&parser, strdupa(first_captured)));
	free(parser.values);
	header->has_table[TABLE_OF_GROUPING(header->by)] = true;
	header_add_unavailable(header, feature_infos[FEATURE_SERVICES].name, NOT_RECORDED);
}

void first_release_interval(struct interval *interval)
{
	struct row *all = rows_get(&interval->tables[TABLE_PROCESSES], ROW_OTHER);

	row_rename(all, "(all targets)");
	scope_merge(&all->scope, &interval->totals);
}

void first_release_without_summary(struct recording *recording)
{
	recording->lacks_rows = true;
	header_add_unavailable(&recording->header, feature_infos[FEATURE_RESIDENCY].name,
			       NOT_RECORDED);
	recording_remark(recording, REMARK_PARTLY_MEASURED, recording->start_ns,
			 recording->window.sum.time_ns,
			 "Processes, files and the count of lost events are written at the end, "
			 "so they are unknown.");
}

static void read_unavailable(struct reader *reader, struct header *header,
			     const struct parsed *line)
{
	entries_for_each(entry, reader, line, "unavailable", MAX_NOTES) {
		struct unavailable read = {};

		read_fields(reader, entry, unavailable_fields, &read);
		header_add_unavailable(header, read.feature, read.reason);
		fields_free(unavailable_fields, &read);
	}
}

static void read_nodes(struct reader *reader, struct host *host, const struct parsed *line)
{
	const struct parsed *listed = NULL;

	entries_for_each(entry, reader, line, "nodes", MAX_NODES) {
		struct node *node = APPEND(host->nodes, host->nr_nodes);

		read_fields(reader, entry, host_node_fields, node);
		node->hits = node->misses = node->foreign = node->local = node->other = UNKNOWN;
		entries_for_each(cpu, reader, entry, "cpus", IDSET_SIZE)
			idset_add(&node->cpus,
				  (int)read_value(reader, cpu, "cpus", IDSET_SIZE - 1));
		if (host->nr_nodes > 1 && node->id <= node[-1].id)
			reader_refuse(reader, "\"nodes\" should be in rising order, each once");
	}
	for (size_t from = 0; from < host->nr_nodes; from++) {
		listed = parsed_next(parsed_get(line, "nodes"), listed);
		host->nodes[from].distances = xcalloc(host->nr_nodes, sizeof(int));
		for (size_t to = 0; to < host->nr_nodes; to++)
			host->nodes[from].distances[to] =
				(int)read_optional(reader, parsed_get(listed, "distances"),
						   FIGURE(host->nodes[to].id), SHRT_MAX);
	}
}

void read_header(struct reader *reader, struct header *header, const struct parsed *line)
{
	const struct parsed *settings = read_object(reader, line, "settings", SIZE_MAX);
	struct host *host = &header->host;

	read_fields(reader, line, header_fields, header);
	header->is_segment = parsed_is(parsed_get(line, "segment"), JSON_TRUE);
	if (header->started_unix_ns < 0 && header->started_unix_s >= 0 &&
	    header->started_unix_s < (1LL << 62) / NS_PER_S)
		header->started_unix_ns = header->started_unix_s * NS_PER_S;
	if (!host->page_bytes)
		reader_refuse(reader, "\"page_bytes\" should not be 0");
	read_nodes(reader, host, line);
	for (int i = 0; i < NR_SETTINGS; i++)
		read_setting(reader, parsed_get(settings, setting_sources[i].name),
			     setting_sources[i].name, host->settings.values[i]);
	read_unavailable(reader, header, line);
	if (has_field(line, "captured"))
		captured_apply(header, read_object(reader, line, "captured", SIZE_MAX));
	else
		first_release_header(header);
}

/* The lines that hold figures: intervals, the events between them, and the summary. */

/* A figure may be null only where the trace could not measure it. */
static struct figures read_measures(struct reader *reader, const struct header *header,
				    const struct parsed *entry, struct key key)
{
	struct figures figures = {}, known;

	fields_for_each(measure, series_formats[key.series].measures) {
		const struct parsed *value = parsed_get(entry, measure->name);

		if (!value || value->type == JSON_NULL) {
			known = as_measured(header, key,
					    (struct figures){ .min_free_bytes = UNKNOWN });
			if (MEMBER(int64_t, &known, measure) == UNKNOWN)
				continue;
		}
		MEMBER(int64_t, &figures, measure) =
			read_value(reader, value, measure->name, MAX_FIGURE);
	}
	return figures;
}

static void read_list(struct reader *reader, const struct header *header,
		      const struct parsed *object, int series, struct scope *scope)
{
	entries_for_each(entry, reader, object, series_formats[series].name, MAX_TALLIES) {
		struct key key = KEY(series);

		read_fields(reader, entry, series_formats[series].dimensions, &key);
		scope_add(scope, key, read_measures(reader, header, entry, key));
		if (scope->count > MAX_TALLIES)
			reader_refuse(reader, "more distinct counters than the limit of %d",
				      MAX_TALLIES);
	}
}

static void read_map(struct reader *reader, const struct header *header,
		     const struct parsed *object, int series, struct scope *scope)
{
	const struct series_format *format = &series_formats[series];
	const struct parsed *map = read_object(reader, object, format->name, SIZE_MAX);

	for (int member = 0; format->dimensions->names[member]; member++) {
		const char *name = format->dimensions->names[member];
		struct key key = KEY(series);
		struct figures figures = {};

		MEMBER(int, &key, format->dimensions) = member;
		if (!has_field(map, name))
			continue;
		if (format->shape == SHAPE_COUNTS)
			figures.count = read_number(reader, map, name, MAX_FIGURE);
		else
			figures = read_measures(reader, header, parsed_get(map, name), key);
		/* A map may list every member, but a scope has only those that counted. */
		if (figures.count || figures.bytes || figures.ns || figures.max_ns)
			scope_add(scope, key, figures);
	}
}

/* Add every series of @home that @object holds to @scope. */
static void read_series(struct reader *reader, const struct header *header,
			const struct parsed *object, enum series_home home, struct scope *scope)
{
	for (int series = 0; series < NR_SERIES; series++) {
		const struct series_format *format = &series_formats[series];

		if (format->home != home || !has_field(object, format->name))
			continue;
		if (format->shape == SHAPE_LIST)
			read_list(reader, header, object, series, scope);
		else
			read_map(reader, header, object, series, scope);
	}
}

static void note_absent_members(struct header *header, const struct parsed *map, int series)
{
	const struct series_format *format = &series_formats[series];
	struct key key = PATTERN(series);

	for (int member = 0; format->dimensions->names[member]; member++) {
		const char *name = format->dimensions->names[member];

		MEMBER(int, &key, format->dimensions) = member;
		if (has_field(map, name) || !is_measured(header, key))
			continue;
		header->absent[series] |= 1U << member;
		header_add_unavailable(header, PHRASE("%s.%s", format->name, name), NOT_RECORDED);
	}
}

void note_absent_series(struct header *header, const struct parsed *object, enum series_home home)
{
	for (int series = 0; series < NR_SERIES; series++) {
		const struct series_format *format = &series_formats[series];

		/* A level is null wherever it was not sampled. */
		if (format->home != home || format->is_level ||
		    !is_measured(header, PATTERN(series)))
			continue;
		if (!has_field(object, format->name)) {
			header->absent[series] = WHOLE_SERIES;
			header_add_unavailable(header, format->name, NOT_RECORDED);
		} else if (format->shape != SHAPE_LIST) {
			note_absent_members(header, parsed_get(object, format->name), series);
		}
	}
}

void read_change(struct reader *reader, const struct parsed *object, struct interval *interval)
{
	char *name AUTO_FREE = read_text(reader, object, "name");
	struct setting_change change = {};

	read_fields(reader, object, change_fields, &change);
	/* A setting that only a later version watches is passed over, as in the header. */
	for (; change.setting < NR_SETTINGS; change.setting++)
		if (!strcmp(name, setting_sources[change.setting].name))
			*APPEND(interval->changes, interval->nr_changes) = change;
}

void read_oom_kill(struct reader *reader, const struct parsed *object, struct interval *interval)
{
	read_fields(reader, object, oom_kill_fields,
		    APPEND(interval->oom_kills, interval->nr_oom_kills));
}

static void read_row(struct reader *reader, const struct header *header, const struct parsed *entry,
		     enum table_id table, struct row *row)
{
	const char *id = parsed_text(parsed_get(entry, "row"));

	read_fields(reader, entry, table_formats[table].fields, row);
	read_series(reader, header, entry, table_formats[table].home, &row->scope);
	row->id = id ? strtoull(id, NULL, 16) : OWN_ROW(row->tid ?: row->pid ?: row->inode);
	read_fields(reader, entry, row_fields, row);
	/* The row into which others were folded has no sample. */
	if (table == TABLE_SERVICES && row->pid) {
		row->service = xcalloc(1, sizeof(*row->service));
		read_fields(reader, entry, service_fields, row->service);
	}
	/* Without evictions a file's list by node is null, but what was loaded is still known. */
	if (table == TABLE_FILES && !has_field(entry, "nodes") && has_field(entry, "loaded_bytes"))
		scope_add(&row->scope, KEY(SERIES_FILES, .node = NO_NODE),
			  (struct figures){ .bytes = read_number(reader, entry, "loaded_bytes",
								 MAX_FIGURE) });
}

static void read_table(struct reader *reader, const struct header *header,
		       const struct parsed *line, enum table_id table, struct rows *rows)
{
	const struct parsed *folded = parsed_get(line, "folded");
	const char *name = table_formats[table].name;

	entries_for_each(entry, reader, line, name, MAX_ENTRIES)
		read_row(reader, header, entry, table, APPEND(rows->items, rows->count));
	if (has_field(folded, name))
		rows->folded = read_number(reader, folded, name, MAX_FIGURE);
}

static void read_losses(struct reader *reader, const struct parsed *line, struct interval *interval)
{
	const struct parsed *lost = read_object(reader, line, "lost", MAX_NOTES);

	parsed_for_each(count, lost) {
		char *what AUTO_FREE = text_escaped(count->key);

		interval_lose(interval, what, read_optional(reader, lost, count->key, MAX_FIGURE));
	}
}

/* What an interval and the summary have in common. */
static void read_figures(struct reader *reader, struct header *header, const struct parsed *line,
			 bool has_rows, struct interval *interval)
{
	const struct parsed *totals = read_object(reader, line, "totals", SIZE_MAX);

	interval->duration_ns = read_number(reader, line, "duration_ns", MAX_FIGURE);
	entries_for_each(entry, reader, line, "nodes", MAX_NODES)
		read_fields(reader, entry, node_sample_fields,
			    APPEND(interval->nodes, interval->nr_nodes));
	note_absent_series(header, totals, HOME_SCOPE);
	note_absent_series(header, line, HOME_MACHINE);
	read_series(reader, header, totals, HOME_SCOPE, &interval->totals);
	read_series(reader, header, line, HOME_MACHINE, &interval->machine);
	for (int table = 0; table < NR_TABLES; table++)
		if (header->has_table[table] &&
		    (has_rows || has_field(line, table_formats[table].name)))
			read_table(reader, header, line, table, &interval->tables[table]);
	if (has_rows || has_field(line, "lost"))
		read_losses(reader, line, interval);
}

void read_interval(struct reader *reader, struct header *header, const struct parsed *line,
		   struct interval *interval)
{
	interval->time_ns = read_number(reader, line, "time_ns", MAX_FIGURE);
	read_figures(reader, header, line, false, interval);
}

static void read_findings(struct reader *reader, struct findings *findings,
			  const struct parsed *line)
{
	entries_for_each(entry, reader, line, "findings", MAX_ENTRIES) {
		struct finding *finding = APPEND(findings->items, findings->count);

		finding->harm = (struct harm){ UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };
		read_fields(reader, entry, finding_fields, finding);
	}
}

void read_summary(struct reader *reader, struct recording *recording, const struct parsed *line)
{
	struct interval *sum = &recording->window.sum;
	struct header *header = &recording->header;

	interval_free(sum);
	recording->has_summary = true;
	recording->findings.origin_unix_ns = header->started_unix_ns;
	recording->exit_status = (int)read_optional(reader, line, "exit_status", UCHAR_MAX);
	/* The first release's header did not say whether --files was given. */
	header->has_table[TABLE_FILES] = has_field(line, "files");
	read_unavailable(reader, header, line);
	read_findings(reader, &recording->findings, line);
	read_figures(reader, header, line, true, sum);
	sum->time_ns = sum->duration_ns;
	entries_for_each(entry, reader, line, "setting_changes", MAX_SETTING_CHANGES)
		read_change(reader, entry, sum);
	if (!has_field(line, "oom_kills"))
		header_add_unavailable(header, feature_infos[FEATURE_OOM].name, NOT_RECORDED);
	else
		entries_for_each(entry, reader, line, "oom_kills", MAX_OOM_KILLS)
			read_oom_kill(reader, entry, sum);
}
