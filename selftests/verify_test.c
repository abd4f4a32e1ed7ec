// SPDX-License-Identifier: GPL-2.0-only
/* numatrace verify gives each kernel its known verdicts, and leaves the machine as it was. */
// guest: --nodes 3 --cpus 2,1,0 --memory 320M --distance 0-2=40 --distance 1-2=50 --swap 256M
#include <unistd.h>

#include "lib/child.h"
#include "lib/guest_only.h"
#include "lib/lab_module.h"
#include "lib/query.h"
#include "sys/host.h"
#include "util/file.h"

#define VERIFY "numatrace verify --yes --dir /scratch"

/*
 * Read the machine's state without using verify's code. This covers more settings than verify
 * knows of, to catch any that it changes by accident.
 */
static char *machine_state(void)
{
	return must("cd /proc/sys/vm; grep -sH . $(ls | grep -v -e stat_refresh -e drop_caches) "
		    "../kernel/numa_balancing /sys/kernel/mm/lru_gen/enabled "
		    "/sys/kernel/mm/numa/demotion_enabled /sys/fs/cgroup/cgroup.subtree_control; "
		    "ls -A /scratch /sys/fs/cgroup");
}

/*
 * Debian's kernels after 6.1 boot with multi-generational LRU on, and node reclaim then frees
 * nothing in modes 1 to 5.
 */
static bool multigen_is_on(void)
{
	struct settings settings;

	settings_read(&settings, "");
	return settings_lru_gen_on(&settings);
}

static char *cases_with(json_t *report, const char *verdict)
{
	char *names = xstrdup("");
	json_t *entry;
	size_t i;

	json_array_foreach(json_at(report, "cases"), i, entry) {
		if (strcmp(string_at(entry, "verdict"), verdict) != 0)
			continue;
		names = xasprintf("%s%s%s", names, *names ? " " : "", string_at(entry, "name"));
		if (!strcmp(verdict, "error") || !strcmp(verdict, "fail"))
			printf("# %s\n", json_dumps(entry, 0));
	}
	return names;
}

static json_t *case_named(json_t *report, const char *name)
{
	return first_where(report, "cases", "name=%s", name);
}

TEST(a_default_run_gives_the_known_verdicts)
{
	NEEDS_GUEST();

	bool has_module = lab_module_load(), futile = multigen_is_on();
	char *before = machine_state();
	struct child verify = run(VERIFY " -j --fresh-boot");
	json_t *report = last_json_line(verify.out), *central = case_named(report, "clean-1");

	EXPECT_EQ(futile ? 3 : 0, verify.status);
	EXPECT_STREQ(futile ? "clean-1 clean-3 clean-5" : "", cases_with(report, "fail"));
	EXPECT_STREQ("dirty-3 dirty-7 tmpfs-5 anon-5 slab-alone", cases_with(report, "xfail"));
	EXPECT_STREQ("", cases_with(report, "error"));
	EXPECT_STREQ(has_module ? "" : "kernel-7 nowait-7", cases_with(report, "skip"));
	EXPECT_STREQ(futile ? "futile" : "reclaims", string_at(central, "seen.outcome"));
	if (futile)
		EXPECT_STREQ("multi-generational LRU", string_at(central, "cause"));
	EXPECT_LT(0, number_at(central, "seen.trace.passes"));
	EXPECT_EQ(0, number_at(case_named(report, "clean-0"), "seen.trace.passes"));
	EXPECT_STREQ("reclaims", string_at(case_named(report, "distance-near"), "seen.outcome"));
	EXPECT_STREQ("spills", string_at(case_named(report, "distance-far"), "seen.outcome"));
	EXPECT_STREQ("spills", string_at(case_named(report, "preferred-remote"), "seen.outcome"));
	EXPECT_STREQ(before, machine_state());
}

TEST(user_space_alone_is_enough_and_the_output_is_ktap)
{
	NEEDS_GUEST();

	struct child verify =
		run(VERIFY " --no-module --no-trace --lru classic --case 'clean-[01]' "
			   "--case nowait-7");

	EXPECT_EQ(0, verify.status);
	EXPECT_EQ(verify.out, strstr(verify.out, "KTAP version 1\n1..3\n"));
	EXPECT_CONTAINS(verify.out, "\nok 1 clean-0 (classic LRU)\n");
	EXPECT_CONTAINS(verify.out, "\nok 2 clean-1 (classic LRU)\n");
	EXPECT_CONTAINS(verify.out, "\nok 3 nowait-7 (classic LRU) # SKIP needs the module");
	EXPECT_CONTAINS(verify.out, "\n# Totals: pass:2 fail:0 xfail:0 xpass:0 skip:1 error:0\n");
	EXPECT_FALSE(strstr(verify.out, "\n# mode "));
}

