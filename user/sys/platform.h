/* SPDX-License-Identifier: GPL-2.0-only */
/* What kind of machine this is, as far as that decides how its nodes behave. */
#pragma once

#include "sys/host.h"

/* Whether any hypervisor shows itself under @root. */
bool platform_is_virtual(const char *root);

/*
 * Whether @host has too few nodes for another reason than that some are hidden. Its sockets may
 * share one bus, or be mere clusters of cores, or a node may be offline.
 */
bool platform_explains_few_nodes(const struct host *host, const char *root);

/*
 * The distance up to which a request may reclaim on a node that it falls back to. No file shows
 * it, so it is inferred from the CPU. UNKNOWN if that cannot be read.
 */
int platform_reclaim_distance(const char *root);
