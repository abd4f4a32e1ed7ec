/* SPDX-License-Identifier: GPL-2.0-only */
/* What kind of machine this is, as far as that decides what its sockets say about its nodes. */
#pragma once

#include "sys/host.h"

/* Whether any hypervisor shows itself under @root. */
bool platform_is_virtual(const char *root);

/*
 * Whether @host has too few nodes for another reason than that some are hidden. Its sockets may
 * share one bus, or be mere clusters of cores, or a node may be offline.
 */
bool platform_explains_few_nodes(const struct host *host, const char *root);
