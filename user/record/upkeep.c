// SPDX-License-Identifier: GPL-2.0-only
#include "record/upkeep.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "record/folder.h"
#include "record/segment_name.h"
#include "util/file.h"

#define CHUNK_BYTES (64 * KIB)
#define STAT_BLOCK_BYTES 512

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

/* The data is on the disk before it takes its name, since the plain file is deleted next. */
static int make_compressed(int dir_fd, int64_t start, int from, mode_t mode)
{
	const char *draft = SEGMENT_NAME(start, SEGMENT_DRAFT);
	int to = openat(dir_fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode), err;

	if (to < 0)
		return -errno;
	err = compress_file(from, to);
	if (!err && fsync(to))
		err = -errno;
	close(to);
	if (!err && renameat(dir_fd, draft, dir_fd, SEGMENT_NAME(start, SEGMENT_COMPRESSED)))
		err = -errno;
	if (err)
		remove_form(dir_fd, start, SEGMENT_DRAFT);
	return err;
}

static int compress_segment(int dir_fd, int64_t start)
{
	const char *plain = SEGMENT_NAME(start, SEGMENT_PLAIN);
	int from, err = remove_form(dir_fd, start, SEGMENT_DRAFT);
	struct stat status;

	if (err || fstatat(dir_fd, plain, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return err;
	from = openat(dir_fd, plain, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (from < 0)
		return -errno;
	if (status.st_size)
		err = make_compressed(dir_fd, start, from, status.st_mode & DEFFILEMODE);
	close(from);
	return err ?: remove_form(dir_fd, start, SEGMENT_PLAIN);
}

int upkeep_compress(int dir_fd, int64_t open_unix_ns)
{
	struct folder folder;
	int err = folder_list_at(&folder, dir_fd);

	for (size_t i = 0; i < folder.count; i++) {
		int64_t start = folder.segments[i].start_unix_ns;

		if (start != open_unix_ns)
			err = compress_segment(dir_fd, start) ?: err;
	}
	folder_free(&folder);
	return err;
}

/* A small file takes a whole block, and a new one may not have been given its blocks yet. */
static int64_t bytes_on_disk(int dir_fd, int64_t start)
{
	int64_t bytes = 0;
	struct stat status;

	for (int form = 0; form < NR_SEGMENT_FORMS; form++)
		if (!fstatat(dir_fd, SEGMENT_NAME(start, form), &status, AT_SYMLINK_NOFOLLOW))
			bytes += MAX(status.st_size, status.st_blocks * STAT_BLOCK_BYTES);
	return bytes;
}

int upkeep_prune(int dir_fd, int64_t open_unix_ns, int64_t oldest_unix_ns, int64_t bytes)
{
	struct folder folder;
	int err = folder_list_at(&folder, dir_fd);

	for (size_t i = folder.count; i--;) {
		int64_t start = folder.segments[i].start_unix_ns;

		if (start == open_unix_ns)
			continue;
		bytes -= bytes_on_disk(dir_fd, start);
		if (bytes >= 0 && start >= oldest_unix_ns)
			continue;
		for (int form = 0; form < NR_SEGMENT_FORMS; form++)
			err = remove_form(dir_fd, start, form) ?: err;
	}
	folder_free(&folder);
	return err;
}
