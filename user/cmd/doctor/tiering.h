/* SPDX-License-Identifier: GPL-2.0-only */
/* A machine's kinds of memory, and the settings that move pages between them. */
#pragma once

#include "sys/host.h"
#include "util/text.h"

struct tiering {
	struct idset devices; /* nodes without CPUs whose memory belongs to an accelerator */
	/* Of the other nodes without CPUs: */
	struct idset lower; /* those in a tier below the CPUs' own memory */
	struct idset misplaced; /* those that are slow, and in no lower tier */
	bool is_flat; /* the kernel surely has nowhere to demote to */
	bool demotes, promotes; /* by the settings alone */
	bool demotion_is_known, promotion_is_known;
	int64_t *weights; /* of weighted interleave, by position in host.nodes; each can be UNKNOWN
			   */
	bool weights_are_automatic;
};

void tiering_read(struct tiering *tiering, const struct host *host, const char *root);
void tiering_free(struct tiering *tiering);

/* "node 2" or "nodes 2-3", which lives until the end of the block. */
#define NODES_TEXT(nodes) nodes_text((char[PHRASE_SIZE]){ 0 }, nodes)
const char *nodes_text(char *out, const struct idset *nodes);

#define WEIGHT_DIR "/sys/kernel/mm/mempolicy/weighted_interleave"
#define MOST_WEIGHT 255
