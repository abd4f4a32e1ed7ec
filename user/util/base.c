// SPDX-License-Identifier: GPL-2.0-only
#include "util/base.h"

#include <sys/stat.h>
#include <unistd.h>

#include "util/text.h"

bool is_journal(int fd)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;

	return stream && !fstat(fd, &status) &&
	       !strcmp(stream, PHRASE("%llu:%llu", (unsigned long long)status.st_dev,
				      (unsigned long long)status.st_ino));
}

void log_line(const char *priority, const char *format, ...)
{
	char line[1024], safe[4 * sizeof(line)];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	fprintf(stderr, "%snumatrace: %s\n", is_journal(STDERR_FILENO) ? priority : "",
		text_escape(safe, sizeof(safe), line));
}

static void *or_exit(void *memory)
{
	if (!memory)
		exit(fail(STATUS_FAILED, "out of memory"));
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return or_exit(calloc(count ?: 1, size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return or_exit(reallocarray(old, count ?: 1, size));
}

char *xstrdup(const char *text)
{
	return or_exit(strdup(text));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	return or_exit(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void free_variable(void *address_of_pointer)
{
	free(*(void **)address_of_pointer);
}

void *array_make_room(void *array, size_t count, size_t size)
{
	/* The capacity is the next power of two, so it need not be stored. */
	if (!(count & (count - 1)))
		array = xreallocarray(array, 2 * count, size);
	memset((char *)array + count * size, 0, size);
	return array;
}

int by_int(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

int by_u64(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count)
		qsort(array, count, size, compare);
}

void *sorted_find(const void *key, const void *array, size_t count, size_t size,
		  int (*compare)(const void *, const void *))
{
	return count ? bsearch(key, array, count, size, compare) : NULL;
}

size_t sorted_position(const void *key, const void *array, size_t count, size_t size,
		       int (*compare)(const void *, const void *))
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare(key, (const char *)array + middle * size) > 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int64_t clock_ns(clockid_t clock)
{
	struct timespec time;

	return clock_gettime(clock, &time) ? UNKNOWN : time.tv_sec * NS_PER_S + time.tv_nsec;
}

int64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}
