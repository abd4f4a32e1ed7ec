// SPDX-License-Identifier: GPL-2.0-only
#include "record/metrics_sink.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/file.h"

struct metrics_sink {
	struct sink sink;
	bool failing;
};

static void cannot_write(const char *path, int err)
{
	complain("cannot write %s: %s; choose another file", path,
		 err == EINVAL ? "not a regular file" : strerror(err));
}

/* Closes @fd. */
static int fill(int fd, const char *text)
{
	/* The exporter runs as another user. */
	int err = fchmod(fd, 0644) ? -errno : write_whole(fd, text, strlen(text));

	return close(fd) ? -errno : err;
}

static int replace(const char *path, const char *text)
{
	struct stat old;
	char *draft;
	int fd, err;

	/* Renaming over /dev/null or /dev/stdout would destroy it. */
	if (!lstat(path, &old) && !S_ISREG(old.st_mode))
		return S_ISDIR(old.st_mode) ? -EISDIR : -EINVAL;
	/* The draft's name does not end in .prom, so the exporter passes it by. */
	draft = xasprintf("%s.XXXXXX", path);
	fd = mkostemp(draft, O_CLOEXEC);
	err = fd < 0 ? -errno : fill(fd, text);
	if (!err && rename(draft, path))
		err = -errno;
	if (err && fd >= 0)
		unlink(draft);
	free(draft);
	return err;
}

static int write_metrics(struct sink *sink, const struct sink_line *line)
{
	struct metrics_sink *self = (struct metrics_sink *)sink;
	int err = replace(sink->path, line->text);

	/* A full disk may pass: keep trying, and say so once. */
	if (err && !self->failing)
		cannot_write(sink->path, -err);
	self->failing = err;
	return err;
}

static int close_metrics(struct sink *sink)
{
	free(sink);
	return 0;
}

struct sink *metrics_sink_open(const char *path)
{
	struct metrics_sink *self;

	if (access(dirname(strdupa(path)), W_OK)) {
		cannot_write(path, errno);
		return NULL;
	}
	self = xcalloc(1, sizeof(*self));
	self->sink = (struct sink){ write_metrics, close_metrics, path, .replaces = true };
	return &self->sink;
}
