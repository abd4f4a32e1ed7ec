// SPDX-License-Identifier: GPL-2.0-only
#include "record/write.h"

#include "model/series.h"
#include "record/write_node.h"
#include "record/write_scope.h"
#include "util/units.h"

#define SET(object, name, value) json_object_set_new(object, name, value)

static json_t *line_of_type(const char *type)
{
	return json_pack("{s:s}", "type", type);
}

/* A number where the setting is a plain one, else its text; null if the kernel has none. */
static json_t *setting_to_json(const char *text)
{
	int64_t number;

	if (text[0] != '0' || !text[1])
		if (!parse_integer(text, 0, INT64_MAX, &number))
			return json_integer(number);
	return json_text(*text ? text : NULL);
}

static json_t *unavailable_to_json(const struct profile *profile)
{
	json_t *array = json_array();

	for (size_t i = 0; i < profile->nr_unavailable; i++)
		json_array_append_new(array, json_pack("{s:o, s:o}", "feature",
						       json_text(profile->unavailable[i].feature),
						       "reason",
						       json_text(profile->unavailable[i].reason)));
	return array;
}

json_t *record_header(const struct profile *profile)
{
	const struct host *host = &profile->host;
	json_t *line = line_of_type("header"), *nodes = json_array(), *settings = json_object();

	host_for_each_node(node, host)
		json_array_append_new(nodes, host_node_to_json(host, node));
	for (int i = 0; i < NR_SETTINGS; i++)
		SET(settings, setting_sources[i].name, setting_to_json(host->settings.values[i]));
	SET(line, "format", json_integer(RECORDING_FORMAT));
	SET(line, "version", json_string(NUMATRACE_VERSION));
	SET(line, "started_unix_s", json_figure(profile->started_unix_s));
	SET(line, "target", json_string(target_kind_names[profile->target]));
	SET(line, "title", json_text(profile->title));
	SET(line, "command", json_boolean(profile->is_command));
	SET(line, "by", json_string(grouping_names[profile->by]));
	SET(line, "stalls_only", json_boolean(profile->stalls_only));
	SET(line, "kernel", json_text(host->kernel));
	SET(line, "page_bytes", json_figure(host->page_bytes));
	SET(line, "sockets", json_figure(host->sockets));
	SET(line, "numa_off", json_boolean(host->numa_off));
	SET(line, "virtual", json_boolean(host->is_virtual));
	SET(line, "early_lru_gen", json_boolean(profile->early_lru_gen));
	SET(line, "nodes", nodes);
	SET(line, "settings", settings);
	SET(line, "unavailable", unavailable_to_json(profile));
	return line;
}

static json_t *samples_to_json(const struct node_sample *samples, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++) {
		json_t *entry = json_pack("{s:i}", "node", samples[i].node);

		SET(entry, "free_bytes", json_figure(samples[i].free_bytes));
		SET(entry, "cache_bytes", json_figure(samples[i].cache_bytes));
		SET(entry, "numa_hit", json_figure(samples[i].hits));
		SET(entry, "numa_miss", json_figure(samples[i].misses));
		SET(entry, "numa_foreign", json_figure(samples[i].foreign));
		SET(entry, "local_node", json_figure(samples[i].local));
		SET(entry, "other_node", json_figure(samples[i].other));
		json_array_append_new(array, entry);
	}
	return array;
}

json_t *record_interval(const struct profile *profile, const struct interval *interval)
{
	json_t *line = line_of_type("interval");

	SET(line, "time_ns", json_integer(interval->time_ns));
	SET(line, "duration_ns", json_integer(interval->duration_ns));
	SET(line, "nodes", samples_to_json(interval->nodes, interval->nr_nodes));
	SET(line, "totals", scope_to_json(profile, &interval->totals, json_object()));
	SET(line, "kswapd", series_to_json(profile, &interval->machine, SERIES_KSWAPD));
	return line;
}

json_t *record_stall(const struct stall *stall)
{
	json_t *line = line_of_type("stall");

	SET(line, "time_ns", json_integer(stall->time_ns));
	SET(line, "kind", json_string(reclaimer_names[stall->kind]));
	SET(line, "pid", json_integer(stall->pid));
	SET(line, "tid", json_integer(stall->tid));
	SET(line, "comm", json_text(stall->comm));
	SET(line, "node", json_node(stall->node));
	SET(line, "order", json_integer(stall->order));
	SET(line, "ns", json_integer(stall->ns));
	SET(line, "freed_bytes", json_integer(stall->freed_bytes));
	SET(line, "other_nodes_free_bytes", json_integer(stall->others_free_bytes));
	return line;
}

static json_t *add_change(json_t *object, const struct setting_change *change)
{
	SET(object, "time_ns", json_integer(change->time_ns));
	SET(object, "name", json_string(setting_sources[change->setting].name));
	SET(object, "from", setting_to_json(change->from));
	SET(object, "to", setting_to_json(change->to));
	return object;
}

json_t *record_change(const struct setting_change *change)
{
	return add_change(line_of_type("setting"), change);
}

