/* SPDX-License-Identifier: GPL-2.0-only */
/* Pin all the threads of some processes, while threads and forks come and go. */
#pragma once

#include "util/idset.h"

/* This includes their children since @listed_ns, a now_ns(). Returns a negative errno on failure.
 */
int affinity_set_all(const int *pids, size_t count, int64_t listed_ns, const struct idset *cpus);
