/* SPDX-License-Identifier: GPL-2.0-only */
/* Paths for what the kernel side knows by number. Each result is on the heap, or NULL. */
#pragma once

#include "bpf/records.h"
#include "util/base.h"

/* @mountinfo is the text of /proc/self/mountinfo. */
char *path_of_file(const struct file_name *name, const char *mountinfo);

/* Relative to the @mount of its hierarchy, with a leading slash. */
char *path_of_cgroup(const char *mount, uint64_t id);
