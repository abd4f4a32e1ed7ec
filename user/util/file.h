/* SPDX-License-Identifier: GPL-2.0-only */
/* The small files of sysfs and procfs. */
#pragma once

#include "util/base.h"
#include "util/idset.h"

/* The text at the formatted path, on the heap, without space around it; or NULL with errno. */
char *file_read(const char *format, ...) PRINTF_LIKE(1);

/* The number that is all of the file's text, or UNKNOWN. */
int64_t file_read_number(const char *format, ...) PRINTF_LIKE(1);

/* Write @text to a file that exists. Returns a negative errno on failure. */
int file_write(const char *text, const char *format, ...) PRINTF_LIKE(2);

/* Collect the N of each entry of the folder that is named @prefix N. */
int file_list_ids(struct idset *ids, const char *prefix, const char *format, ...) PRINTF_LIKE(3);

/*
 * The number after the word @name, in text such as vmstat, status or meminfo.
 * A figure in kB comes back in bytes. UNKNOWN if there is none, or @text is NULL.
 */
int64_t field_number(const char *text, const char *name);
