/* SPDX-License-Identifier: GPL-2.0-only */
/* Bringing a node to its watermark, and then asking it for more. */
#pragma once

#include "cmd/verify/bench.h"
#include "cmd/verify/result.h"
#include "sys/pages.h"

/* Each returns a negative errno on failure, and leaves the memory that it took in a region. */

/* Take the free memory of @node, in mode 0, until new pages land elsewhere. */
int squeeze_node(const struct bench *bench, int node, struct region *ballast);

/* Make the case's request of @bytes, and note in @seen where it landed. */
int make_request(const struct bench *bench, const struct verify_case *c, int64_t bytes,
		 struct region *region, struct observation *seen);
