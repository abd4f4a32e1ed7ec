// SPDX-License-Identifier: GPL-2.0-only
/* The sinks that are one file, which are the recording of -o and the metrics, and their writers. */
#include <fcntl.h>
#include <libgen.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "record/write.h"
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

struct file_sink {
	struct sink sink;
	struct line_file file;
	bool created, begun;
	int error;
};

static int write_line(struct sink *sink, const struct sink_line *line)
{
	struct file_sink *self = (struct file_sink *)sink;

	if (self->error)
		return self->error;
	self->begun = true;
	self->error = line_file_append(&self->file, line);
	if (!self->error)
		return 0;
	close(self->file.fd);
	return fail(self->error, "cannot write %s: %s; the recording ends here", self->sink.path,
		    strerror(-self->error));
}

static int close_file(struct sink *sink)
{
	struct file_sink *self = (struct file_sink *)sink;
	int err = self->error;

	if (self->created && !self->begun)
		unlink(self->sink.path);
	if (!err && close(self->file.fd))
		err = fail(-EIO, "cannot write %s: %m", self->sink.path);
	free(self);
	return err;
}

struct sink *file_sink_open(const char *path)
{
	bool created, is_regular;
	int fd = output_open(path, O_WRONLY | O_APPEND | O_CREAT, &created);
	struct file_sink *self;
	struct stat status;

	if (fd < 0)
		return fail(NULL, "cannot write %s: %s; choose another file", path,
			    output_strerror(fd));
	is_regular = !fstat(fd, &status) && S_ISREG(status.st_mode);
	if (is_regular && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		close(fd);
		return fail(NULL, "another numatrace is recording to %s: choose another file",
			    path);
	}
	self = xcalloc(1, sizeof(*self));
	*self = (struct file_sink){
		.sink = { write_line, close_file, path },
		.file = { .fd = fd, .is_regular = is_regular },
		.created = created,
	};
	return &self->sink;
}

struct metrics_sink {
	struct sink sink;
	bool failing;
};

static void cannot_write(const char *path, int err)
{
	complain("cannot write %s: %s; choose another file", path,
		 err == -EINVAL ? "not a regular file" : output_strerror(err));
}

/* Closes @fd. */
static int fill(int fd, const char *text)
{
	/* The exporter runs as another user. */
	int err = fchmod(fd, 0644) ? -errno : write_whole(fd, text, strlen(text));

	return close(fd) ? -errno : err;
}

/* It is opened for each write, since a folder may be removed and made again. */
static int open_folder_of(const char *path)
{
	return output_open(dirname(strdupa(path)), O_PATH | O_DIRECTORY, NULL);
}

static int replace_in(int folder, const char *name, const char *text)
{
	/* The draft's name does not end in .prom, so the exporter passes it by. */
	char *draft AUTO_FREE = xasprintf("%s.%llx", name, (long long)now_ns());
	struct stat old;
	int fd, err;

	/* Renaming over /dev/null or /dev/stdout would destroy it. */
	if (!fstatat(folder, *name ? name : ".", &old, AT_SYMLINK_NOFOLLOW) &&
	    !S_ISREG(old.st_mode))
		return S_ISDIR(old.st_mode) ? -EISDIR : -EINVAL;
	fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	err = fd < 0 ? -errno : fill(fd, text);
	if (!err && renameat(folder, draft, folder, name))
		err = -errno;
	if (err && fd >= 0)
		unlinkat(folder, draft, 0);
	return err;
}

static int replace(const char *path, const char *text)
{
	const char *slash = strrchr(path, '/');
	int folder = open_folder_of(path), err;

	if (folder < 0)
		return folder;
	err = replace_in(folder, slash ? slash + 1 : path, text);
	close(folder);
	return err;
}

static int write_metrics(struct sink *sink, const struct sink_line *line)
{
	struct metrics_sink *self = (struct metrics_sink *)sink;
	int err = replace(sink->path, line->text);

	/* A full disk may pass: keep trying, and say so once. */
	if (err && !self->failing)
		cannot_write(sink->path, err);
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
	int folder = open_folder_of(path), err = folder;
	struct metrics_sink *self;

	if (folder >= 0) {
		err = faccessat(folder, ".", W_OK, 0) ? -errno : 0;
		close(folder);
	}
	if (err) {
		cannot_write(path, err);
		return NULL;
	}
	self = xcalloc(1, sizeof(*self));
	self->sink = (struct sink){ write_metrics, close_metrics, path, .replaces = true };
	return &self->sink;
}

/* The thread that feeds one sink from a bounded queue. */

#define PATIENCE_NS (3 * NS_PER_S)

struct queued {
	STAILQ_ENTRY(queued) link;
	struct writer_line line;
	char *new_header; /* NULL if it is that of the entry before */
	size_t bytes;
};

struct writer {
	struct sink *sink;
	pthread_t thread;
	size_t queue_bytes;
	const char *path;
	bool replaces;
	char *new_header; /* waits for the next line that finds room */

	/* The lock guards all that follows, and is never held while the sink is called. */
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_closed;
	STAILQ_HEAD(, queued) queue;
	size_t queued_bytes;
	int64_t lost, untold;
	bool finishing, closed;
	int error;
};

static void count_lost(struct writer *writer, const struct writer_line *line)
{
	if (writer->replaces || !*line->text)
		return;
	writer->lost++;
	writer->untold += 1 + line->tells_of;
}

static struct queued *dequeue(struct writer *writer)
{
	struct queued *entry = STAILQ_FIRST(&writer->queue);

