/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's test harness, with a time limit that suits emulation. */
#pragma once

#include "util/base.h"

#include <kselftest_harness.h>

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 900

/* Expect @seen within @percent of @expected, and log both whatever the verdict. */
#define EXPECT_WITHIN(seen, expected, percent)                                               \
	do {                                                                                 \
		long long seen_ = (seen), expected_ = (expected);                            \
		TH_LOG("%s is %lld, against %lld", #seen, seen_, expected_);                 \
		EXPECT_LE(llabs(seen_ - expected_) * 100, expected_ * (long long)(percent)); \
	} while (0)

#define EXPECT_CONTAINS(text, part)                     \
	EXPECT_TRUE(strstr(text, part))                 \
	{                                               \
		TH_LOG("no \"%s\" in: %s", part, text); \
	}
