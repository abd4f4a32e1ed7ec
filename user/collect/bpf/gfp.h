/* SPDX-License-Identifier: GPL-2.0-only */
/* Which bit means what in the flags of a request for memory. They move between kernels. */
#pragma once

#include "bpf/records.h"
#include "collect/bpf/btf.h"

struct gfp_layout {
	const char *name; /* NULL while the layout is not known */
	uint8_t direct_reclaim, kswapd_reclaim, no_reserves, hardwall, this_node, no_warning,
		tries_hard, write;
};

/* From 6.8 on the bits are an enum, which the kernel's BTF has. */
struct gfp_layout gfp_layout_in(const struct kernel_types *types);

/* The layout of the older kernels that is called @name, or that @user_gfp fits. */
struct gfp_layout gfp_layout_named(const char *name);
struct gfp_layout gfp_layout_fitting(uint32_t user_gfp);

/* Whether in this layout @gfp is an ordinary request for a process's memory. */
bool gfp_is_for_user(const struct gfp_layout *layout, uint32_t gfp);

/* For a layout that is not known, masks that put every request in the most ordinary class. */
struct gfp_masks gfp_masks_of(const struct gfp_layout *layout);

#define GFP_BITS 32

struct gfp_names {
	const char *bits[GFP_BITS]; /* such as "__GFP_MOVABLE", on the heap; NULL if not known */
};

void gfp_names_read(struct gfp_names *names, const struct gfp_layout *layout);
void gfp_names_free(struct gfp_names *names);
