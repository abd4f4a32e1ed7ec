/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether the time has come for the hooks that wait. */
#pragma once

#include "collect/bpf/hooks.h"

/* @summoned is what the programs have called for, by enum summons. */
bool occasion_is_due(enum occasion occasion, const uint8_t *summoned);
bool occasion_is_due_at_start(enum occasion occasion, bool is_left_on);
