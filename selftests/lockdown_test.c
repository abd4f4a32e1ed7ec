// SPDX-License-Identifier: GPL-2.0-only
/* Lockdown cannot be undone, so it gets a guest of its own. */
// guest: --append lockdown=confidentiality
#include "lib/child.h"
#include "lib/harness.h"
#include "util/file.h"

TEST(a_locked_down_kernel_is_named_and_traced_from_its_counters)
{
	struct child tracer;

	if (!strstr(file_read("/proc/cmdline"), "lockdown=confidentiality"))
		SKIP(return, "the kernel is not locked down");
	tracer = run("numatrace -d 1s");
	EXPECT_EQ(0, tracer.status);
	EXPECT_CONTAINS(tracer.err, "locked down");
	EXPECT_CONTAINS(tracer.err, "lockdown=integrity");
	EXPECT_CONTAINS(tracer.err, "going on from the kernel's counters");
	EXPECT_CONTAINS(tracer.out, "Traced without BPF");
}

TEST_HARNESS_MAIN
