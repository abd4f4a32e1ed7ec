/* SPDX-License-Identifier: GPL-2.0-only */
/* The set of target processes: seeded from /proc, then kept by the fork and exit hooks. */
#pragma once

#include "util/base.h"

/* Add these processes and their present descendants to the map. The hooks must be live. */
int targets_seed(int map_fd, const int *pids, size_t count);
bool targets_remain(int map_fd);
bool targets_include(int map_fd, int pid);
