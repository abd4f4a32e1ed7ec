// SPDX-License-Identifier: GPL-2.0-only
/* What the loader makes of kernels that no guest here runs, and of answers that are wrong. */
#include <bpf/btf.h>

#include "collect/bpf/loader.h"
#include "collect/bpf/probe.h"
#include "lib/harness.h"
#include "util/text.h"

/* GFP_HIGHUSER_MOVABLE in the two layouts. */
#define USER_GFP 0x100cca
#define RHEL_8_USER_GFP 0x6200ca

static const struct calibration healthy = {
	.inode_gfp = USER_GFP,
	.own_flags = 0x400000,
	.kswapd_flags = 0x220840,
	.finds_own_context = true,
};

TEST(the_layout_is_learned_from_an_inode)
{
	struct calibration seen = healthy;
	struct features usual = {}, rhel = {};

	EXPECT_EQ(0, judge_landmarks(&seen, &usual));
	EXPECT_EQ(0x200000, gfp_masks_of(&usual.gfp).this_node);
	EXPECT_EQ(0x400, gfp_masks_of(&usual.gfp).direct_reclaim);
	seen.inode_gfp = RHEL_8_USER_GFP;
	EXPECT_EQ(0, judge_landmarks(&seen, &rhel));
	EXPECT_EQ(0x40000, gfp_masks_of(&rhel.gfp).this_node);
	EXPECT_EQ(0x200000, gfp_masks_of(&rhel.gfp).direct_reclaim);
}

/* The loader tries again after each failed check, so the same answer must not fail twice. */
static struct features after_failing(struct __test_metadata *_metadata, struct calibration seen)
{
	struct features features = { .config.preempt_count_home = PREEMPT_PER_CPU };

	EXPECT_EQ(-EAGAIN, judge_landmarks(&seen, &features));
	if (feature_on(&features, FEATURE_TASKS))
		EXPECT_EQ(0, judge_landmarks(&seen, &features));
	return features;
}

TEST(each_wrong_landmark_takes_its_own_features_away)
{
	struct calibration seen = healthy;
	struct features left;

	seen.inode_gfp = 0x14200ca; /* as in 4.14 */
	left = after_failing(_metadata, seen);
	EXPECT_CONTAINS(left.reasons[FEATURE_ALLOCATIONS], "0x14200ca");
	EXPECT_TRUE(feature_on(&left, FEATURE_NODE_RECLAIM));

	seen = healthy;
	seen.kswapd_flags &= ~PF_KSWAPD;
	left = after_failing(_metadata, seen);
	EXPECT_CONTAINS(left.reasons[FEATURE_EVICTIONS], "task flags");
	EXPECT_TRUE(feature_on(&left, FEATURE_ALLOCATIONS));

	seen = healthy;
	seen.own_flags |= PF_KTHREAD;
	left = after_failing(_metadata, seen);
	EXPECT_CONTAINS(left.reasons[FEATURE_TASKS], "task flags");

	seen = healthy;
	seen.finds_own_context = false;
	left = after_failing(_metadata, seen);
	EXPECT_CONTAINS(left.reasons[FEATURE_INTERRUPTS], "preemption count");
}

static enum page_verdict verdict_on(struct sighting first, struct sighting second)
{
	struct calibration seen = { .nr_sightings = 2, .sightings = { first, second } };
	struct features features = { .gfp = gfp_layout_named("5.1"), .config.nr_nodes = 2 };

	return judge_sightings(&seen, &features, (struct known_page){ .wanted = 1, .node = 1 });
}

#define SIGHTING(...) ((struct sighting){ __VA_ARGS__ })

