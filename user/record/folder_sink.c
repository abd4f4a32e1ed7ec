// SPDX-License-Identifier: GPL-2.0-only
#include "record/folder_sink.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/line_file.h"
#include "record/segment_name.h"
#include "record/upkeep.h"

#define LARGEST_SEGMENT_BYTES (32 * MIB)
/* Deleting one segment gives up at most this small a part of either limit. */
#define SEGMENTS_PER_LIMIT 32
#define RETRY_NS NS_PER_S

/* Recordings name processes and files. An administrator may open the folder to a group. */
#define FOLDER_MODE 0700
#define SEGMENT_MODE 0640

struct folder_sink {
	struct sink sink;
	int dir_fd; /* holds the lock */
	bool created, begun;
	struct keep_limits keep, segment_limits;

	struct line_file file; /* the open segment; its fd is -1 if there is none */
	int64_t start_ns; /* of the newest segment; like all times here, Unix time */
	int64_t now_ns; /* of the newest line */

	int error; /* why lines are being lost, or 0 */
	int64_t retry_ns;
	bool upkeep_failing;
};

static int64_t open_segment(const struct folder_sink *self)
{
	return self->file.fd < 0 ? UNKNOWN : self->start_ns;
}

/* Leaves room for the open segment to fill, and for its compressed copy beside it. */
static int prune(const struct folder_sink *self)
{
	return upkeep_prune(self->dir_fd, open_segment(self), self->now_ns - self->keep.ns,
			    self->keep.bytes - 2 * self->segment_limits.bytes);
}

/* What fails here is tried again after the next segment. */
static int tidy(struct folder_sink *self)
{
	int err = upkeep_compress(self->dir_fd, open_segment(self));

	err = prune(self) ?: err;
	if (err && !self->upkeep_failing)
		complain("cannot compress or delete the old segments in %s: %s", self->sink.path,
			 strerror(-err));
	self->upkeep_failing = err;
	return err;
}

static void end_segment(struct folder_sink *self)
{
	if (self->file.fd < 0)
		return;
	close(self->file.fd);
	self->file.fd = -1;
	if (!self->file.bytes)
		unlinkat(self->dir_fd, SEGMENT_NAME(self->start_ns, SEGMENT_PLAIN), 0);
}

/* A line tells of the time since the line before, so that is when its segment starts. */
static int begin_segment(struct folder_sink *self, const struct sink_line *line, int64_t since_ns)
{
	int fd, err;

	end_segment(self);
	self->start_ns = MAX(since_ns, self->start_ns + 1);
	fd = openat(self->dir_fd, SEGMENT_NAME(self->start_ns, SEGMENT_PLAIN),
		    O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, SEGMENT_MODE);
	if (fd < 0)
		return -errno;
	self->file = (struct line_file){ .fd = fd, .is_regular = true };
	err = line_file_append(&self->file, line);
	/* A header may still fit where no line does, and such segments must not pile up. */
	if (err)
		self->file.bytes = 0;
	else
		tidy(self);
	return err;
}

static bool segment_takes(const struct folder_sink *self, const struct sink_line *line)
{
	struct stat status;

	/* If someone has deleted the segment, what is added to it is lost. */
	if (self->file.fd < 0 || fstat(self->file.fd, &status) || !status.st_nlink)
		return false;
	return self->now_ns - self->start_ns <= self->segment_limits.ns &&
	       self->file.bytes + (int64_t)strlen(line->text) <= self->segment_limits.bytes;
}

static void note_result(struct folder_sink *self, int err)
{
	if (err && !self->error)
		complain("cannot write in %s: %s; lines are lost until that passes",
			 self->sink.path, strerror(-err));
	if (!err && self->error)
		complain("recording in %s again", self->sink.path);
	self->error = err;
	if (!err)
		return;
	end_segment(self);
	/* The disk may be full of what the limits no longer allow. */
	prune(self);
	self->retry_ns = self->now_ns + RETRY_NS;
}

static int write_line(struct sink *sink, const struct sink_line *line)
{
	struct folder_sink *self = (struct folder_sink *)sink;
	int64_t since_ns = self->begun ? self->now_ns : line->unix_ns;

	self->begun = true;
	self->now_ns = MAX(self->now_ns, line->unix_ns);
	if (self->error && self->now_ns < self->retry_ns)
		return self->error;
	if (segment_takes(self, line))
		note_result(self, line_file_append(&self->file, line));
	else
		note_result(self, begin_segment(self, line, since_ns));
	return self->error;
}

static int close_folder(struct sink *sink)
{
	struct folder_sink *self = (struct folder_sink *)sink;
	int err = 0;

	end_segment(self);
	if (self->begun)
		err = tidy(self);
	else if (self->created)
		rmdir(self->sink.path);
	close(self->dir_fd);
	free(self);
	return err;
}

/* Returns the locked folder's descriptor, or complains. */
static int claim(const char *path, bool *created)
{
	int fd = -1;

	*created = !mkdir(path, FOLDER_MODE);
	if (*created || errno == EEXIST)
		fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || faccessat(fd, ".", W_OK | X_OK, AT_EACCESS))
		complain("cannot record in %s: %m; choose another folder", path);
	else if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		complain("another numatrace is recording in %s: choose another folder", path);
	else
		return fd;
	if (fd >= 0)
		close(fd);
	return -1;
}

struct sink *folder_sink_open(const char *path, struct keep_limits keep)
{
	struct folder_sink *self;
	bool created;
	int fd = claim(path, &created);

	if (fd < 0)
		return NULL;
	self = xcalloc(1, sizeof(*self));
	*self = (struct folder_sink){
		.sink = { write_line, close_folder, path },
		.dir_fd = fd,
		.created = created,
		.keep = keep,
		.segment_limits = { MIN(keep.ns / SEGMENTS_PER_LIMIT, LONGEST_SEGMENT_NS),
				    MIN(keep.bytes / SEGMENTS_PER_LIMIT, LARGEST_SEGMENT_BYTES) },
		.file.fd = -1,
	};
	return &self->sink;
}
