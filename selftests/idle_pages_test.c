// SPDX-License-Identifier: GPL-2.0-only
/* Check --hot with idle-page tracking. */
// tier: slow
// kernels: idle-pages
#define METHOD "idle_pages"
#define NEEDS_METHOD() ASSERT_EQ(0, access("/sys/kernel/mm/page_idle/bitmap", W_OK))

#include "lib/hot.h"

TEST_HARNESS_MAIN
