// SPDX-License-Identifier: GPL-2.0-only
/* The page cache of named files, and of all the files in named folders. */
#include "cmd/where/snapshot.h"

#include <fts.h>
#include <sys/stat.h>

static void refuse(struct cached_files *files, const char *path, int err)
{
	*APPEND(files->items, files->count) =
		(struct cached_file){ .path = xstrdup(path), .err = err };
	files->nr_refused++;
}

static void add_file(struct cached_files *files, const FTSENT *entry)
{
	struct cached_file file = {
		.was_named = entry->fts_level == FTS_ROOTLEVEL,
		.size_bytes = entry->fts_statp->st_size,
		.device = entry->fts_statp->st_dev,
		.inode = entry->fts_statp->st_ino,
	};
	int err = file_nodes_read(&file.cached, entry->fts_path, 0, WHOLE_FILE);

	/* Files come and go in a folder that is in use, so one that vanished is no error. */
	if (err && (err != -ENOENT || file.was_named))
		refuse(files, entry->fts_path, err);
	if (err)
		return;
	file.path = xstrdup(entry->fts_path);
	*APPEND(files->items, files->count) = file;
}

static void walk(struct cached_files *files, char *path)
{
	FTS *tree = fts_open((char *[]){ path, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, NULL);
	const FTSENT *entry;

	if (!tree) {
		refuse(files, path, -errno);
		return;
	}
	while ((entry = fts_read(tree))) {
		int kind = entry->fts_info;
		bool is_named = entry->fts_level == FTS_ROOTLEVEL;

		if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS) {
			if (is_named || entry->fts_errno != ENOENT)
				refuse(files, entry->fts_path, -entry->fts_errno);
		} else if (kind == FTS_F || (is_named && kind != FTS_D && kind != FTS_DP)) {
			add_file(files, entry);
		}
	}
	fts_close(tree);
}

static int by_identity(const void *a, const void *b)
{
	const struct cached_file *first = a, *second = b;

	return COMPARE(first->device, second->device) ?: COMPARE(first->inode, second->inode);
}

static int most_cache_first(const void *a, const void *b)
{
	const struct cached_file *first = a, *second = b;

	return COMPARE(second->cached.bytes, first->cached.bytes) ?:
								    strcmp(first->path, second->path);
}

void cached_files_read(struct cached_files *files, char *const *paths)
{
	*files = (struct cached_files){ .was_read = true };
	for (; *paths; paths++)
		walk(files, *paths);
	sort(files->items, files->count, sizeof(*files->items), by_identity);
	for (size_t i = 0; i < files->count; i++) {
		const struct cached_file *file = &files->items[i];

		if (i && !by_identity(file, file - 1))
			continue;
		files->size_bytes += file->size_bytes;
		placement_add_all(&files->cached, &file->cached);
	}
	sort(files->items, files->count, sizeof(*files->items), most_cache_first);
}

void cached_files_free(struct cached_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		free(files->items[i].path);
		placement_free(&files->items[i].cached);
	}
	free(files->items);
	placement_free(&files->cached);
	*files = (struct cached_files){};
}