static json_t *add_oom_kill(json_t *object, const struct oom_kill *kill)
{
	SET(object, "time_ns", json_integer(kill->time_ns));
	SET(object, "constraint", json_string(oom_constraint_names[kill->constraint]));
	SET(object, "pid", json_integer(kill->pid));
	SET(object, "comm", json_text(kill->comm));
	SET(object, "victim_pid", json_integer(kill->victim_pid));
	SET(object, "victim_comm", json_text(kill->victim_comm));
	SET(object, "other_node", json_node(kill->other_node));
	SET(object, "other_free_bytes",
	    json_figure(kill->other_node == NO_NODE ? UNKNOWN : kill->other_free_bytes));
	return object;
}

json_t *record_oom_kill(const struct oom_kill *kill)
{
	return add_oom_kill(line_of_type("oom_kill"), kill);
}

static json_t *task_to_json(const struct row *row)
{
	return json_pack("{s:i, s:o}", "pid", row->pid, "comm", json_text(row->name));
}

static json_t *process_to_json(const struct profile *profile, const struct row *row)
{
	json_t *object = task_to_json(row);

	SET(object, "allowed_cpus", json_text(row->allowed_cpus));
	return scope_to_json(profile, &row->scope, object);
}

static json_t *thread_to_json(const struct profile *profile, const struct row *row)
{
	json_t *object = task_to_json(row);

	SET(object, "tid", json_integer(row->tid));
	return scope_to_json(profile, &row->scope, object);
}

static json_t *cgroup_to_json(const struct profile *profile, const struct row *row)
{
	json_t *object =
		json_pack("{s:o, s:I}", "path", json_text(row->name), "id", (json_int_t)row->inode);

	return scope_to_json(profile, &row->scope, object);
}

static json_t *waker_to_json(const struct profile *profile, const struct row *row)
{
	json_t *object = task_to_json(row);

	SET(object, "nodes", series_to_json(profile, &row->scope, SERIES_WAKERS));
	return object;
}

static json_t *file_to_json(const struct profile *profile, const struct row *row)
{
	json_t *object = json_pack("{s:o}", "path", json_text(row->name));

	SET(object, "device", json_sprintf("%u:%u", row->major, row->minor));
	SET(object, "inode", json_figure((int64_t)row->inode));
	SET(object, "loaded_bytes",
	    json_figure(profile_lacks(profile, "page_cache") ?
				UNKNOWN :
				SUM(&row->scope, SERIES_FILES, .flag = false).bytes));
	SET(object, "evicted_bytes",
	    json_figure(profile_lacks(profile, "evictions") ?
				UNKNOWN :
				SUM(&row->scope, SERIES_FILES, .flag = true).bytes));
	SET(object, "nodes", series_to_json(profile, &row->scope, SERIES_FILES));
	return object;
}

static void add_rows(json_t *line, const char *name, const struct profile *profile,
		     const struct rows *rows,
		     json_t *(*convert)(const struct profile *, const struct row *))
{
	json_t *array = json_array();

	rows_for_each(row, rows)
		json_array_append_new(array, convert(profile, row));
	SET(line, name, array);
	SET(json_object_get(line, "folded"), name, json_integer(rows->folded));
}

json_t *record_summary(const struct profile *profile)
{
	json_t *line = line_of_type("summary"), *lost = json_object();
	json_t *kills = profile_lacks(profile, "oom") ? json_null() : json_array();
	json_t *changes = json_array();

	for (size_t i = 0; i < profile->nr_oom_kills; i++)
		json_array_append_new(kills, add_oom_kill(json_object(), &profile->oom_kills[i]));
	for (size_t i = 0; i < profile->nr_changes; i++)
		json_array_append_new(changes, add_change(json_object(), &profile->changes[i]));
	for (size_t i = 0; i < profile->nr_lost; i++)
		SET(lost, profile->lost[i].what, json_figure(profile->lost[i].count));
	SET(line, "duration_ns", json_integer(profile->duration_ns));
	SET(line, "exit_status", json_figure(profile->exit_status));
	SET(line, "findings", findings_to_json(&profile->findings));
	SET(line, "totals", scope_to_json(profile, &profile->totals, json_object()));
	SET(line, "folded", json_object());
	add_rows(line, "processes", profile, &profile->processes, process_to_json);
	if (profile->by == BY_THREAD)
		add_rows(line, "threads", profile, &profile->groups, thread_to_json);
	if (profile->by == BY_CGROUP)
		add_rows(line, "cgroups", profile, &profile->groups, cgroup_to_json);
	if (profile->names_files)
		add_rows(line, "files", profile, &profile->files, file_to_json);
	SET(line, "kswapd", series_to_json(profile, &profile->machine, SERIES_KSWAPD));
	add_rows(line, "kswapd_wakers", profile, &profile->wakers, waker_to_json);
	SET(line, "oom_kills", kills);
	SET(line, "nodes", samples_to_json(profile->nodes, profile->nr_nodes));
	SET(line, "setting_changes", changes);
	SET(line, "lost", lost);
	SET(line, "unavailable", unavailable_to_json(profile));
	return line;
}
