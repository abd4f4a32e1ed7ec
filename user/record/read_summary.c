// SPDX-License-Identifier: GPL-2.0-only
/* The last line of a recording. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "model/series.h"
#include "record/read_parts.h"
#include "util/text.h"
#include "util/units.h"

/* Rows can arrive after the last fold, so there may be more than MAX_ROWS. */
#define MAX_ENTRIES (16 * MAX_ROWS)

typedef void read_row_fn(struct reader *, struct profile *, const json_t *, struct row *);

void read_samples(struct reader *reader, const json_t *line, struct node_sample **samples,
		  size_t *count)
{
	for (struct walk walk = walk_array(reader, line, "nodes", MAX_NODES); walk_next(&walk);) {
		struct node_sample *sample = APPEND(*samples, *count);
		int64_t max = MAX_FIGURE / MAX_NODES;

		sample->node = (int)read_number(reader, walk.entry, "node", NODE_IDS - 1);
		sample->free_bytes = read_optional(reader, walk.entry, "free_bytes", max);
		sample->cache_bytes = read_optional(reader, walk.entry, "cache_bytes", max);
		sample->hits = read_optional(reader, walk.entry, "numa_hit", max);
		sample->misses = read_optional(reader, walk.entry, "numa_miss", max);
		sample->foreign = read_optional(reader, walk.entry, "numa_foreign", max);
		sample->local = read_optional(reader, walk.entry, "local_node", max);
		sample->other = read_optional(reader, walk.entry, "other_node", max);
	}
}

void read_oom_kill(struct reader *reader, struct profile *profile, const json_t *object)
{
	struct oom_kill *kill;

	if (profile->nr_oom_kills == MAX_OOM_KILLS) {
		profile_lose(profile, "oom_kills", 1);
		return;
	}
	kill = APPEND(profile->oom_kills, profile->nr_oom_kills);
	kill->time_ns = read_number(reader, object, "time_ns", MAX_FIGURE);
	kill->constraint = read_name(reader, object, "constraint", oom_constraint_names);
	kill->pid = (int)read_number(reader, object, "pid", INT_MAX);
	kill->comm = read_text(reader, object, "comm");
	kill->victim_pid = (int)read_number(reader, object, "victim_pid", INT_MAX);
	kill->victim_comm = read_text(reader, object, "victim_comm");
	kill->other_node = read_node(reader, object, "other_node");
	kill->other_free_bytes = read_optional(reader, object, "other_free_bytes", MAX_FIGURE);
}

static void read_task(struct reader *reader, const json_t *entry, struct row *row)
{
	row->pid = (int)read_number(reader, entry, "pid", INT_MAX);
	row->name = read_optional_text(reader, entry, "comm");
}

static void read_process(struct reader *reader, struct profile *profile, const json_t *entry,
			 struct row *row)
{
	read_task(reader, entry, row);
	row->allowed_cpus = read_optional_text(reader, entry, "allowed_cpus");
	read_scope(reader, profile, entry, &row->scope);
}

static void read_thread(struct reader *reader, struct profile *profile, const json_t *entry,
			struct row *row)
{
	read_task(reader, entry, row);
	row->tid = (int)read_number(reader, entry, "tid", INT_MAX);
	read_scope(reader, profile, entry, &row->scope);
}

static void read_cgroup(struct reader *reader, struct profile *profile, const json_t *entry,
			struct row *row)
{
	row->name = read_optional_text(reader, entry, "path");
	row->inode = read_number(reader, entry, "id", INT64_MAX);
	read_scope(reader, profile, entry, &row->scope);
}

static void read_waker(struct reader *reader, struct profile *profile, const json_t *entry,
		       struct row *row)
{
	read_task(reader, entry, row);
	read_series(reader, profile, entry, SERIES_WAKERS, &row->scope);
}

static void read_file(struct reader *reader, struct profile *profile, const json_t *entry,
		      struct row *row)
{
	char *device = read_text(reader, entry, "device"), *rest = device;
	int64_t major = 0, minor = 0;

	if (parse_integer(strsep(&rest, ":"), 0, UINT_MAX, &major) || !rest ||
	    parse_integer(rest, 0, UINT_MAX, &minor))
		reader_refuse(reader, "\"device\" should be MAJOR:MINOR");
	free(device);
	row->major = major;
	row->minor = minor;
	row->name = read_optional_text(reader, entry, "path");
	row->inode = read_optional(reader, entry, "inode", INT64_MAX);
	read_series(reader, profile, entry, SERIES_FILES, &row->scope);
	/* Without evictions the list by node is null, but what was loaded is still known. */
	if (!has_field(entry, "nodes") && has_field(entry, "loaded_bytes"))
		scope_add(&row->scope, KEY(SERIES_FILES, .node = NO_NODE),
			  (struct figures){ .bytes = read_number(reader, entry, "loaded_bytes",
								 MAX_FIGURE) });
}

