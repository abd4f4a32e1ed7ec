// SPDX-License-Identifier: GPL-2.0-only
#include "collect/counters/tasks.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "collect/counters/step.h"
#include "sys/cgroup.h"
#include "util/file.h"

void limits_open(struct limits *limits)
{
	struct hierarchy memory CLEANUP(hierarchy_free) = hierarchy_of_memory();

	*limits =
		(struct limits){ memory.mount ? xstrdup(memory.mount) : NULL, .is_v1 = memory.id };
}

/* Where memory and swap have one limit, as in many containers, only the second file counts. */
static int64_t hits_in_v1(const char *folder)
{
	return MAX(file_read_number("%s/memory.failcnt", folder), 0) +
	       MAX(file_read_number("%s/memory.memsw.failcnt", folder), 0);
}

/* A kill counts in the victim's cgroup alone. One that has hits of its own answers for its kills.
 */
static int64_t kills_in_v1(const char *folder)
{
	FTS *tree CLEANUP(subfolders_close) = subfolders_open(folder);
	int64_t kills = 0;
	FTSENT *entry;

	while ((entry = subfolders_next(tree)))
		if (entry->fts_level && hits_in_v1(entry->fts_path))
			fts_set(tree, entry, FTS_SKIP);
		else
			kills += MAX(file_read_field("oom_kill", "%s/memory.oom_control",
						     entry->fts_path),
				     0);
	return kills;
}

static void read_v1(struct limit *limit, const char *folder)
{
	limit->hits = limit->ooms = hits_in_v1(folder);
	limit->kills = limit->hits ? kills_in_v1(folder) : 0;
}

/* From 5.2 on, memory.events includes the cgroups below, and memory.events.local does not. */
static void read_v2(struct limit *limit, const char *folder)
{
	char *own AUTO_FREE = file_read("%s/memory.events.local", folder) ?:
				      file_read("%s/memory.events", folder);

	limit->hits = MAX(field_number(own, "high"), 0) + MAX(field_number(own, "max"), 0);
	limit->ooms = MAX(field_number(own, "oom"), 0);
	limit->kills = limit->hits ? file_read_field("oom_kill", "%s/memory.events", folder) : 0;
	/* That file is costly, so it is read only where a limit is set. */
	if (file_read_number("%s/memory.max", folder) != UNKNOWN ||
	    file_read_number("%s/memory.high", folder) != UNKNOWN) {
		char *stat AUTO_FREE = file_read("%s/memory.stat", folder);

		limit->freed_pages = field_number(stat, "pgsteal");
		/* It has had the longer name since 5.9. */
		limit->refaulted_pages = MAX(field_number(stat, "workingset_refault_file"),
					     field_number(stat, "workingset_refault"));
		limit->swapped_in_pages = field_number(stat, "workingset_refault_anon");
		limit->refaults = cgroup_refaults(folder);
	}
}

/* Returns false if the cgroup is gone. */
static bool read_limit(const struct limits *limits, struct limit *limit)
{
	char *folder AUTO_FREE = xasprintf("%s%s", limits->mount, limit->path);
	struct stat status;

	if (stat(folder, &status))
		return false;
	limit->inode = status.st_ino;
	limit->freed_pages = limit->refaulted_pages = limit->swapped_in_pages = UNKNOWN;
	if (limits->is_v1)
		read_v1(limit, folder);
	else
		read_v2(limit, folder);
	return true;
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct limit *)a)->path, ((const struct limit *)b)->path);
}

/*
 * Returns false if it is watched already, and with it all that are above it. All the counts of a
 * cgroup that @is_new belong to the trace.
 */
static bool watch(struct limits *limits, const char *path, bool is_new)
{
	struct limit limit = { (char *)path };

	if (limits->count && bsearch(&limit, limits->items, limits->count, sizeof(limit), by_path))
		return false;
	if (is_new || read_limit(limits, &limit)) {
		limit.path = xstrdup(path);
		*APPEND(limits->items, limits->count) = limit;
		sort(limits->items, limits->count, sizeof(limit), by_path);
	}
	return true;
}

