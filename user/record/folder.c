// SPDX-License-Identifier: GPL-2.0-only
#include "record/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/input.h"
#include "record/segment_name.h"

static int add_entries(struct folder *folder, int dir_fd)
{
	struct dirent **entries;
	int count = scandirat(dir_fd, ".", &entries, NULL, NULL);

	if (count < 0)
		return -errno;
	for (int i = 0; i < count; i++) {
		enum segment_form form;
		int64_t start;

		if (segment_name_parse(entries[i]->d_name, &start, &form))
			APPEND(folder->segments, folder->count)->start_unix_ns = start;
		free(entries[i]);
	}
	free(entries);
	return 0;
}

static int by_start(const void *a, const void *b)
{
	const struct segment *first = a, *second = b;

	return COMPARE(first->start_unix_ns, second->start_unix_ns);
}

int folder_list_at(struct folder *folder, int dir_fd)
{
	size_t kept = 0;
	int err = 0;

	*folder = (struct folder){};
	/* One pass can miss both names of a segment that is compressed while it runs. */
	for (int pass = 0; !err && pass < 2; pass++)
		err = add_entries(folder, dir_fd);
	if (err) {
		folder_free(folder);
		return err;
	}
	sort(folder->segments, folder->count, sizeof(*folder->segments), by_start);
	for (size_t i = 0; i < folder->count; i++)
		if (!kept || by_start(&folder->segments[kept - 1], &folder->segments[i]))
			folder->segments[kept++] = folder->segments[i];
	folder->count = kept;
	return 0;
}

int folder_list(struct folder *folder, const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), err = -errno;

	*folder = (struct folder){};
	if (fd >= 0) {
		err = folder_list_at(folder, fd);
		close(fd);
	}
	folder->path = path;
	return err ? fail(err, "cannot open %s: %s", path, strerror(-err)) : 0;
}

void folder_narrow(struct folder *folder, int64_t since_unix_ns, int64_t until_unix_ns)
{
	struct segment *segments = folder->segments;
	size_t kept = 0;

	for (size_t i = 0; i < folder->count; i++) {
		int64_t end = i + 1 < folder->count ? segments[i + 1].start_unix_ns : INT64_MAX;
		/* If the clock was set back, a segment goes on past the start of the next. */
		bool may_overlap = since_unix_ns - segments[i].start_unix_ns < LONGEST_SEGMENT_NS;

		if (segments[i].start_unix_ns <= until_unix_ns &&
		    (end >= since_unix_ns || may_overlap))
			segments[kept++] = segments[i];
		else
			free(segments[i].path);
	}
	folder->count = kept;
}

void folder_free(struct folder *folder)
{
	for (size_t i = 0; i < folder->count; i++)
		free(folder->segments[i].path);
	free(folder->segments);
	*folder = (struct folder){};
}

static int open_form(const struct folder *folder, struct segment *segment, enum segment_form form)
{
	free(segment->path);
	segment->path =
		xasprintf("%s/%s", folder->path, SEGMENT_NAME(segment->start_unix_ns, form));
	/* A FIFO that bears a segment's name must not hang the reader. */
	return open(segment->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int segment_open(const struct folder *folder, struct segment *segment, FILE **in)
{
	/* The plain file goes only once the compressed one is whole, so this order misses none. */
	int fd = open_form(folder, segment, SEGMENT_PLAIN);
	struct stat status;

	*in = NULL;
	if (fd < 0 && errno == ENOENT)
		fd = open_form(folder, segment, SEGMENT_COMPRESSED);
	if (fd < 0)
		return errno == ENOENT ? -ENOENT : fail(-EIO, "cannot open %s: %m", segment->path);
	if (!fstat(fd, &status) && !status.st_size) {
		close(fd);
		return -ENOENT;
	}
	*in = input_from_fd(fd);
	return 0;
}
