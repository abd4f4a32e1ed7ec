/* SPDX-License-Identifier: GPL-2.0-only */
/* Find the pages of a hugetlbfs file, whether or not any process has them mapped. */
#pragma once

#include "util/base.h"

/* Returns the node of the huge page that holds @offset, -ENOENT for a hole, or another error. */
int huge_pool_node(int fd, int64_t offset);
/* The same after an attempt to move that page to node @to. */
int huge_pool_move(int fd, int64_t offset, int to);