	if (entry) {
		STAILQ_REMOVE_HEAD(&writer->queue, link);
		writer->queued_bytes -= entry->bytes;
	}
	return entry;
}

static void entry_free(struct queued *entry)
{
	if (!entry)
		return;
	free(entry->line.text);
	free(entry->new_header);
	free(entry);
}

/* Returns NULL once the writer is finishing and the queue is empty. */
static struct queued *await_entry(struct writer *writer)
{
	struct queued *entry;

	pthread_mutex_lock(&writer->lock);
	while (STAILQ_EMPTY(&writer->queue) && !writer->finishing)
		pthread_cond_wait(&writer->has_work, &writer->lock);
	entry = dequeue(writer);
	pthread_mutex_unlock(&writer->lock);
	return entry;
}

static void store(struct writer *writer, const struct writer_line *line, const char *header)
{
	struct sink_line stored = { line->text, header ?: "", line->unix_ns, line->origin_unix_ns };
	int err = writer->sink->write(writer->sink, &stored);

	if (!err)
		return;
	pthread_mutex_lock(&writer->lock);
	count_lost(writer, line);
	writer->error = writer->error ?: err;
	pthread_mutex_unlock(&writer->lock);
}

static void *feed_sink(void *context)
{
	struct writer *writer = context;
	struct queued *entry;
	char *header = NULL;
	int err;

	while ((entry = await_entry(writer))) {
		if (entry->new_header)
			SWAP(header, entry->new_header);
		store(writer, &entry->line, header);
		entry_free(entry);
	}
	free(header);
	err = writer->sink->close(writer->sink);

	pthread_mutex_lock(&writer->lock);
	writer->error = writer->error ?: err;
	writer->closed = true;
	pthread_cond_signal(&writer->has_closed);
	pthread_mutex_unlock(&writer->lock);
	return NULL;
}

struct writer *writer_start(struct sink *sink, size_t queue_bytes)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));
	sigset_t all, before;
	int err;

	writer->sink = sink;
	writer->path = sink->path;
	writer->replaces = sink->replaces;
	writer->queue_bytes = queue_bytes;
	STAILQ_INIT(&writer->queue);
	pthread_mutex_init(&writer->lock, NULL);
	pthread_cond_init(&writer->has_work, NULL);
	pthread_cond_init(&writer->has_closed, NULL);

	/* The thread inherits this mask, so that every signal goes to the caller. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&writer->thread, NULL, feed_sink, writer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!err)
		return writer;
	sink->close(sink);
	free(writer);
	return fail(NULL, "cannot start a thread to write files: %s", strerror(err));
}

void writer_set_header(struct writer *writer, char *header)
{
	free(writer->new_header);
	writer->new_header = header;
}

static void enqueue(struct writer *writer, const struct writer_line *line)
{
	struct queued *entry = xcalloc(1, sizeof(*entry));

	if (writer->replaces)
		entry_free(dequeue(writer));
	entry->line = *line;
	entry->new_header = writer->new_header;
	writer->new_header = NULL;
	entry->bytes = sizeof(*entry) + strlen(line->text) + strlen(entry->new_header ?: "");
	writer->queued_bytes += entry->bytes;
	STAILQ_INSERT_TAIL(&writer->queue, entry, link);
}

void writer_add(struct writer *writer, struct writer_line line)
{
	size_t limit = line.is_detail ? writer->queue_bytes / 2 : writer->queue_bytes;

	pthread_mutex_lock(&writer->lock);
	/* The line that crosses the limit is let in, so that no line is too long to be written. */
	if (writer->replaces || writer->queued_bytes < limit) {
		enqueue(writer, &line);
	} else {
		count_lost(writer, &line);
		free(line.text);
	}
	pthread_mutex_unlock(&writer->lock);
	pthread_cond_signal(&writer->has_work);
}

static int64_t take(struct writer *writer, int64_t *counter)
{
	int64_t count;

	pthread_mutex_lock(&writer->lock);
	count = *counter;
	*counter = 0;
	pthread_mutex_unlock(&writer->lock);
	return count;
}

int64_t writer_take_lost(struct writer *writer)
{
	return take(writer, &writer->lost);
}

int64_t writer_take_untold(struct writer *writer)
{
	return take(writer, &writer->untold);
}

void writer_finish(struct writer *writer, char *last)
{
	pthread_mutex_lock(&writer->lock);
	if (last)
		enqueue(writer, &(struct writer_line){ .text = last });
	writer->finishing = true;
	pthread_mutex_unlock(&writer->lock);
	pthread_cond_signal(&writer->has_work);
}

bool writer_wait(struct writer *writer, int64_t timeout_ns)
{
	int64_t deadline_ns = now_ns() + timeout_ns;
	struct timespec deadline = { deadline_ns / NS_PER_S, deadline_ns % NS_PER_S };
	bool closed;
	int err = 0;

	pthread_mutex_lock(&writer->lock);
	while (!writer->closed && !err)
		err = pthread_cond_clockwait(&writer->has_closed, &writer->lock, CLOCK_MONOTONIC,
					     &deadline);
	closed = writer->closed;
	pthread_mutex_unlock(&writer->lock);
	return closed;
}

int writer_free(struct writer *writer)
{
	int err;

	writer_finish(writer, NULL);
	if (!writer_wait(writer, PATIENCE_NS))
		complain("still writing %s, which is slow or frozen: Ctrl-C gives up",
			 writer->path);
	pthread_join(writer->thread, NULL);
	err = writer->error;
	free(writer->new_header);
	free(writer);
	return err;
}