TEST(without_btf_the_other_witnesses_remain)
{
	NEEDS_GUEST();

	struct child verify = run("unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf && " VERIFY
				  " -j --case clean-7'");
	json_t *report = last_json_line(verify.out);

	EXPECT_EQ(0, verify.status);
	EXPECT_CONTAINS(string_at(first_where(report, "unavailable", "feature=trace"), "reason"),
			"BTF");
	EXPECT_STREQ("clean-7", cases_with(report, "pass"));
}

TEST(the_reproducer_shows_the_same_without_numatrace)
{
	long cached[2], left[2];
	char *out;

	NEEDS_GUEST();
	if (!multigen_is_on())
		SKIP(return, "this kernel does not boot with multi-generational LRU");
	out = must("futile-reclaim.sh /scratch");
	for (int i = 0; i < 2; i++) {
		out = strstr(out, "from ");
		ASSERT_NE(NULL, out);
		cached[i] = strtol(out + strlen("from "), &out, 10);
		left[i] = strtol(out + strlen(" to "), &out, 10);
	}
	EXPECT_WITHIN(left[0], cached[0], 10);
	EXPECT_LT(left[1], cached[1] * 3 / 4);
}

TEST(signals_and_a_second_run_leave_the_settings_as_they_were)
{
	static const int signals[] = { SIGINT, SIGTERM };
	char *before;

	NEEDS_GUEST();
	must("sysctl vm.zone_reclaim_mode=4 vm.dirty_bytes=123456789 vm.swappiness=7");
	before = machine_state();
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		struct child verify = child_start("exec " VERIFY " --no-trace --all"), second;

		child_await(&verify, "\nok 1 ");
		/* Stop verify, so that it cannot finish before the signal however slow we are. */
		kill(verify.pid, SIGSTOP);
		EXPECT_CONTAINS(verify.out, "# echo 4 >/proc/sys/vm/zone_reclaim_mode\n");
		EXPECT_EQ(60, file_read_number("/proc/sys/vm/swappiness"));
		second = run(VERIFY);
		EXPECT_EQ(1, second.status);
		EXPECT_CONTAINS(second.err, "another numatrace verify");
		kill(verify.pid, signals[i]);
		child_stop(&verify, SIGCONT);
		EXPECT_EQ(1, verify.status);
		EXPECT_CONTAINS(verify.out, "\nBail out!");
		EXPECT_STREQ(before, machine_state());
	}
	must("sysctl vm.zone_reclaim_mode=0 vm.dirty_ratio=20 vm.swappiness=60");
}

TEST(a_mode_left_on_fails_only_if_the_kernel_booted_with_it)
{
	NEEDS_GUEST();
	must("sysctl vm.zone_reclaim_mode=1");
	EXPECT_EQ(4, run(VERIFY " --no-trace --case distance-boot").status);
	EXPECT_EQ(3, run(VERIFY " --no-trace --case distance-boot --fresh-boot").status);
	must("sysctl vm.zone_reclaim_mode=0");
}

TEST(refuses_what_it_cannot_use)
{
	NEEDS_GUEST();

	struct child memory = run("numatrace verify --yes --dir /dev/shm");
	struct child nobody = run("setpriv --reuid 65534 " VERIFY);
	struct child one_node =
		run("unshare -m sh -c 'cd /sys/devices/system/node && "
		    "mkdir -p /mnt && mount --bind node0 /mnt && mount -t tmpfs none $PWD && "
		    "cd $PWD && echo 0 >online && ln -s /mnt node0 && " VERIFY "'");

	EXPECT_EQ(1, memory.status);
	EXPECT_CONTAINS(memory.err, "not on a disk");
	EXPECT_EQ(1, nobody.status);
	EXPECT_CONTAINS(nobody.err, "as root");
	EXPECT_EQ(4, one_node.status);
	EXPECT_CONTAINS(one_node.err, "two nodes");
}

TEST_HARNESS_MAIN
