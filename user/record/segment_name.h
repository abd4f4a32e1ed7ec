/* SPDX-License-Identifier: GPL-2.0-only */
/* A segment's files are named after its start: numatrace-20261225T021000.000000000Z.jsonl.zst */
#pragma once

#include "util/base.h"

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
