/* SPDX-License-Identifier: GPL-2.0-only */
/* What fills a node and what to do about it, as a trace, doctor and top all say it. */
#pragma once

#include "sys/host.h"

/* "reclaimable slab" */
const char *holding_words(enum holding holding);

/* "380 MiB of reclaimable slab and 40 MiB of page cache": the notable parts, on the heap. */
char *contents_phrase(const struct contents *contents);
/* The same with every part that has over a hundredth of what is in use. */
char *contents_full_phrase(const struct contents *contents);
/* "mysqld (2214) with 2 GiB and the slab cache dentry with 150 MiB" on the heap, or NULL. */
char *owners_phrase(const struct contents *contents);
/* The same for those whose memory is mostly this holding. */
char *owners_phrase_of(const struct contents *contents, enum holding holding);

/* Whether the node has more of it than a healthy one would. Some holdings never are. */
bool contents_is_suspect(const struct contents *contents, enum holding holding);
/* What is most worth shrinking. Memory that serves no process directly counts from less. */
enum holding contents_culprit(const struct contents *contents);
/* How to shrink it, in whole sentences without figures. */
const char *holding_advice(enum holding holding);
