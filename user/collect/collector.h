/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The collector runs the BPF programs and turns what they count into a profile:
 *
 *	collector_start(), collector_read() as often as wanted, collector_stop().
 */
#pragma once

#include "model/profile.h"

struct collector;

struct collector_options {
	enum target_kind target;
	const int *pids; /* of processes, not threads */
	size_t nr_pids;
	uint64_t cgroup_id;
	enum grouping by;
	bool files;
	bool stalls_only;
	int64_t min_stall_ns;

	/* Each may be NULL. Single stalls are captured only if on_stall is set. */
	void (*on_stall)(void *context, const struct stall *stall);
	void (*on_oom_kill)(void *context, const struct oom_kill *kill);
	void (*on_change)(void *context, const struct setting_change *change);
	void *context;
};

/*
 * Begin counting, and fill the header of @profile but for its title. On failure,
 * complains with the cause and the remedy, and returns NULL.
 */
struct collector *collector_start(const struct collector_options *options, struct profile *profile);

/*
 * Add all that happened since the last call to @profile, and set @interval, which
 * the caller frees, to just that. Call at least once a second under heavy forking,
 * or rows get folded. Complains and returns a negative errno on failure.
 */
int collector_read(struct collector *collector, struct profile *profile, struct interval *interval);

/* The now_ns() that the profile's times count from. */
int64_t collector_started_ns(const struct collector *collector);

/* Readable when collector_poll() has single stalls or OOM kills to hand over. */
int collector_fd(const struct collector *collector);
void collector_poll(struct collector *collector, struct profile *profile);

/* False once every target process has exited. */
bool collector_has_targets(const struct collector *collector);

/* After the last read: take the last samples and finish @profile, which may be NULL. */
void collector_stop(struct collector *collector, struct profile *profile);
