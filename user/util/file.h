/* SPDX-License-Identifier: GPL-2.0-only */
/* The small files of sysfs and procfs, and the files that numatrace writes. */
#pragma once

#include <dirent.h>
#include <fts.h>

#include "util/idset.h"

/* Returns the trimmed text of the file at the formatted path, on the heap, or NULL with errno. */
char *file_read(const char *format, ...) PRINTF_LIKE(1);

/* The number that is all of the file's text, or UNKNOWN. */
int64_t file_read_number(const char *format, ...) PRINTF_LIKE(1);

/* Returns field_number() of the file's text. */
int64_t file_read_field(const char *name, const char *format, ...) PRINTF_LIKE(2);

/* The CPUs or nodes that the file lists; empty if it lists none or cannot be read. */
struct idset file_read_ids(const char *format, ...) PRINTF_LIKE(1);

/* The target of a symbolic link, on the heap, or NULL. */
char *file_read_link(const char *format, ...) PRINTF_LIKE(1);

/* If this is false, errno says why. */
bool file_exists(const char *format, ...) PRINTF_LIKE(1);

/* Write @text to a file that exists. Returns a negative errno on failure. */
int file_write(const char *text, const char *format, ...) PRINTF_LIKE(2);

/*
 * Open a regular file for reading as a process with the root @root_fd would: no symbolic link and
 * no ".." leads out of it. Returns the descriptor, or -1.
 */
int file_open_in_root(int root_fd, const char *path);

/*
 * open() for whatever a user names as an output, with O_CLOEXEC. A regular file gets mode 0600,
 * even if it existed. O_CREAT | O_DIRECTORY makes a missing folder, with mode 0700. In a folder
 * that others can write to, no symbolic link is followed, and no file of theirs is taken.
 * Sets @created, unless that is NULL. Returns the descriptor, or a negative errno.
 */
int output_open(const char *path, int flags, bool *created);
/* The words for such an errno. */
const char *output_strerror(int err);
/* The same as a stream that replaces what the file held. Complains and returns NULL on failure. */
FILE *output_stream(const char *path);

/* write(), until all is written. Returns a negative errno on failure. */
int write_whole(int fd, const void *data, size_t size);

/*
 * Set @name to each entry of the folder at the formatted path, except those that start with a
 * dot. A folder that cannot be opened has no entries.
 */
#define folder_for_each(name, ...)                                           \
	for (DIR * entries CLEANUP(folder_close) = folder_open(__VA_ARGS__); \
	     ((name) = folder_next(entries));)
DIR *folder_open(const char *format, ...) PRINTF_LIKE(1);
const char *folder_next(DIR *folder);
void folder_close(DIR **folder);

/* A walk over @folder and all the folders below it, each before those that it holds. */
FTS *subfolders_open(const char *folder);
FTSENT *subfolders_next(FTS *tree);
void subfolders_close(FTS **tree);

/* Whether @path is @folder or lies below it, by the text alone. */
bool path_is_within(const char *path, const char *folder);

/* Collect the numbers of a folder's entries that are named like "node0", for the @prefix "node". */
int file_list_ids(struct idset *ids, const char *prefix, const char *format, ...) PRINTF_LIKE(3);

/*
 * The number after the word @name, in text such as vmstat, status or meminfo.
 * A figure in kB comes back in bytes. UNKNOWN if there is none, or @text is NULL.
 */
int64_t field_number(const char *text, const char *name);
