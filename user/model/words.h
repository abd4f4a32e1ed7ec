/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Phrases that findings, reports, doctor and top share. Those about services come back on the
 * heap.
 */
#pragma once

#include "model/service.h"
#include "sys/host.h"

/* "node 1", or "nodes 0-1". */
char *nodes_words(const struct idset *nodes);

/* "the heap", "shared memory /dev/shm/pool", or "12 anonymous mappings". */
char *mapping_words(const struct service_mapping *mapping);
/* "12 MiB in the heap", or "all of an anonymous mapping of 48 MiB". */
char *mapping_part_words(const struct service_mapping *mapping, int64_t bytes);

/* Whether enough of it is on a slow tier for a report to say so. */
bool has_notable_slow_part(const struct service *service);

/* Whether enough of it is pinned for a device to matter, and what that means for @homes. */
bool has_notable_pins(const struct service *service);
char *pins_words(const struct service *service, const struct idset *homes);

/* "Expected remote accesses: 98% for db (12), which runs on node 0 and has ..." */
char *service_headline(const struct service *service, const struct host *host);

/* What fills a node and what to do about it, as a trace, doctor and top all say it. */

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
