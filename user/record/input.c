// SPDX-License-Identifier: GPL-2.0-only
/* From stored bytes to plain text, and from that to JSON Lines, one bounded line at a time. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "record/reader.h"

#define MAGIC_BYTES 4
#define GZIP_ONLY (MAX_WBITS + 16)

/* One layer of packing. A segment that was then sent through gzip has two. */
struct input {
	int fd;
	struct input *outer; /* what this layer reads from, or NULL for the descriptor */
	enum { NOT_BEGUN, PLAIN, GZIP, ZSTD } packing;
	z_stream gzip;
	ZSTD_DStream *zstd;
	bool is_in_frame, has_ended;
	int error; /* an errno, which every further read gives too */
	size_t at, length; /* in stored */
	unsigned char stored[64 * KIB];
};

static ssize_t read_plain(void *context, char *out, size_t size);

static void read_stored(struct input *input)
{
	char *end = (char *)input->stored + input->length;
	size_t room = sizeof(input->stored) - input->length;
	ssize_t got = input->outer ? read_plain(input->outer, end, room) :
				     TEMP_FAILURE_RETRY(read(input->fd, end, room));

	if (got < 0)
		input->error = errno;
	input->has_ended = got <= 0;
	input->length += MAX(got, 0);
}

static void begin(struct input *input)
{
	const unsigned char *bytes = input->stored;
	uint32_t magic;

	/* No magic number has a newline, and a pipe may have nothing more to give for now. */
	while (input->length < MAGIC_BYTES && !input->has_ended &&
	       !memchr(bytes, '\n', input->length))
		read_stored(input);
	magic = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
	input->packing = PLAIN;
	if (bytes[0] == 0x1f && bytes[1] == 0x8b) {
		input->packing = GZIP;
		if (inflateInit2(&input->gzip, GZIP_ONLY) != Z_OK)
			input->error = ENOMEM;
	} else if (magic == ZSTD_MAGICNUMBER ||
		   (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
		input->packing = ZSTD;
		input->zstd = ZSTD_createDStream();
		if (!input->zstd)
			input->error = ENOMEM;
	}
}

static size_t unpack_gzip(struct input *input, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
	z_stream *gzip = &input->gzip;
	int result;

	gzip->next_in = input->stored + in->pos;
	gzip->avail_in = (uInt)(in->size - in->pos);
	gzip->next_out = out->dst;
	gzip->avail_out = (uInt)out->size;
	result = inflate(gzip, Z_NO_FLUSH);
	in->pos = in->size - gzip->avail_in;
	out->pos = out->size - gzip->avail_out;
	if (result == Z_STREAM_END)
		inflateReset(gzip);
	else if (result != Z_OK && result != Z_BUF_ERROR)
		input->error = EBADMSG;
	return result != Z_STREAM_END;
}

/* Turn some of what is stored into text, and return the length of that. */
static size_t unpack(struct input *input, char *text, size_t size)
{
	ZSTD_inBuffer in = { input->stored, input->length, input->at };
	ZSTD_outBuffer out = { text, MIN(size, MIB) };
	size_t unfinished = 0;

	if (input->packing == GZIP) {
		unfinished = unpack_gzip(input, &in, &out);
	} else if (input->packing == ZSTD) {
		unfinished = ZSTD_decompressStream(input->zstd, &out, &in);
		if (ZSTD_isError(unfinished))
			input->error = EBADMSG;
	} else {
		out.pos = MIN(size, in.size - in.pos);
		memcpy(text, input->stored + in.pos, out.pos);
		in.pos += out.pos;
	}
	input->is_in_frame = unfinished;
	input->at = in.pos;
	return out.pos;
}

static ssize_t read_plain(void *context, char *out, size_t size)
{
	struct input *input = context;

	if (input->packing == NOT_BEGUN)
		begin(input);
	while (!input->error) {
		bool has_more = input->at < input->length || input->is_in_frame;
		size_t got = has_more ? unpack(input, out, size) : 0;

		if (got)
			return (ssize_t)got;
		if (input->error || input->at < input->length)
			continue;
		if (input->has_ended && !input->is_in_frame)
			return 0;
		input->at = input->length = 0;
		if (input->has_ended)
			input->error = ENODATA;
		else
			read_stored(input);
	}
	errno = input->error;
	return -1;
}

static int close_input(void *context)
{
	struct input *input = context;

	if (input->outer)
		close_input(input->outer);
	else
		close(input->fd);
	inflateEnd(&input->gzip);
	ZSTD_freeDStream(input->zstd);
	free(input);
	return 0;
}

FILE *input_from_fd(int fd)
{
	cookie_io_functions_t functions = { .read = read_plain, .close = close_input };
	struct input *input = xcalloc(1, sizeof(*input));
	FILE *in = fopencookie(input, "r", functions);

	input->outer = xcalloc(1, sizeof(*input));
	input->outer->fd = fd;
	if (!in)
		exit(fail(STATUS_FAILED, "out of memory"));
	return in;
}

FILE *input_open(const char *path)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) :
				     fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);

	if (fd < 0 && errno == EACCES)
		return fail(NULL,
			    "cannot open %s: %m; only its owner can read a recording, so try sudo",
			    path);
	return fd < 0 ? fail(NULL, "cannot open %s: %m", path) : input_from_fd(fd);
}

