// SPDX-License-Identifier: GPL-2.0-only
/* The collector's parts that need no kernel, and the report's handling of large machines. */
#include "collect/bpf/expand.h"
#include "collect/bpf/names.h"
#include "lib/harness.h"
#include "lib/terminal.h"
#include "render/report.h"
#include "util/text.h"

static void allocate(struct scope *scope, int kind, int reason, int node, int wanted, int cpu_node)
{
	expand_counter(scope, WHAT(SERIES_ALLOCATIONS, kind, reason, false, node, wanted, cpu_node),
		       &(struct counter){ 256, MIB }, 0);
}

TEST(the_new_home_of_a_moved_page_is_no_outcome)
{
	struct scope scope = {};

	allocate(&scope, KIND_MIGRATION, 0, 1, 1, 0);
	allocate(&scope, KIND_USER, REASON_SHORT, 1, 0, 0);
	/* A miss that lands on the CPU's own node is a spill, but local. */
	allocate(&scope, KIND_USER, REASON_SHORT, 0, 1, 0);
	EXPECT_EQ(3 * MIB, SUM(&scope, SERIES_ALLOCATIONS).bytes);
	EXPECT_EQ(2 * MIB, scope_allocated_bytes(&scope));
	EXPECT_EQ(2 * MIB, SUM(&scope, SERIES_SPILLS).bytes);
	EXPECT_EQ(MIB, SUM(&scope, SERIES_REMOTE_REASONS).bytes);
	scope_free(&scope);
}

TEST(a_files_path_goes_through_the_mount_that_shows_it)
{
	static const char mounts[] = "30 1 8:1 /other /mnt rw - ext4 a rw\n"
				     "31 1 8:1 /db /var/my\\040data rw - ext4 a rw\n"
				     "32 1 8:2 / / rw - ext4 b rw";
	struct file_name name = { .device = 8 << 20 | 1, .path = "t.ibd\0x\0db\0" };
	char *path;

	name.length = sizeof("t.ibd\0x\0db");
	path = path_of_file(&name, mounts);
	EXPECT_STREQ("/var/my data/x/t.ibd", path);
	free(path);
	name.device++;
	path = path_of_file(&name, mounts);
	EXPECT_STREQ("/db/x/t.ibd", path);
	free(path);
	name.device++;
	EXPECT_EQ(NULL, path_of_file(&name, mounts));
}

TEST(sparse_node_ids_up_to_1023_fit_the_report)
{
	static const int ids[] = { 0, 8, 250, 251, 700, 1023 };
	struct header header = {};
	struct window window = { &header };
	struct document doc = { .is_verbose = true };
	size_t size;
	char *text;

	for (size_t count = 1; count <= ARRAY_SIZE(ids); count++) {
		FILE *out = open_memstream(&text, &size);

		for (size_t i = ARRAY_SIZE(ids) - count; i < ARRAY_SIZE(ids); i++) {
			struct node *node = APPEND(header.host.nodes, header.host.nr_nodes);

			*node = (struct node){ .id = ids[i],
					       .distances = xcalloc(count, sizeof(int)) };
			allocate(&window.sum.totals, KIND_USER, REASON_SHORT, ids[i], 1023, 1023);
		}
		report_trace(&doc, &window, &(struct findings){});
		doc_print(&doc, out);
		fclose(out);
		EXPECT_CONTAINS(text, "\nnode 1023 ");
		EXPECT_LE(widest_line(text), TEXT_COLUMNS);
		free(text);
		header_free(&header);
		interval_free(&window.sum);
	}
}

TEST_HARNESS_MAIN
