/* SPDX-License-Identifier: GPL-2.0-only */
/* Tell the BPF programs what they cannot cheaply read for themselves. */
#pragma once

#include "collect/bpf/skeleton.h"
#include "sys/host.h"

/* The reclaim mode, and each node's CPUs and free memory. */
void publish_machine(const struct host *now, struct numatrace_bpf *bpf);
/* How much a node must have free to have room, and how to sample it. This is slow to read on a
 * large machine. */
void publish_room(const struct host *now, struct numatrace_bpf *bpf);
