/* SPDX-License-Identifier: GPL-2.0-only */
/* A node's CPUs, memory and distances as JSON. */
#pragma once

#include "sys/host.h"
#include "util/json.h"

json_t *host_node_to_json(const struct host *host, const struct node *node);