TEST(the_known_page_must_be_seen_as_it_is)
{
	const struct sighting table = { 0x400dc0, 0, 0, 0 };

	EXPECT_EQ(PAGE_SEEN, verdict_on(table, SIGHTING(USER_GFP, 0, 1, 1)));
	EXPECT_EQ(PAGE_ON_WRONG_NODE, verdict_on(table, SIGHTING(USER_GFP, 0, 4, 1)));
	EXPECT_EQ(PAGE_NOT_SEEN, verdict_on(table, SIGHTING(RHEL_8_USER_GFP, 0, 1, 1)));
	EXPECT_EQ(PAGE_NOT_SEEN, verdict_on(table, SIGHTING(USER_GFP, 9, 1, 1)));
	EXPECT_EQ(PAGE_NOT_COUNTED, verdict_on(table, SIGHTING(USER_GFP, 0, 1, 0)));
	EXPECT_EQ(PAGE_NOT_COUNTED, verdict_on(table, SIGHTING(USER_GFP, 0, 1, NO_NODE)));
}

static void add_target(struct btf *btf, int number, const struct way *way)
{
	int prototype = btf__add_func_proto(btf, number);

	for (int i = 0; i < way->arguments + way->is_tracepoint; i++)
		btf__add_func_param(btf, "argument", number);
	if (way->is_tracepoint)
		btf__add_typedef(btf, PHRASE("btf_trace_%s", way->target),
				 btf__add_ptr(btf, prototype));
	else
		btf__add_func(btf, way->target, BTF_FUNC_STATIC, prototype);
}

static void add_struct(struct btf *btf, const char *name, const char *member, int type)
{
	btf__add_struct(btf, name, 4096);
	btf__add_field(btf, member, type, 0, 0);
}

/* Probe a made-up kernel that has every hook, and of BPF's own structs only these. */
static struct features probe_kernel_with(const char *first, const char *second)
{
	struct btf *btf = btf__new_empty();
	int number = btf__add_int(btf, "int", sizeof(int), BTF_INT_SIGNED);
	struct kernel_types *types;
	struct features features;

	add_struct(btf, first, "unused", number);
	add_struct(btf, second, "unused", number);
	add_struct(btf, "zone", "node", number);
	add_struct(btf, "pglist_data", "node_zones", btf__add_array(btf, number, number, 4));
	add_struct(btf, "zonelist", "_zonerefs", btf__add_array(btf, number, number, 4 * 64 + 1));
	for (size_t i = 0; i < nr_hooks; i++)
		add_target(btf, number, hooks[i].ways);
	types = types_of(btf);
	features_probe_in(&features, types);
	types_close(types);
	return features;
}

TEST(a_kernel_like_rhel_8_4_gets_no_hook_on_a_return)
{
	struct features fixed = probe_kernel_with("bpf_ringbuf", "bpf_tramp_image");
	struct features unsafe = probe_kernel_with("bpf_ringbuf", "bpf_trampoline");

	EXPECT_TRUE(feature_on(&fixed, FEATURE_COMPACTION));
	EXPECT_CONTAINS(unsafe.reasons[FEATURE_COMPACTION], "could crash");
	EXPECT_CONTAINS(unsafe.why_reason, "could crash");
	EXPECT_TRUE(feature_on(&unsafe, FEATURE_NODE_RECLAIM));
	EXPECT_TRUE(feature_on(&unsafe, FEATURE_REFAULTS));
}

TEST(the_table_of_hooks_knows_every_program_that_runs_on_a_return)
{
	struct numatrace_bpf *bpf = numatrace_bpf__open();

	ASSERT_TRUE(bpf);
	for (size_t i = 0; i < nr_hooks; i++) {
		for (const struct way *way = hooks[i].ways; way->program; way++) {
			const char *section = bpf_program__section_name(
				bpf_object__find_program_by_name(bpf->obj, way->program));

			EXPECT_EQ(way->is_exit, !strcmp(section, "fexit"));
		}
	}
	numatrace_bpf__destroy(bpf);
}

TEST(a_kernel_like_ubuntus_5_4_is_called_old)
{
	struct features features = probe_kernel_with("bpf_map", "bpf_prog");

	EXPECT_CONTAINS(features.reasons[FEATURE_TASKS], "older than");
}

TEST_HARNESS_MAIN
