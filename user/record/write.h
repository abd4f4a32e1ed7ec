/* SPDX-License-Identifier: GPL-2.0-only */
/* The lines of a recording, which are also what -j prints. See docs/formats.md. */
#pragma once

#include "model/finding.h"
#include "model/interval.h"
#include "model/layout.h"

json_t *record_header(const struct header *header);
json_t *record_interval(const struct header *header, const struct interval *interval);
json_t *record_stall(const struct stall *stall);
json_t *record_change(const struct setting_change *change);
json_t *record_clock_step(const struct clock_step *step);
json_t *record_oom_kill(const struct oom_kill *kill);
json_t *record_finding(const struct finding *finding, bool starts, int64_t time_ns);
/* @window is the whole trace, with its rows ranked. */
json_t *record_summary(const struct window *window, const struct findings *findings,
		       int exit_status);

/* The parts of which those lines are made. Those that take an object add to it and return it. */

json_t *host_node_to_json(const struct host *host, const struct node *node);
json_t *add_service(json_t *object, const struct service *service);
