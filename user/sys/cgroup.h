/* SPDX-License-Identifier: GPL-2.0-only */
/* From what a user calls a cgroup to its folder. */
#pragma once

#include "util/base.h"

/* Where cgroup v2 is mounted, on the heap; NULL if it is not. */
char *cgroup_mount(void);

/*
 * @path is absolute, or relative to the cgroup v2 mount as in /proc/PID/cgroup.
 * Returns the folder on the heap, or complains and returns NULL.
 */
char *cgroup_folder(const char *path);

/* Whether the cgroup at @folder is the one with this id, or below it. */
bool cgroup_is_within(const char *folder, uint64_t id);