static void read_rows(struct reader *reader, struct profile *profile, const json_t *line,
		      const char *name, struct rows *rows, read_row_fn *read_row)
{
	for (struct walk walk = walk_array(reader, line, name, MAX_ENTRIES); walk_next(&walk);)
		read_row(reader, profile, walk.entry, APPEND(rows->items, rows->count));
	rows->folded = read_number(reader, json_object_get(line, "folded"), name, MAX_FIGURE);
}

static void read_findings(struct reader *reader, struct findings *findings, const json_t *line)
{
	static const char *const severities[] = {
		[SEVERITY_INFO] = "info", [SEVERITY_WARNING] = "warning", NULL
	};

	for (struct walk walk = walk_array(reader, line, "findings", MAX_ENTRIES);
	     walk_next(&walk);) {
		char *id = read_text(reader, walk.entry, "id");
		enum severity severity = read_name(reader, walk.entry, "severity", severities);
		struct finding *finding =
			findings_add(findings, id, severity, read_text(reader, walk.entry, "text"),
				     read_text(reader, walk.entry, "advice"));

		free(id);
		for (struct walk pids = walk_array(reader, walk.entry, "pids", MAX_ENTRIES);
		     walk_next(&pids);)
			finding_add_pid(finding,
					(int)read_value(reader, pids.entry, "pids", INT_MAX));
	}
}

static void read_losses(struct reader *reader, struct profile *profile, const json_t *line)
{
	json_t *lost = read_object(reader, line, "lost", MAX_NOTES), *count;
	const char *name;

	json_object_foreach(lost, name, count) {
		char *what = text_escaped(name);

		profile_lose(profile, what, read_optional(reader, lost, name, MAX_FIGURE));
		free(what);
	}
}

/* Keep the header, and drop the rest. */
static void start_again(struct profile *profile)
{
	struct profile sums = {};

#define MOVE(field) (sums.field = profile->field, memset(&profile->field, 0, sizeof(sums.field)))
	MOVE(totals);
	MOVE(machine);
	MOVE(nodes);
	MOVE(nr_nodes);
	MOVE(oom_kills);
	MOVE(nr_oom_kills);
	MOVE(changes);
	MOVE(nr_changes);
	MOVE(lost);
	MOVE(nr_lost);
	profile_free(&sums);
}

void read_summary(struct reader *reader, struct profile *profile, const json_t *line)
{
	start_again(profile);
	read_unavailable(reader, profile, line);
	profile->duration_ns = read_number(reader, line, "duration_ns", MAX_FIGURE);
	profile->exit_status = (int)read_optional(reader, line, "exit_status", UCHAR_MAX);
	profile->names_files = has_field(line, "files");
	read_findings(reader, &profile->findings, line);
	read_scope(reader, profile, read_object(reader, line, "totals", SIZE_MAX),
		   &profile->totals);
	read_series(reader, profile, line, SERIES_KSWAPD, &profile->machine);
	read_samples(reader, line, &profile->nodes, &profile->nr_nodes);
	read_rows(reader, profile, line, "processes", &profile->processes, read_process);
	read_rows(reader, profile, line, "kswapd_wakers", &profile->wakers, read_waker);
	if (profile->by == BY_THREAD)
		read_rows(reader, profile, line, "threads", &profile->groups, read_thread);
	if (profile->by == BY_CGROUP)
		read_rows(reader, profile, line, "cgroups", &profile->groups, read_cgroup);
	if (profile->names_files)
		read_rows(reader, profile, line, "files", &profile->files, read_file);
	read_losses(reader, profile, line);
	for (struct walk walk = walk_array(reader, line, "setting_changes", MAX_SETTING_CHANGES);
	     walk_next(&walk);)
		read_change(reader, profile, walk.entry);
	if (!has_field(line, "oom_kills")) {
		mark_absent(profile, "oom");
		return;
	}
	for (struct walk walk = walk_array(reader, line, "oom_kills", MAX_OOM_KILLS);
	     walk_next(&walk);)
		read_oom_kill(reader, profile, walk.entry);
}
