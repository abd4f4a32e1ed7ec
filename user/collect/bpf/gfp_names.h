/* SPDX-License-Identifier: GPL-2.0-only */
/* The name of each flag of a request for memory. */
#pragma once

#include "collect/bpf/gfp.h"

#define GFP_BITS 32

struct gfp_names {
	const char *bits[GFP_BITS]; /* such as "__GFP_MOVABLE", on the heap; NULL if not known */
};

void gfp_names_read(struct gfp_names *names, const struct gfp_layout *layout);
void gfp_names_free(struct gfp_names *names);
