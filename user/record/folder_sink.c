// SPDX-License-Identifier: GPL-2.0-only
/*
 * Recording into a folder: its limits, and the writing, compressing and deleting of its segments.
 */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "record/folder.h"
#include "record/write.h"
#include "util/file.h"
#include "util/json.h"
#include "util/text.h"
#include "util/units.h"

#define LARGEST_SEGMENT_BYTES (32 * MIB)
/* Deleting one segment gives up at most this small a part of either limit. */
#define SEGMENTS_PER_LIMIT 32
#define RETRY_NS NS_PER_S
#define DEFAULT_KEEP_NS (7 * DAY_NS)
#define DEFAULT_KEEP_BYTES GIB

#define SEGMENT_MODE 0600
#define LIMITS_DRAFT LIMITS_FILE ".part"
#define CHUNK_BYTES (64 * KIB)
#define STAT_BLOCK_BYTES 512
#define READ_FLAGS (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

struct folder_sink {
	struct sink sink;
	int dir_fd; /* holds the lock */
	bool created, begun, is_remembered;
	struct keep_limits keep, segment_limits;

	struct line_file file; /* the open segment; its fd is -1 if there is none */
	int64_t start_ns; /* of the newest segment; like all times here, Unix time */
	int64_t now_ns; /* of the newest line */
	int64_t stored_ns; /* of the newest that was stored */
	int64_t origin_ns; /* from which that line's times count */
	int64_t run_ns; /* when this run began, or its clock was last set back */

	int error; /* why lines are being lost, or 0 */
	int64_t retry_ns;
	bool upkeep_failing;
};

/* In a shared folder, a file counts only if its owner could delete the segments anyway. */
static bool has_a_say(int dir_fd, int fd)
{
	struct stat folder, file;

	return !fstat(dir_fd, &folder) && !fstat(fd, &file) &&
	       (!file.st_uid || file.st_uid == geteuid() || file.st_uid == folder.st_uid);
}

/* Both are 0 if the folder has no such file that can be used. */
static struct keep_limits limits_recall(int dir_fd)
{
	int fd = openat(dir_fd, LIMITS_FILE, READ_FLAGS);
	json_int_t ns = 0, bytes = 0;
	json_t *limits = NULL;

	if (fd < 0)
		return (struct keep_limits){};
	if (has_a_say(dir_fd, fd))
		limits = json_loadfd(fd, 0, NULL);
	close(fd);
	json_unpack(limits, "{s:I, s:I}", "keep_ns", &ns, "keep_bytes", &bytes);
	json_decref(limits);
	if (ns < SHORTEST_KEEP_NS || bytes < LEAST_KEEP_BYTES)
		return (struct keep_limits){};
	return (struct keep_limits){ ns, bytes };
}

/*
 * Close a draft. Unless writing it failed with @err, it takes @name once its data is on the disk.
 * Otherwise it is removed.
 */
static int finish_draft(int dir_fd, int fd, const char *draft, const char *name, int err)
{
	if (!err && (fsync(fd) || renameat(dir_fd, draft, dir_fd, name)))
		err = -errno;
	close(fd);
	if (err)
		unlinkat(dir_fd, draft, 0);
	return err;
}

