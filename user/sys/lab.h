/* SPDX-License-Identifier: GPL-2.0-only */
/* The calls of numatrace_lab.ko. Each returns a negative errno on failure. */
#pragma once

#include "kmod/numatrace_lab.h"
#include "sys/pages.h"

#define LAB_DEVICE "/dev/" LAB_NAME

/* Returns a file descriptor, or -EPROTO if the module speaks another version. */
int lab_open(void);
/* Why lab_open() failed, with the remedy. */
const char *lab_open_error(int err);

/* Make @request, whose nodes field is filled in here, and add its blocks to @landed. */
int lab_allocate(int lab, struct lab_alloc *request, struct placement *landed);
int lab_hold_at(int lab, int node, int64_t headroom_bytes);
int lab_release_all(int lab);
/* Add the cached pages among the file's first @bytes to @cached. */
int lab_locate_cache(int lab, int fd, int64_t bytes, struct placement *cached);
