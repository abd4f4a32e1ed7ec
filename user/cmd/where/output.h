/* SPDX-License-Identifier: GPL-2.0-only */
/* A snapshot of processes and files, as text and as JSON. */
#pragma once

#include "cmd/where/snapshot.h"
#include "model/finding.h"

void snapshot_print(const struct snapshot *snapshot, const struct findings *findings, FILE *out);
json_t *snapshot_to_json(const struct snapshot *snapshot, const struct findings *findings);