const char *input_strerror(int err)
{
	if (err == ENODATA)
		return "its compressed data is cut short";
	return err == EBADMSG ? "its compressed data is damaged" : strerror(err);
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

#define CHUNK_BYTES (64 * KIB)

struct line_buffers {
	struct parser parser;
	char *line;
	size_t length, capacity;
	size_t at, filled; /* in the chunk, which has only NULs beyond what is filled */
	char chunk[CHUNK_BYTES + 1];
};

void reader_refuse(struct reader *reader, const char *format, ...)
{
	va_list args;

	if (*reader->problem)
		return;
	va_start(args, format);
	vsnprintf(reader->problem, sizeof(reader->problem), format, args);
	va_end(args);
}

/* Unlike fread(), fgets() does not wait for more of a pipe than one line. */
static bool fill_chunk(struct reader *reader)
{
	struct line_buffers *buffers = reader->buffers;
	char *chunk = buffers->chunk, *newline;

	if (buffers->at < buffers->filled)
		return true;
	memset(chunk, 0, buffers->filled);
	buffers->at = buffers->filled = 0;
	if (ferror(reader->in) || !fgets(chunk, CHUNK_BYTES + 1, reader->in)) {
		if (ferror(reader->in))
			reader_refuse(reader, "cannot be read: %s", input_strerror(errno));
		return false;
	}
	/* The text itself can hold NULs, so its length is found in other ways. */
	newline = memchr(chunk, '\n', CHUNK_BYTES);
	buffers->filled = newline ? newline + 1 - chunk : CHUNK_BYTES;
	while (feof(reader->in) && buffers->filled > 1 && !chunk[buffers->filled - 1])
		buffers->filled--;
	return true;
}

/* Gives '\n' for each of LF, CRLF and CR. */
static int next_byte(struct reader *reader)
{
	struct line_buffers *buffers = reader->buffers;
	int c = fill_chunk(reader) ? (unsigned char)buffers->chunk[buffers->at++] : EOF;

	if (c == '\r') {
		if (fill_chunk(reader) && buffers->chunk[buffers->at] == '\n')
			buffers->at++;
		c = '\n';
	}
	reader->line_ends += c == '\n';
	return c;
}

/* Pass over blank lines and byte-order marks. */
static int next_visible_byte(struct reader *reader)
{
	for (;;) {
		int c = next_byte(reader);

		if (c == 0xef && next_byte(reader) == 0xbb && next_byte(reader) == 0xbf)
			continue;
		if (c != ' ' && c != '\t' && c != '\n')
			return c;
	}
}

static void add_to_line(struct line_buffers *buffers, const char *text, size_t length)
{
	if (buffers->length + length >= buffers->capacity) {
		buffers->capacity = 2 * (buffers->length + length);
		buffers->line = xreallocarray(buffers->line, buffers->capacity, 1);
	}
	memcpy(buffers->line + buffers->length, text, length);
	buffers->length += length;
	buffers->line[buffers->length] = '\0';
}

/* A NUL ends a line too, because a crash can leave NULs where data should be. */
static void read_rest_of_line(struct reader *reader)
{
	struct line_buffers *buffers = reader->buffers;

	while (buffers->length <= MAX_LINE_BYTES && fill_chunk(reader)) {
		const char *text = buffers->chunk + buffers->at;
		size_t length = strchrnul(text, '\r') - text;

		length -= length && text[length - 1] == '\n';
		add_to_line(buffers, text, length);
		buffers->at += length;
		if (buffers->at < buffers->filled) {
			next_byte(reader);
			return;
		}
	}
}

static bool nothing_follows(struct reader *reader)
{
	for (int64_t nuls = 0; nuls < MAX_LINE_BYTES; nuls++) {
		int c = next_visible_byte(reader);

		if (c)
			return c == EOF;
	}
	return false;
}

static const char *guess_from(int first_byte)
{
	switch (first_byte) {
	case 0xfd: /* xz */
		return "it looks compressed with xz: unpack it first";
	case 0xfe:
	case 0xff:
		return "it looks like UTF-16: convert it with iconv -f UTF-16 -t UTF-8";
	default:
		return "it is no JSON object";
	}
}

static void refuse_unless_torn(struct reader *reader, const char *problem)
{
	if (nothing_follows(reader))
		reader->torn = true;
	else
		reader_refuse(reader, "%s", problem);
}

static const struct parsed *parse_line(struct reader *reader)
{
	struct line_buffers *buffers = reader->buffers;
	const struct parsed *object = parse_json(&buffers->parser, buffers->line);

	if (!object && !buffers->parser.stops_short)
		reader_refuse(reader, "%s", buffers->parser.problem);
	else if (buffers->length > MAX_LINE_BYTES)
		reader_refuse(reader, "longer than the limit of %lld MiB", MAX_LINE_BYTES / MIB);
	else if (!object)
		refuse_unless_torn(reader, "an object stops short: if it is spread over lines, "
					   "join them with jq -c");
	return *reader->problem ? NULL : object;
}

const struct parsed *reader_next(struct reader *reader)
{
	int first;

	reader->buffers = reader->buffers ?: xcalloc(1, sizeof(*reader->buffers));
	first = next_visible_byte(reader);
	reader->line = reader->line_ends + 1;
	if (!first)
		refuse_unless_torn(reader, guess_from(first));
	else if (first != EOF && first != '{')
		reader_refuse(reader, "%s", guess_from(first));
	if (first != '{' || *reader->problem)
		return NULL;
	reader->buffers->length = 0;
	add_to_line(reader->buffers, "{", 1);
	read_rest_of_line(reader);
	return parse_line(reader);
}

void reader_free(struct reader *reader)
{
	if (!reader->buffers)
		return;
	free(reader->buffers->parser.values);
	free(reader->buffers->line);
	free(reader->buffers);
	reader->buffers = NULL;
}
