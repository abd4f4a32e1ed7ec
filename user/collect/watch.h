/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine during a trace: its nodes and settings, read again for each batch. */
#pragma once

#include "collect/bpf/skeleton.h"
#include "model/profile.h"

/* Sample the nodes into @interval, with the growth of their counters since the last call. */
void watch_nodes(struct host *now, struct interval *interval);

/* Read the settings again, and call @changed for each that differs. */
void watch_settings(struct host *now, int64_t time_ns,
		    void (*changed)(void *context, const struct setting_change *change),
		    void *context);

/* Tell the BPF programs what they cannot cheaply read for themselves. */
void watch_publish(const struct host *now, struct numatrace_bpf *bpf);
/* The same for the watermarks, which change rarely and are slow to read on a large machine. */
void watch_publish_room(const struct host *now, struct numatrace_bpf *bpf);
