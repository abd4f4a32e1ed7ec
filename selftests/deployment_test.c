// SPDX-License-Identifier: GPL-2.0-only
/* numatrace as servers run it: as a unit of a real systemd, in a container, and killed. */
// tier: extended
// kernels: 6.12
// guest: --systemd
#include <signal.h>

#include "lib/cures.h"
#include "lib/terminal.h"

#define KDAMONDS "/sys/kernel/mm/damon/admin/kdamonds/"
#define DB CGROUPS "system.slice/db.service/"
#define METRICS "/run/numatrace/numatrace.prom"
#define JOURNAL "journalctl -o cat -u numatrace"
#define UNSEEN "The host's services cannot be seen"

static void await(const char *condition)
{
	must("for try in $(seq 300); do if %s; then exit; fi; sleep 0.2; done; " JOURNAL "; false",
	     condition);
}

static int main_pid(const char *unit)
{
	return (int)strtol(must("systemctl show --value -p MainPID %s", unit), NULL, 10);
}

/* The shipped unit, and a server whose unit has its CPUs on one node and its memory on another. */
static void start_units(void)
{
	must("cp $(command -v numatrace) $(command -v load) /usr/local/bin && "
	     "cp $(dirname $(command -v numatrace))/numatrace.service /etc/systemd/system");
	must("printf '%%s\\n' [Service] AllowedCPUs=0 AllowedMemoryNodes=1 "
	     "'ExecStart=sh -c \"sleep inf | load touch=64M wait\"' >/etc/systemd/system/db.service");
	must("systemctl start db numatrace");
}

SCENARIO(the_unit_warns_in_the_journal_outlives_sighup_and_its_cure_outlives_a_reload)
{
	int recorder, server;

	if (access("/run/systemd/system", F_OK))
		SKIP(return, "systemd is not PID 1");
	start_units();
	await(JOURNAL " -p warning | grep -q '^cpuset_apart started.* in db.service'");
	EXPECT_FALSE(strstr(must(JOURNAL " -p warning"), "Tracing"));
	recorder = main_pid("numatrace");
	server = (int)strtol(must("pgrep -x load"), NULL, 10);
	kill(recorder, SIGHUP);

	EXPECT_CONTAINS(string_at(CURE("cpuset_apart", TRACE), "commands.0"), "systemctl");
	/* The reload has reached the cgroup when it has undone what was written there directly. */
	set_file(DB "cpuset.cpus", "0-1");
	must("systemctl daemon-reload");
	await("grep -qx 0 " DB "cpuset.cpus");
	EXPECT_STREQ("0-1", file_read(DB "cpuset.mems.effective"));
	EXPECT_GE(percent_on(server, 0), 99);

	must("rm " METRICS);
	await("grep -qs 'service=\"db.service\"' " METRICS);
	EXPECT_EQ(recorder, main_pid("numatrace"));
	EXPECT_STREQ("644\n600\n", must("stat -c %%a " METRICS " /var/lib/numatrace/*.jsonl"));
	must("systemctl stop numatrace db");
	EXPECT_CONTAINS(must("numatrace report /var/lib/numatrace"), "cpuset_apart");

	/* The unit goes by limits that root gave its folder, and keeping to them is no warning. */
	must("numatrace --no-bpf --record /var/lib/numatrace --keep 10s -d 100ms");
	must("systemctl start numatrace");
	await(JOURNAL " -p notice..notice | grep -q 'keeps at most 10 s .*: deleted'");
	must("systemctl stop numatrace");
}

SCENARIO(in_a_container_every_answer_says_that_the_host_is_not_seen)
{
	static const char *const answers[][2] = {
		{ "--stalls-only -d 100ms -o /run/inside", "\n" UNSEEN },
		{ "--no-bpf -d 100ms", "\n" UNSEEN },
		{ "plan --no-bpf -d 1s", "Nothing to move here. " UNSEEN },
		{ "where -p 1", UNSEEN },
		{ "doctor", ". " UNSEEN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(answers); i++) {
		char *out = must("unshare -pf --mount-proc numatrace %s", answers[i][0]);

		EXPECT_CONTAINS(out, answers[i][1]);
	}
	EXPECT_CONTAINS(must("numatrace report /run/inside"), "\n" UNSEEN);
	EXPECT_CONTAINS(must("numatrace report --html - /run/inside"), "services cannot be seen");
	EXPECT_CONTAINS(must("numatrace plan --script /run/inside"), UNSEEN);
	EXPECT_FALSE(strstr(must("numatrace --no-bpf -d 100ms"), UNSEEN));
}

SCENARIO(a_dead_file_server_in_a_service_s_arguments_holds_up_no_trace)
{
	struct child mounter, server;

	/* Nobody reads this FUSE connection, so each lookup in it waits. */
	must("modprobe fuse && mkdir /run/dead");
	mounter =
		child_start("exec 7<>/dev/fuse && mount -i -t fuse -o fd=7,rootmode=40000,"
			    "user_id=0,group_id=0 dead /run/dead && echo ready && exec sleep inf");
	child_await(&mounter, "ready");
	server = warm("touch=32M wait read=/run/dead/data");
	EXPECT_CONTAINS(must("timeout -s KILL 30 numatrace -v --no-bpf -d 2 -p %d", server.pid),
			xasprintf("%d load ", server.pid));
	child_stop(&mounter, SIGKILL);
}

SCENARIO(sigkill_during_a_watch_leaves_nothing)
{
	struct child server = warm("touch=32M wait"), watcher;

	watcher = child_start("exec setsid numatrace --no-bpf --hot -p %d", server.pid);
	await(xasprintf("kill -STOP %1$d; pgrep kdamond || ! kill -CONT %1$d", watcher.pid));
	kill(-watcher.pid, SIGKILL);
	child_finish(&watcher);
	await("! pgrep -r RSD 'kdamond|damon-guard'");
	EXPECT_EQ(0, file_read_number(KDAMONDS "nr_kdamonds"));
	/* The guard is a child of numatrace, but no orphan of the command to wait for. */
	must("numatrace --no-bpf --hot -- true");
}

TEST_HARNESS_MAIN
