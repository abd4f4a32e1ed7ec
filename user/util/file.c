// SPDX-License-Identifier: GPL-2.0-only
#include "util/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/text.h"
#include "util/units.h"

#define LARGEST_FILE (256 * MIB)
/* Two errors that open() never gives stand for the refusals of output_open(). */
#define EPLANTED_LINK EXDEV
#define EPLANTED_FILE ENOTUNIQ

/* A path that does not fit becomes empty, so that opening it fails. */
#define FORMAT_PATH(path, format)                                            \
	do {                                                                 \
		va_list args;                                                \
		va_start(args, format);                                      \
		if (vsnprintf(path, sizeof(path), format, args) >= PATH_MAX) \
			(path)[0] = '\0';                                    \
		va_end(args);                                                \
	} while (0)

static char *trim(char *text)
{
	size_t lead = strspn(text, " \t\r\n"), length = strlen(text + lead);

	while (length && isspace((unsigned char)text[lead + length - 1]))
		length--;
	memmove(text, text + lead, length);
	text[length] = '\0';
	return text;
}

char *file_read(const char *format, ...)
{
	size_t size = 4096, used = 0;
	char path[PATH_MAX], *text;
	ssize_t got;
	int fd, err;

	FORMAT_PATH(path, format);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return NULL;
	text = xcalloc(size, 1);
	while ((got = read(fd, text + used, size - used - 1)) > 0 && used < LARGEST_FILE) {
		used += got;
		if (used > size / 2) {
			size *= 2;
			text = xreallocarray(text, size, 1);
		}
	}
	err = got > 0 ? EFBIG : errno;
	close(fd);
	if (got) {
		free(text);
		errno = err;
		return NULL;
	}
	text[used] = '\0';
	return trim(text);
}

int64_t file_read_number(const char *format, ...)
{
	char path[PATH_MAX], *text AUTO_FREE = NULL;
	int64_t value;

	FORMAT_PATH(path, format);
	text = file_read("%s", path);
	return !text || parse_integer(text, 0, INT64_MAX, &value) ? UNKNOWN : value;
}

int64_t file_read_field(const char *name, const char *format, ...)
{
	char path[PATH_MAX], *text AUTO_FREE = NULL;

	FORMAT_PATH(path, format);
	text = file_read("%s", path);
	return field_number(text, name);
}

struct idset file_read_ids(const char *format, ...)
{
	char path[PATH_MAX], *text AUTO_FREE = NULL;

	FORMAT_PATH(path, format);
	text = file_read("%s", path);
	return idset_of_list(text);
}

char *file_read_link(const char *format, ...)
{
	char path[PATH_MAX], target[PATH_MAX] = "";

	FORMAT_PATH(path, format);
	return readlink(path, target, sizeof(target) - 1) < 0 ? NULL : xstrdup(target);
}

bool file_exists(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return !access(path, F_OK);
}

int file_write(const char *text, const char *format, ...)
{
	char path[PATH_MAX];
	int fd, err;

	FORMAT_PATH(path, format);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return err;
}

DIR *folder_open(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return opendir(path);
}

const char *folder_next(DIR *folder)
{
	const struct dirent *entry;

	while (folder && (entry = readdir(folder)))
		if (entry->d_name[0] != '.')
			return entry->d_name;
	return NULL;
}

void folder_close(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

int file_open_in_root(int root_fd, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int found = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how)), fd = -1;
	struct stat status;

	if (found < 0)
		return -1;
	/* Merely opening a device can set it off. */
	if (!fstat(found, &status) && S_ISREG(status.st_mode))
		fd = open(PHRASE("/proc/self/fd/%d", found), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(found);
	return fd;
}

static bool others_can_write(const struct stat *folder)
{
	return folder->st_mode & (S_IWGRP | S_IWOTH) ||
	       (folder->st_uid && folder->st_uid != geteuid());
}

/* Its owner could read what we write, and a hard link can lead anywhere. */
static bool is_planted(const struct stat *file, const struct stat *folder)
{
	return others_can_write(folder) && !S_ISDIR(file->st_mode) &&
	       (file->st_nlink > 1 ||
		(file->st_uid && file->st_uid != geteuid() && file->st_uid != folder->st_uid));
}

static int take_over(int fd, const struct stat *status, int flags)
{
	/* FAT has no modes, and a user may write to a file without owning it. */
	if (status->st_mode & 077 && fchmod(fd, 0600) && errno != EPERM)
		return -errno;
	return flags & O_TRUNC && ftruncate(fd, 0) ? -errno : 0;
}

/* Open one entry of @folder that is no symbolic link. */
static int open_entry(int folder, const struct stat *folder_status, const char *name, int flags,
		      bool *created)
{
	int plain = (flags & ~(O_CREAT | O_TRUNC)) | O_NOFOLLOW | O_CLOEXEC, fd = -1, err = 0;
	struct stat status;

	if (flags & O_CREAT) {
		if (flags & O_DIRECTORY)
			*created = !mkdirat(folder, name, 0700);
		else
			*created = (fd = openat(folder, name, plain | O_CREAT | O_EXCL, 0600)) >= 0;
		if (!*created && (errno != EEXIST || flags & O_EXCL))
			return -errno;
	}
	/* Look before opening too, because a FIFO would block. */
	if (fd < 0 && !fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) &&
	    is_planted(&status, folder_status))
		return -EPLANTED_FILE;
	if (fd < 0)
		fd = openat(folder, name, plain & ~O_EXCL);
	if (fd < 0)
		return -errno;
	if (*created)
		return fd;
	if (fstat(fd, &status) || is_planted(&status, folder_status))
		err = -EPLANTED_FILE;
	else if (S_ISREG(status.st_mode))
		err = take_over(fd, &status, flags);
	if (err)
		close(fd);
	return err ?: fd;
}

