/* SPDX-License-Identifier: GPL-2.0-only */
/* What every file needs: the basics of the C library, exit statuses, error messages and memory. */
#pragma once

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))

#define KIB (1LL << 10)
#define MIB (1LL << 20)
#define GIB (1LL << 30)
#define NS_PER_US 1000LL
#define NS_PER_MS 1000000LL
#define NS_PER_S 1000000000LL

/* A figure that was not measured. It prints as "unknown" or null, never as 0. */
#define UNKNOWN (-1)

enum exit_status {
	STATUS_DONE = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_CHECK_FAILED = 3,
	STATUS_CANNOT_VERIFY = 4,
};

/* Whether systemd has connected @fd to its journal. A line can then start with a priority. */
bool is_journal(int fd);
#define JOURNAL_WARNING "<4>"
#define JOURNAL_NOTICE "<5>"

/* Print one line on stderr, made safe for a terminal. */
void log_line(const char *priority, const char *format, ...) PRINTF_LIKE(2);
#define complain(...) log_line(JOURNAL_WARNING, __VA_ARGS__)

/* Complain, and evaluate to @code: return fail(-ENOENT, "no node %d", id); */
#define fail(code, ...) (complain(__VA_ARGS__), (code))

/* These never return NULL: without memory they complain and exit. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list args) __attribute__((returns_nonnull));

/*
 * Release a variable when it goes out of scope, as the kernel's __free() does. Write these after
 * the variable's name, and always initialise it: char *text AUTO_FREE = xstrdup(name);
 */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_variable)
void free_variable(void *address_of_pointer);

/* Add a zeroed element to a heap array that only this macro grows, and point to it. */
#define APPEND(array, count) \
	((array) = array_make_room(array, count, sizeof(*(array))), &(array)[(count)++])
void *array_make_room(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

#define array_for_each(item, items, count) \
	for (typeof(*(items)) *item = (items); (item) && (item) < (items) + (count); (item)++)

/* qsort(), except that an empty array may be NULL. */
void sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *));
/* bsearch(), with the same exception. */
void *sorted_find(const void *key, const void *array, size_t count, size_t size,
		  int (*compare)(const void *, const void *));
/* The position of the first element that is not below @key, or else @count. */
size_t sorted_position(const void *key, const void *array, size_t count, size_t size,
		       int (*compare)(const void *, const void *));
/* These order numbers, or structs that begin with one. */
int by_int(const void *a, const void *b);
int by_u64(const void *a, const void *b);
#define SWAP(a, b)                        \
	do {                              \
		typeof(a) swapped_ = (a); \
		(a) = (b);                \
		(b) = swapped_;           \
	} while (0)
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* The time by one of the kernel's clocks, or UNKNOWN. */
int64_t clock_ns(clockid_t clock);
/* CLOCK_MONOTONIC, which is also the clock of the BPF programs. */
int64_t now_ns(void);
