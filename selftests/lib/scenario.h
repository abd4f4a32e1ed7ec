/* SPDX-License-Identifier: GPL-2.0-only */
/* The one header that a test of the tracer needs to include. */
#pragma once

#include "lib/guest_only.h"
#include "lib/harness.h"
#include "lib/stage.h"

/* A test that starts from the state of stage_reset(). */
#define SCENARIO(name)                                              \
	static void name##_body(struct __test_metadata *_metadata); \
	TEST(name)                                                  \
	{                                                           \
		NEEDS_GUEST();                                      \
		stage_reset();                                      \
		name##_body(_metadata);                             \
	}                                                           \
	static void name##_body(struct __test_metadata *_metadata)