static void watch_upwards(struct limits *limits, char *path)
{
	char *slash;

	while (path[0] && path[1] && watch(limits, path, false) && (slash = strrchr(path, '/')))
		*slash = '\0';
	/* In a container, the top of the mount is the container's own cgroup. */
	watch(limits, "/", false);
}

void limits_watch(struct limits *limits, const char *cgroups)
{
	char *path AUTO_FREE = cgroup_path_in(cgroups, limits->is_v1 ? "memory" : "");

	if (path && limits->mount)
		watch_upwards(limits, path);
}

void limits_watch_tree(struct limits *limits, const char *folder, bool are_new)
{
	size_t length = limits->mount ? strlen(limits->mount) : 0;
	FTS *tree CLEANUP(subfolders_close) = subfolders_open(folder);
	const FTSENT *entry;

	if (!length || strncmp(folder, limits->mount, length) != 0)
		return;
	watch_upwards(limits, strdupa(folder + length));
	while ((entry = subfolders_next(tree)))
		if (entry->fts_level)
			watch(limits, entry->fts_path + length, are_new);
}

static void add_event(struct rows *rows, const struct limit *limit, enum limit_event event,
		      int64_t count)
{
	struct row *row;

	if (!count)
		return;
	row = rows_get(rows, OWN_ROW(limit->inode));
	row->inode = (int64_t)limit->inode;
	row_rename(row, limit->path);
	scope_add(&row->scope, KEY(SERIES_LIMIT_EVENTS, .kind = event), (struct figures){ count });
}

/* A cgroup also counts the kills of its tasks that the whole machine's shortage caused. */
static int64_t add_events(struct rows *rows, const struct limit *before, struct limit *now)
{
	int64_t kills = 0;

	now->was_out_of_memory = counter_growth(before->ooms, now->ooms);
	if (now->was_out_of_memory || before->was_out_of_memory)
		kills = counter_growth(before->kills, now->kills);
	add_event(rows, now, LIMIT_HITS, counter_growth(before->hits, now->hits));
	add_event(rows, now, LIMIT_KILLS, kills);
	/* With large folios, a few hits can free very much. */
	if (now->hits > before->hits) {
		add_event(rows, now, LIMIT_FREED_PAGES,
			  counter_growth(before->freed_pages, now->freed_pages));
		add_event(rows, now, LIMIT_REFAULTED_PAGES,
			  counter_growth(before->refaulted_pages, now->refaulted_pages));
		add_event(rows, now, LIMIT_SWAPPED_IN_PAGES,
			  counter_growth(before->swapped_in_pages, now->swapped_in_pages));
	}
	return kills;
}

static void place_refaults(struct limits *limits, const struct limit *before,
			   const struct limit *now)
{
	for (size_t i = 0; now->hits > before->hits && i < now->refaults.count; i++) {
		struct share share = now->refaults.shares[i];

		placement_add(
			&limits->read_again, share.node,
			counter_growth(placement_on(&before->refaults, share.node), share.bytes));
	}
}

int64_t limits_read(struct limits *limits, struct rows *rows)
{
	int64_t kills = 0;
	size_t kept = 0;

	for (size_t i = 0; i < limits->count; i++) {
		struct limit before = limits->items[i], now = { before.path };

		if (!read_limit(limits, &now)) {
			free(before.path);
			placement_free(&before.refaults);
			continue;
		}
		/* A restarted service has a new cgroup at the old path. */
		if (now.inode != before.inode)
			before = (struct limit){};
		kills += add_events(rows, &before, &now);
		place_refaults(limits, &before, &now);
		placement_free(&limits->items[i].refaults);
		limits->items[kept++] = now;
	}
	limits->count = kept;
	return kills;
}

void limits_close(struct limits *limits)
{
	for (size_t i = 0; i < limits->count; i++) {
		free(limits->items[i].path);
		placement_free(&limits->items[i].refaults);
	}
	free(limits->items);
	free(limits->mount);
	placement_free(&limits->read_again);
}
