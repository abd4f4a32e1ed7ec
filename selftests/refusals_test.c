// SPDX-License-Identifier: GPL-2.0-only
/* Check that bad input gets one line naming the cause and the remedy, and destroys nothing. */
#include "lib/scenario.h"

static void expect_refusal(struct __test_metadata *_metadata, int status, const char *cause,
			   const char *command)
{
	struct child child = run("%s", command);

	TH_LOG("%s -> %s", command, child.err);
	EXPECT_EQ(status, child.status);
	EXPECT_CONTAINS(child.err, cause);
	EXPECT_STREQ("\n", strchrnul(child.err, '\n'));
	EXPECT_STREQ("", child.out);
}

SCENARIO(wrong_usage_exits_2)
{
	expect_refusal(_metadata, 2, "got no PID", "numatrace -p $(true)");
	expect_refusal(_metadata, 2, "got no PID", "numatrace -p $(true) -d 1s");
	expect_refusal(_metadata, 2, "got no PID", "numatrace -p ''");
	expect_refusal(_metadata, 2, "pidof", "numatrace -p mysqld");
	expect_refusal(_metadata, 2, "write 30s", "numatrace -d soon");
	expect_refusal(_metadata, 2, "a unit after each number", "numatrace -d 1h30");
	expect_refusal(_metadata, 2, "ambiguous", "numatrace --record /scratch/x --keep 30");
	expect_refusal(_metadata, 2, "ambiguous", "numatrace --record /scratch/x --keep 6m");
	expect_refusal(_metadata, 2, "at least 1M",
		       "numatrace --record /scratch/x --keep-size 500");
	expect_refusal(_metadata, 2, "add --record", "numatrace --keep 1d");
	expect_refusal(_metadata, 2, "too short", "numatrace -d 0");
	expect_refusal(_metadata, 2, "one target", "numatrace -p 1 -- true");
	expect_refusal(_metadata, 2, "put -- before it", "numatrace ls");
	expect_refusal(_metadata, 2, "no finding 'spiled'", "numatrace --fail-on spiled");
	expect_refusal(_metadata, 2, "-e needs BPF", "numatrace --no-bpf -e");
	expect_refusal(_metadata, 2, "--files needs BPF", "numatrace --no-bpf --files");
	expect_refusal(_metadata, 2, "needs BPF",
		       "numatrace --no-bpf --fail-on balancing_cost:warning");
	expect_refusal(_metadata, 2, "--bogus", "numatrace --bogus");
}

SCENARIO(what_is_not_there_is_named)
{
	expect_refusal(_metadata, 1, "no process 99998, 99999", "numatrace -p 99998 99999");
	expect_refusal(_metadata, 1, "no cgroup", "numatrace --cgroup nowhere");
	expect_refusal(_metadata, 127, "not found", "numatrace -- no-such-program");
	expect_refusal(_metadata, 126, "Permission denied", "numatrace -- /etc/passwd");
	expect_refusal(_metadata, 1, "/nowhere/x: No such file",
		       "numatrace -o /nowhere/x -- echo ran");
	expect_refusal(_metadata, 1, "/nowhere/x: No such file",
		       "numatrace --prometheus /nowhere/x");
	expect_refusal(_metadata, 1, "/nowhere/x: No such file", "numatrace --record /nowhere/x");
	expect_refusal(_metadata, 1, "Not a directory", "numatrace --record /etc/passwd");
	expect_refusal(_metadata, 1, "No space left", "numatrace -o /dev/full -- echo ran");
}

SCENARIO(a_pid_that_has_exited_is_only_a_note_while_others_remain)
{
	struct traced traced = trace_run("-d 200ms -p 99999 %d", getpid());

	EXPECT_EQ(0, traced.tracer.status);
	EXPECT_CONTAINS(traced.tracer.err, "no process 99999: going on");
	EXPECT_NE(NULL, first_where(traced.summary, "processes", "pid=%d", getpid()));
}

SCENARIO(no_privilege_keeps_the_old_recording)
{
	must("cp $(command -v numatrace) /scratch/ && echo old >/scratch/old && chmod 666 /scratch/old");
	expect_refusal(
		_metadata, 1,
		"run as root (sudo), or with CAP_BPF and CAP_PERFMON; or see less, without privilege, by adding --no-bpf",
		"setpriv --reuid 65534 --regid 65534 --clear-groups /scratch/numatrace "
		"-o /scratch/old -- /bin/echo ran");
	EXPECT_STREQ("old", file_read("/scratch/old"));
}

SCENARIO(a_kernel_without_numa_is_named)
{
	expect_refusal(
		_metadata, 1, "CONFIG_NUMA",
		"unshare -m sh -c 'mount -t tmpfs none /sys/devices/system/node && numatrace -o /scratch/new'");
	EXPECT_NE(0, access("/scratch/new", F_OK));
}

TEST_HARNESS_MAIN
