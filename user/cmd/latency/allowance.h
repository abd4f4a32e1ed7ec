/* SPDX-License-Identifier: GPL-2.0-only */
/* How much more memory the cgroups of this process let it have. */
#pragma once

#include "util/base.h"

/* UNKNOWN if no limit can be seen. */
int64_t allowance_bytes(void);

/* The same for the cgroup at @path in the hierarchy at @mount, which may be of either version. */
int64_t allowance_under(const char *mount, const char *path);
