/* SPDX-License-Identifier: GPL-2.0-only */
/* An open file that holds a header and whole lines, whatever happens to it meanwhile. */
#pragma once

#include "record/sink.h"

struct line_file {
	int fd; /* opened with O_APPEND */
	bool is_regular;
	int64_t bytes; /* written so far */
};

/*
 * Append the line, after the header if the file is new or someone has truncated it.
 * On failure it takes back what it wrote of the line, and returns a negative errno.
 */
int line_file_append(struct line_file *file, const struct sink_line *line);
