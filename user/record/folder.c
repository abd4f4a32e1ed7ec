// SPDX-License-Identifier: GPL-2.0-only
#include "record/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "record/replay.h"

#define UP_TO_SECONDS "numatrace-%Y%m%dT%H%M%S."

static const char *const endings[NR_SEGMENT_FORMS] = {
	[SEGMENT_PLAIN] = ".jsonl",
	[SEGMENT_COMPRESSED] = ".jsonl.zst",
	[SEGMENT_DRAFT] = ".part",
};

const char *segment_name(char *out, int64_t start_unix_ns, enum segment_form form)
{
	time_t seconds = start_unix_ns / NS_PER_S;
	struct tm utc;
	size_t length = strftime(out, SEGMENT_NAME_SIZE, UP_TO_SECONDS, gmtime_r(&seconds, &utc));

	snprintf(out + length, SEGMENT_NAME_SIZE - length, "%09lldZ%s", start_unix_ns % NS_PER_S,
		 endings[form]);
	return out;
}

bool segment_name_parse(const char *name, int64_t *start_unix_ns, enum segment_form *form)
{
	struct tm utc = {};
	const char *fraction = strptime(name, UP_TO_SECONDS, &utc);
	int64_t ns;
	char *end;

	if (!fraction || __builtin_mul_overflow(timegm(&utc), NS_PER_S, &ns) ||
	    __builtin_add_overflow(ns, strtoll(fraction, &end, 10), &ns) || ns < 0 || !*end)
		return false;
	for (*form = 0; *form < NR_SEGMENT_FORMS; (*form)++) {
		if (strcmp(end + 1, endings[*form]) != 0)
			continue;
		*start_unix_ns = ns;
		return !strcmp(name, SEGMENT_NAME(ns, *form));
	}
	return false;
}

/* No segment comes near this, so a file that unpacks to more is not worth waiting for. */
#define MOST_TEXT_BYTES GIB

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
	sort(folder->segments, folder->count, sizeof(*folder->segments), by_u64);
	for (size_t i = 0; i < folder->count; i++)
		if (!kept ||
		    folder->segments[kept - 1].start_unix_ns != folder->segments[i].start_unix_ns)
			folder->segments[kept++] = folder->segments[i];
	folder->count = kept;
	for (size_t i = 0; i < kept; i++)
		folder->segments[i].next_unix_ns =
			i + 1 < kept ? folder->segments[i + 1].start_unix_ns : INT64_MAX;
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
		/* If the clock was set back, a segment goes on past the start of the next. */
		bool may_overlap = since_unix_ns - segments[i].start_unix_ns < LONGEST_SEGMENT_NS;

		if (segments[i].start_unix_ns <= until_unix_ns &&
		    (segments[i].next_unix_ns >= since_unix_ns || may_overlap))
			segments[kept++] = segments[i];
		else
			free(segments[i].path);
	}
	folder->count = kept;
}

void folder_free(struct folder *folder)
{
	array_for_each(segment, folder->segments, folder->count)
		free(segment->path);
	free(folder->segments);
	*folder = (struct folder){};
}

int64_t segment_latest_end(const struct segment *segment)
{
	return segment->start_unix_ns +
	       MIN(segment->next_unix_ns - segment->start_unix_ns, LONGEST_SEGMENT_NS);
}

int64_t segment_sound_bytes(int fd)
{
	FILE *in = input_from_fd(fcntl(fd, F_DUPFD_CLOEXEC, 0));
	int64_t bytes = 0;
	char text[64 * KIB];

	while (!feof(in) && !ferror(in) && bytes <= MOST_TEXT_BYTES)
		bytes += (int64_t)fread(text, 1, sizeof(text), in);
	if (ferror(in) && errno != ENODATA)
		bytes = -errno;
	fclose(in);
	lseek(fd, 0, SEEK_SET);
	return bytes > MOST_TEXT_BYTES ? -EFBIG : bytes;
}

/* One of a segment's two files. */
struct form {
	char *path;
	int fd;
	int64_t bytes; /* of its text, or a negative errno */
};

static struct form open_form(const struct folder *folder, const struct segment *segment,
			     enum segment_form which)
{
	struct form form = { xasprintf("%s/%s", folder->path,
				       SEGMENT_NAME(segment->start_unix_ns, which)) };
	struct stat status;

	/* A FIFO that bears a segment's name must not hang the reader. */
	form.fd = open(form.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (form.fd < 0 || fstat(form.fd, &status))
		form.bytes = -errno;
	else if (!S_ISREG(status.st_mode))
		form.bytes = -ENOENT;
	else if (which == SEGMENT_PLAIN)
		form.bytes = status.st_size;
	else
		form.bytes = segment_sound_bytes(form.fd) ?: -ENODATA;
	return form;
}

int segment_open(const struct folder *folder, struct segment *segment, FILE **in)
{
	/* The plain file goes only once the compressed one is whole, so this order misses none. */
	struct form best = open_form(folder, segment, SEGMENT_PLAIN);
	struct form other = open_form(folder, segment, SEGMENT_COMPRESSED);

	/* Copying a folder twice leaves both, and either can be the stale one. */
	if (best.bytes == -ENOENT || (!best.bytes && other.bytes != -ENOENT) ||
	    (other.bytes > 0 && other.bytes >= best.bytes))
		SWAP(best, other);
	SWAP(segment->path, best.path);
	free(best.path);
	free(other.path);
	if (other.fd >= 0)
		close(other.fd);
	*in = best.bytes > 0 ? input_from_fd(best.fd) : NULL;
	if (!*in && best.fd >= 0)
		close(best.fd);
	return (int)MIN(best.bytes, 0);
}