/* Returns a negative errno on failure, and then leaves the old ones. */
static int limits_remember(int dir_fd, struct keep_limits keep)
{
	const char *text = PHRASE("{\"keep_ns\": %lld, \"keep_bytes\": %lld}\n", (long long)keep.ns,
				  (long long)keep.bytes);
	int fd;

	unlinkat(dir_fd, LIMITS_DRAFT, 0);
	fd = openat(dir_fd, LIMITS_DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	return finish_draft(dir_fd, fd, LIMITS_DRAFT, LIMITS_FILE,
			    write_whole(fd, text, strlen(text)));
}

/*
 * The upkeep of the finished segments. It leaves alone the open segment, and any file that is not
 * named as a segment. It goes on after a failure, and returns its negative errno.
 */

/* An empty chunk ends the frame. */
static int compress_chunk(ZSTD_CCtx *zstd, ZSTD_inBuffer *chunk, int to)
{
	ZSTD_EndDirective directive = chunk->size ? ZSTD_e_continue : ZSTD_e_end;
	char packed[CHUNK_BYTES];
	size_t unflushed;
	int err;

	do {
		ZSTD_outBuffer out = { packed, sizeof(packed) };

		unflushed = ZSTD_compressStream2(zstd, &out, chunk, directive);
		err = ZSTD_isError(unflushed) ? -ENOMEM : write_whole(to, packed, out.pos);
	} while (!err && (chunk->size ? chunk->pos < chunk->size : unflushed));
	return err;
}

static int compress_file(int from, int to)
{
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	char text[CHUNK_BYTES];
	ssize_t got;
	int err;

	if (!zstd)
		return -ENOMEM;
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
	do {
		got = read(from, text, sizeof(text));
		err = got < 0 ? -errno : compress_chunk(zstd, &(ZSTD_inBuffer){ text, got }, to);
	} while (!err && got);
	ZSTD_freeCCtx(zstd);
	return err;
}

static int remove_form(int dir_fd, int64_t start, enum segment_form form)
{
	return unlinkat(dir_fd, SEGMENT_NAME(start, form), 0) && errno != ENOENT ? -errno : 0;
}

static int64_t mtime_ns(const struct stat *status)
{
	return MIN(MAX(status->st_mtim.tv_sec, 0), INT64_MAX / NS_PER_S - 1) * NS_PER_S +
	       status->st_mtim.tv_nsec;
}

/* A segment's end is kept as its file's time of modification, so that none has to be read. */
static void segment_mark_end(int fd, int64_t unix_ns)
{
	struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
				    { unix_ns / NS_PER_S, unix_ns % NS_PER_S } };

	futimens(fd, times);
}

/* The data must be on the disk before the plain file is deleted. */
static int make_compressed(int dir_fd, int64_t start, int from, const struct stat *status)
{
	const char *draft = SEGMENT_NAME(start, SEGMENT_DRAFT);
	int to = openat(dir_fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, SEGMENT_MODE), err;

	if (to < 0)
		return -errno;
	err = compress_file(from, to);
	segment_mark_end(to, mtime_ns(status));
	return finish_draft(dir_fd, to, draft, SEGMENT_NAME(start, SEGMENT_COMPRESSED), err);
}

/* The text in the compressed file, which a stale copy of the plain one must not replace. */
static int64_t bytes_of_twin(int dir_fd, int64_t start)
{
	int fd = openat(dir_fd, SEGMENT_NAME(start, SEGMENT_COMPRESSED), READ_FLAGS);
	int64_t bytes = fd < 0 ? -errno : segment_sound_bytes(fd);

	if (fd >= 0)
		close(fd);
	return bytes == -ENOENT || bytes == -EBADMSG || bytes == -ELOOP ? 0 : bytes;
}

