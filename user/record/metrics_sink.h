/* SPDX-License-Identifier: GPL-2.0-only */
/* The file of --prometheus. Each write replaces it in one step, so no reader sees half of it. */
#pragma once

#include "record/sink.h"

/* @path must outlive the sink. Changes nothing. Complains and returns NULL on failure. */
struct sink *metrics_sink_open(const char *path);
