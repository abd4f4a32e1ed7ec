// SPDX-License-Identifier: GPL-2.0-only
#include "record/line_file.h"

#include <unistd.h>

#include "util/file.h"

/* As logrotate's copytruncate does. */
static bool was_truncated(const struct line_file *file)
{
	return file->is_regular && lseek(file->fd, 0, SEEK_END) < file->bytes;
}

static int append(struct line_file *file, const char *text)
{
	size_t length = strlen(text);
	int err = write_whole(file->fd, text, length);

	if (!err)
		file->bytes += (int64_t)length;
	else if (file->is_regular && !was_truncated(file) && ftruncate(file->fd, file->bytes))
		return -errno;
	return err;
}

static int begin_with(struct line_file *file, const struct sink_line *line)
{
	file->bytes = 0;
	if (file->is_regular && ftruncate(file->fd, 0))
		return -errno;
	return append(file, line->header) ?: append(file, line->text);
}

int line_file_append(struct line_file *file, const struct sink_line *line)
{
	int err;

	if (!file->bytes || was_truncated(file))
		err = begin_with(file, line);
	else
		err = append(file, line->text);
	/* A truncation between the check and the write left the line without a header. */
	while (!err && was_truncated(file))
		err = begin_with(file, line);
	return err;
}