static int compress_segment(int dir_fd, int64_t start)
{
	const char *plain = SEGMENT_NAME(start, SEGMENT_PLAIN);
	int from, err = remove_form(dir_fd, start, SEGMENT_DRAFT);
	struct stat status;
	int64_t twin_bytes;

	if (err || fstatat(dir_fd, plain, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return err;
	twin_bytes = bytes_of_twin(dir_fd, start);
	if (twin_bytes < 0)
		return (int)twin_bytes;
	from = openat(dir_fd, plain, READ_FLAGS);
	if (from < 0)
		return -errno;
	if (status.st_size > twin_bytes)
		err = make_compressed(dir_fd, start, from, &status);
	close(from);
	return err ?: remove_form(dir_fd, start, SEGMENT_PLAIN);
}

static bool is_open(const struct folder_sink *self, const struct segment *segment)
{
	return self->file.fd >= 0 && segment->start_unix_ns == self->start_ns;
}

static int compress_segments(const struct folder_sink *self)
{
	struct folder folder CLEANUP(folder_free) = {};
	int err = folder_list_at(&folder, self->dir_fd);

	array_for_each(segment, folder.segments, folder.count)
		if (!is_open(self, segment))
			err = compress_segment(self->dir_fd, segment->start_unix_ns) ?: err;
	return err;
}

/* What a segment counts towards each limit. */
static struct keep_limits amounts_of(int dir_fd, const struct segment *segment)
{
	int64_t start = segment->start_unix_ns, end = segment_latest_end(segment), marked = 0;
	int64_t bytes = 0;
	struct stat status;

	for (int form = 0; form < NR_SEGMENT_FORMS; form++) {
		if (fstatat(dir_fd, SEGMENT_NAME(start, form), &status, AT_SYMLINK_NOFOLLOW))
			continue;
		/* A small file takes a whole block, and a new one may have no blocks yet. */
		bytes += MAX(status.st_size, status.st_blocks * STAT_BLOCK_BYTES);
		marked = MAX(marked, mtime_ns(&status));
	}
	/* A copy may have lost the mark. One long interval can outlast the longest segment. */
	if (marked >= start && (marked < end || marked == segment->next_unix_ns))
		end = marked;
	return (struct keep_limits){ end - start, bytes };
}

struct segment_sum {
	size_t count;
	struct keep_limits amounts; /* the time that they recorded, and their room on disk */
	int64_t from_unix_ns, to_unix_ns;
};

static void add_segment(struct segment_sum *sum, const struct segment *segment,
			struct keep_limits amounts)
{
	int64_t start = segment->start_unix_ns;

	sum->from_unix_ns = sum->count++ ? MIN(sum->from_unix_ns, start) : start;
	sum->to_unix_ns = MAX(sum->to_unix_ns, start + amounts.ns);
	sum->amounts.ns += amounts.ns;
	sum->amounts.bytes += amounts.bytes;
}

static struct keep_limits amounts_held(int dir_fd)
{
	struct folder folder CLEANUP(folder_free) = {};
	struct segment_sum all = {};

	folder_list_at(&folder, dir_fd);
	array_for_each(segment, folder.segments, folder.count)
		add_segment(&all, segment, amounts_of(dir_fd, segment));
	return all.amounts;
}

static int keep_or_delete(int dir_fd, const struct segment *segment, struct keep_limits *room,
			  struct segment_sum *deleted)
{
	struct keep_limits amounts = amounts_of(dir_fd, segment);
	int err = 0;

	room->ns -= amounts.ns;
	room->bytes -= amounts.bytes;
	if (room->ns >= 0 && room->bytes >= 0)
		return 0;
	for (int form = 0; form < NR_SEGMENT_FORMS; form++)
		err = remove_form(dir_fd, segment->start_unix_ns, form) ?: err;
	if (!err)
		add_segment(deleted, segment, amounts);
	return err;
}

/* Delete the oldest, and leave room for the open segment to fill and for its compressed copy. */
static int prune(const struct folder_sink *self)
{
	struct keep_limits room = { self->keep.ns,
				    self->keep.bytes - 2 * self->segment_limits.bytes };
	struct folder folder CLEANUP(folder_free) = {};
	int err = folder_list_at(&folder, self->dir_fd);
	struct segment_sum gone = {};

	if (self->file.fd >= 0)
		room.ns -= MAX(self->now_ns - self->start_ns, 0);
	/* Whatever its clock says, the present run is the newest, so it gets its room first. */
	for (int wants_present = true; wants_present >= false; wants_present--) {
		for (size_t i = folder.count; i--;) {
			const struct segment *segment = &folder.segments[i];
			bool is_present = segment->start_unix_ns >= self->run_ns &&
					  segment->start_unix_ns <= self->start_ns;

			if (is_present == wants_present && !is_open(self, segment))
				err = keep_or_delete(self->dir_fd, segment, &room, &gone) ?: err;
		}
	}
	if (gone.count)
		log_line(JOURNAL_NOTICE,
			 "%s keeps at most %s and %s: deleted %zu segment%s with %s, from %s",
			 self->sink.path, LAPSE(self->keep.ns), BYTES(self->keep.bytes), gone.count,
			 PLURAL(gone.count), LAPSE(gone.amounts.ns),
			 CLOCK_SPAN(0, gone.from_unix_ns, gone.to_unix_ns));
	return err;
}

/* What fails here is tried again after the next segment. */
static int tidy(struct folder_sink *self)
{
	int err = self->is_remembered ? 0 : limits_remember(self->dir_fd, self->keep);

	self->is_remembered = !err;
	err = compress_segments(self) ?: err;
	err = prune(self) ?: err;
	if (err && !self->upkeep_failing)
		complain("cannot compress or delete the old segments in %s, or save its limits: %s",
			 self->sink.path, strerror(-err));
	self->upkeep_failing = err;
	return err;
}

static void end_segment(struct folder_sink *self)
{
	if (self->file.fd < 0)
		return;
	segment_mark_end(self->file.fd, self->stored_ns);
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
		log_line(JOURNAL_NOTICE, "recording in %s again", self->sink.path);
	self->error = err;
	if (!err) {
		self->stored_ns = self->now_ns;
		return;
	}
	end_segment(self);
	/* The disk may be full of what the limits no longer allow. */
	prune(self);
	self->retry_ns = self->now_ns + RETRY_NS;
}

/* A segment's header says from when its times count, so a step of the clock ends it. */
static void follow_clock(struct folder_sink *self, const struct sink_line *line)
{
	int64_t step_ns = line->origin_unix_ns - self->origin_ns;

	end_segment(self);
	self->now_ns = self->begun ? self->now_ns + step_ns : line->unix_ns;
	self->origin_ns = line->origin_unix_ns;
	self->retry_ns = 0;
	if (!self->begun || step_ns < 0) {
		self->run_ns = self->now_ns;
		self->start_ns = self->now_ns - 1;
	}
	self->begun = true;
}

static int write_line(struct sink *sink, const struct sink_line *line)
{
	struct folder_sink *self = (struct folder_sink *)sink;
	int64_t since_ns;

	if (!self->begun || line->origin_unix_ns != self->origin_ns)
		follow_clock(self, line);
	since_ns = self->now_ns;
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
	int fd = output_open(path, O_RDONLY | O_CREAT | O_DIRECTORY, created);

	if (fd < 0 || faccessat(fd, ".", W_OK | X_OK, AT_EACCESS))
		complain("cannot record in %s: %s; choose another folder", path,
			 output_strerror(fd < 0 ? fd : -errno));
	else if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		complain("another numatrace is recording in %s: choose another folder", path);
	else
		return fd;
	if (fd >= 0)
		close(fd);
	return -1;
}

/* A folder that does not remember its limits may have had any, so it keeps what it holds. */
static struct keep_limits limits_by_contents(int dir_fd, const char *path, struct keep_limits given)
{
	struct keep_limits held = amounts_held(dir_fd);
	struct keep_limits keep = { given.ns ?: DEFAULT_KEEP_NS,
				    given.bytes ?: DEFAULT_KEEP_BYTES };
	bool is_longer = !given.ns && held.ns > DEFAULT_KEEP_NS + 2 * LONGEST_SEGMENT_NS;
	bool is_larger = !given.bytes && held.bytes > DEFAULT_KEEP_BYTES;

	if (is_longer)
		keep.ns = roundup(held.ns, DAY_NS);
	if (is_larger)
		keep.bytes = roundup(held.bytes + 2 * LARGEST_SEGMENT_BYTES, GIB);
	if (is_longer || is_larger)
		complain(
			"%s holds %s in %s, so it keeps %s and %s; --keep and --keep-size change that",
			path, LAPSE(held.ns), BYTES(held.bytes), LAPSE(keep.ns), BYTES(keep.bytes));
	return keep;
}

struct sink *folder_sink_open(const char *path, struct keep_limits keep)
{
	struct keep_limits before;
	struct folder_sink *self;
	bool created;
	int fd = claim(path, &created);

	if (fd < 0)
		return NULL;
	before = limits_recall(fd);
	keep = (struct keep_limits){ keep.ns ?: before.ns, keep.bytes ?: before.bytes };
	if (!keep.ns || !keep.bytes)
		keep = limits_by_contents(fd, path, keep);
	self = xcalloc(1, sizeof(*self));
	*self = (struct folder_sink){
		.sink = { write_line, close_folder, path },
		.dir_fd = fd,
		.created = created,
		.is_remembered = keep.ns == before.ns && keep.bytes == before.bytes,
		.keep = keep,
		.segment_limits = { MIN(keep.ns / SEGMENTS_PER_LIMIT, LONGEST_SEGMENT_NS),
				    MIN(keep.bytes / SEGMENTS_PER_LIMIT, LARGEST_SEGMENT_BYTES) },
		.file.fd = -1,
	};
	return &self->sink;
}
