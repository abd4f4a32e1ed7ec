// SPDX-License-Identifier: GPL-2.0-only
#include "record/input.h"

#include <archive.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

struct input {
	int fd;
	struct archive *archive;
	bool begun, ended;
	int error; /* an errno, which every further read gives too */
	const char *text; /* what is left of the library's last block */
	size_t length;
	char stored[64 * KIB];
};

/* The library replaces a failed read's errno with its own, so it is kept here. */
static la_ssize_t read_stored(struct archive *archive, void *context, const void **block)
{
	struct input *input = context;
	ssize_t got = TEMP_FAILURE_RETRY(read(input->fd, input->stored, sizeof(input->stored)));

	(void)archive;
	if (got < 0)
		input->error = errno;
	*block = input->stored;
	return got;
}

static int begin(struct input *input)
{
	struct archive_entry *entry;

	input->begun = true;
	archive_read_support_filter_gzip(input->archive);
	archive_read_support_filter_zstd(input->archive);
	archive_read_support_format_empty(input->archive);
	archive_read_support_format_raw(input->archive);
	return archive_read_open(input->archive, input, NULL, read_stored, NULL) ?:
		       archive_read_next_header(input->archive, &entry);
}

/* Unlike archive_read_data(), this does not wait for more than a pipe has delivered. */
static void next_block(struct input *input)
{
	int result = input->begun ? ARCHIVE_OK : begin(input);
	const void *block = NULL;
	size_t length = 0;
	la_int64_t offset;

	result = result ?: archive_read_data_block(input->archive, &block, &length, &offset);
	input->text = block;
	input->length = result ? 0 : length;
	input->ended = result != ARCHIVE_OK;
	if (result < 0 && !input->error)
		input->error = EBADMSG;
}

static ssize_t read_text(void *context, char *out, size_t size)
{
	struct input *input = context;

	while (!input->length && !input->ended)
		next_block(input);
	if (!input->length) {
		errno = input->error;
		return input->error ? -1 : 0;
	}
	size = MIN(size, input->length);
	memcpy(out, input->text, size);
	input->text += size;
	input->length -= size;
	return (ssize_t)size;
}

static int close_input(void *context)
{
	struct input *input = context;

	archive_read_free(input->archive);
	close(input->fd);
	free(input);
	return 0;
}

FILE *input_from_fd(int fd)
{
	cookie_io_functions_t functions = { .read = read_text, .close = close_input };
	struct input *input = xcalloc(1, sizeof(*input));
	FILE *in = fopencookie(input, "r", functions);

	input->fd = fd;
	input->archive = archive_read_new();
	if (!in || !input->archive)
		exit(fail(STATUS_FAILED, "out of memory"));
	return in;
}

FILE *input_open(const char *path)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) :
				     fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);

	return fd < 0 ? fail(NULL, "cannot open %s: %m", path) : input_from_fd(fd);
}

const char *input_strerror(int err)
{
	return err == EBADMSG ? "its compressed data is damaged or cut short" : strerror(err);
}

bool input_holds_recording(const char *path)
{
	struct stat status;
	char start[64];
	bool damaged;
	FILE *in;
	int fd;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	in = input_from_fd(fd);
	start[fread(start, 1, sizeof(start) - 1, in)] = '\0';
	damaged = ferror(in);
	fclose(in);
	return damaged || start[strspn(start, "\xef\xbb\xbf \t\r\n")] == '{';
}
