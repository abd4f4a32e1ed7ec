/* SPDX-License-Identifier: GPL-2.0-only */
/* The memory that an experiment offers to reclaim. */
#pragma once

#include "cmd/verify/bench.h"
#include "cmd/verify/case.h"
#include "sys/pages.h"

struct filling {
	enum fill_kind kind;
	int64_t bytes;
	int fd; /* of the kinds that are files */
	struct region region; /* of the kinds that are mapped */
	struct region shared; /* beside anonymous memory */
	int64_t slab_bytes_before, dentries_before, dentries; /* of slab */
};

#define NO_FILLING ((struct filling){ .fd = -1 })

/* Fill @bytes of the home node, to which the caller is bound. Returns a negative errno. */
int filling_create(struct filling *filling, const struct bench *bench, enum fill_kind kind,
		   int64_t bytes);
/* How much of it is still in memory, found without touching it; or a negative errno. */
int64_t filling_resident_bytes(const struct filling *filling, const struct bench *bench);
void filling_destroy(struct filling *filling, const struct bench *bench);
