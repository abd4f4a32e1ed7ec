/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Compressing and deleting the finished segments of a folder. The caller holds the folder's lock.
 * Both calls leave alone the segment that starts at @open_unix_ns, which may be UNKNOWN, and any
 * file that is not named as a segment. They go on after a failure, and return its negative errno.
 */
#pragma once

#include "util/base.h"

int upkeep_compress(int dir_fd, int64_t open_unix_ns);

/* Delete the oldest until none starts before @oldest_unix_ns and they take at most @bytes. */
int upkeep_prune(int dir_fd, int64_t open_unix_ns, int64_t oldest_unix_ns, int64_t bytes);
