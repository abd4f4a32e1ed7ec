/* SPDX-License-Identifier: GPL-2.0-only */
/* The folder that --record writes: the names of its segments, and how to list and open them. */
#pragma once

#include "util/clock.h"

/* A segment's files are named after its start: numatrace-20261225T021000.000000000Z.jsonl.zst */

#define SEGMENT_NAME_SIZE 64
#define LONGEST_SEGMENT_NS (NS_PER_S * 60 * 15)

enum segment_form {
	SEGMENT_PLAIN,
	SEGMENT_COMPRESSED,
	SEGMENT_DRAFT, /* being compressed */
	NR_SEGMENT_FORMS,
};

/* Gives a string that lives until the end of the block. */
#define SEGMENT_NAME(start, form) segment_name((char[SEGMENT_NAME_SIZE]){ 0 }, start, form)
const char *segment_name(char *out, int64_t start_unix_ns, enum segment_form form);

/* Accepts exactly the names that segment_name() makes. */
bool segment_name_parse(const char *name, int64_t *start_unix_ns, enum segment_form *form);

/* The segments in a folder that --record writes, or is still writing. */

struct segment {
	int64_t start_unix_ns; /* never negative; comes first, for by_u64() */
	int64_t next_unix_ns; /* the start of the one after it, or INT64_MAX */
	char *path; /* of the file that segment_open() last tried, or NULL before that */
};

struct folder {
	const char *path;
	struct segment *segments; /* oldest first */
	size_t count;
};

/* Opens no segment. @path must outlive the list. Complains on failure; no segments is none. */
int folder_list(struct folder *folder, const char *path);
/* The same for an open folder, without a word. Returns a negative errno on failure. */
int folder_list_at(struct folder *folder, int dir_fd);
/* Leave in the list only the segments that can overlap this span. */
void folder_narrow(struct folder *folder, int64_t since_unix_ns, int64_t until_unix_ns);
void folder_free(struct folder *folder);

/* Until when the segment can have lasted, as far as the names tell. */
int64_t segment_latest_end(const struct segment *segment);

/*
 * How much text a compressed segment holds that can be trusted, or a negative errno. The checksum
 * comes last, so this unpacks all of it. It leaves @fd at the start.
 */
int64_t segment_sound_bytes(int fd);

/*
 * Set @in to the segment's plain text, as input_open() does, or return a negative errno.
 * That is -ENOENT if it has been deleted since the listing. @in is NULL if it is empty.
 */
int segment_open(const struct folder *folder, struct segment *segment, FILE **in);
