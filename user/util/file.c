// SPDX-License-Identifier: GPL-2.0-only
#include "util/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "util/units.h"

#define LARGEST_FILE (256 * MIB)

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