/*
 * Take the first name off @path, and return a descriptor of what it names in @folder. The text of
 * a symbolic link is put in its place instead, and the descriptor is where that text starts from.
 */
static int walk_one_name(int folder, char **path, int flags, bool *created, int *links)
{
	char *whole AUTO_FREE = *path, *rest = whole + strspn(whole, "/"), target[PATH_MAX] = "";
	const char *name = strsep(&rest, "/");
	struct statfs filesystem;
	struct stat status;
	int fd;

	if (rest && !rest[strspn(rest, "/")] && flags & O_DIRECTORY)
		rest = NULL;
	*path = rest ? xstrdup(rest) : NULL;
	flags = rest ? O_PATH | O_DIRECTORY : flags;
	if (fstat(folder, &status) || fstatfs(folder, &filesystem))
		return -errno;
	if (readlinkat(folder, name, target, sizeof(target) - 1) < 0)
		return open_entry(folder, &status, *name ? name : ".", flags, created);
	if (others_can_write(&status))
		return -EPLANTED_LINK;
	if (++*links > MAXSYMLINKS)
		return -ELOOP;
	if (filesystem.f_type == PROC_SUPER_MAGIC) {
		/* Only the kernel can follow these, as from /dev/stdout to a pipe. */
		fd = openat(folder, name, (flags & ~O_CREAT) | O_CLOEXEC);
	} else {
		free(*path);
		*path = rest ? xasprintf("%s/%s", target, rest) : xstrdup(target);
		fd = openat(folder, *target == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
	}
	return fd < 0 ? -errno : fd;
}

int output_open(const char *path, int flags, bool *created)
{
	int fd = *path ? open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC) : -1, links = 0;
	char *rest AUTO_FREE = xstrdup(path);
	bool is_new = false;

	if (fd < 0)
		fd = *path ? -errno : -ENOENT;
	while (fd >= 0 && rest) {
		int folder = fd;

		fd = walk_one_name(folder, &rest, flags, &is_new, &links);
		close(folder);
	}
	/* A caller that takes back what it made must not remove the user's link. */
	if (created)
		*created = is_new && readlink(path, &(char){ 0 }, 1) < 0;
	return fd;
}

const char *output_strerror(int err)
{
	if (err == -EPLANTED_LINK)
		return "it leads through a symbolic link in a folder that others can write to";
	if (err == -EPLANTED_FILE)
		return "it is another user's file, or a hard link, in a folder that others can "
		       "write to";
	return strerror(-err);
}

FILE *output_stream(const char *path)
{
	int fd = output_open(path, O_WRONLY | O_CREAT | O_TRUNC, NULL);
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");

	if (!out)
		complain("cannot write %s: %s", path, output_strerror(fd < 0 ? fd : -errno));
	return out;
}

int write_whole(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t more =
			TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));

		if (more < 0)
			return -errno;
		done += more;
	}
	return 0;
}

int file_list_ids(struct idset *ids, const char *prefix, const char *format, ...)
{
	size_t length = strlen(prefix);
	char path[PATH_MAX];
	const char *name;
	int64_t id;

	*ids = (struct idset){};
	FORMAT_PATH(path, format);
	folder_for_each(name, "%s", path)
		if (!strncmp(name, prefix, length) &&
		    !parse_integer(name + length, 0, IDSET_SIZE - 1, &id))
			idset_add(ids, (int)id);
	return access(path, R_OK) ? -errno : 0;
}

int64_t field_number(const char *text, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = text; at && (at = strstr(at, name)); at += length) {
		const char *digits = at + length + strspn(at + length, ": \t");
		long long value;
		char *end;

		if ((at > text && !isspace((unsigned char)at[-1])) || digits == at + length ||
		    !isdigit((unsigned char)*digits))
			continue;
		errno = 0;
		value = strtoll(digits, &end, 10);
		if (errno ||
		    (!strncmp(end, " kB", 3) && __builtin_mul_overflow(value, KIB, &value)))
			return UNKNOWN;
		return value;
	}
	return UNKNOWN;
}

FTS *subfolders_open(const char *folder)
{
	return fts_open((char *[]){ (char *)folder, NULL },
			FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
}

FTSENT *subfolders_next(FTS *tree)
{
	FTSENT *entry;

	while (tree && (entry = fts_read(tree)))
		if (entry->fts_info == FTS_D)
			return entry;
	return NULL;
}

void subfolders_close(FTS **tree)
{
	if (*tree)
		fts_close(*tree);
}

bool path_is_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return !strncmp(path, folder, length) && (!path[length] || path[length] == '/');
}
