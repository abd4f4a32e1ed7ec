/* SPDX-License-Identifier: GPL-2.0-only */
/* The page cache of named files, and of all the files in named folders. */
#pragma once

#include <sys/types.h>

#include "sys/file_nodes.h"
#include "sys/placement.h"

struct cached_file {
	char *path;
	int err; /* for file_nodes_error(); if set, there are no figures */
	bool was_named; /* rather than found in a folder */
	int64_t size_bytes;
	int64_t unplaced_bytes;
	struct placement cached;
	dev_t device;
	ino_t inode;
};

struct cached_files {
	struct cached_file *items; /* the most cache first */
	size_t count;
	size_t nr_refused;
	bool was_read; /* even if there was none to find */
	/* A file with several names is in these once. */
	int64_t size_bytes, unplaced_bytes;
	struct placement cached;
};

/* @paths ends with NULL. Inside folders, symbolic links and mount points are not followed. */
void cached_files_read(struct cached_files *files, char *const *paths);
void cached_files_free(struct cached_files *files);

void placement_add_cache(struct placement *placement, const struct file_nodes *nodes);
