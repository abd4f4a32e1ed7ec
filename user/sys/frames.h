/* SPDX-License-Identifier: GPL-2.0-only */
/* The physical pages behind a process's addresses. Only root is told their numbers. */
#pragma once

#include "util/base.h"

/* No process has this frame, which is also what the kernel shows to those who may not know. */
#define NO_FRAME 0

/* Both return a file descriptor, or a negative errno. */
int frames_open_pagemap(int pid);
int frames_open_flags(void);

/* NO_FRAME if nothing is in memory at @address. */
uint64_t frame_at(int pagemap_fd, uint64_t address);

/*
 * The frame by which the kernel tracks the use of @frame, which is the first of a huge page.
 * NO_FRAME if it tracks none, because the page is on no LRU list. That is so for hugetlb pages.
 * @is_huge is set for a transparent huge page of anonymous or shared memory.
 */
uint64_t frame_tracked_as(int flags_fd, uint64_t frame, bool *is_huge);

/* Orders an array of frames, for sort() and bsearch(). */
int frames_compare(const void *a, const void *b);
