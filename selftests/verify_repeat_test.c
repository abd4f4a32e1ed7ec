// SPDX-License-Identifier: GPL-2.0-only
/* Twenty runs of verify's central cases give the same verdicts and outcomes. */
// guest: --memory 320M --swap 256M
// tier: slow
// kernels: 6.1 6.12
#include "lib/child.h"
#include "lib/guest_only.h"
#include "lib/lab_module.h"
#include "lib/query.h"

#define RUNS 20

TEST(twenty_runs_agree)
{
	json_t *first = NULL;

	NEEDS_GUEST();
	lab_module_load();
	for (int i = 0; i < RUNS; i++) {
		struct child verify =
			run("numatrace verify --yes --dir /scratch -j --case 'clean-[01357]'");
		json_t *report = last_json_line(verify.out);
		json_t *summary = json_pack("[i, O, O]", verify.status, json_at(report, "totals"),
					    json_at(report, "table"));

		first = first ?: summary;
		ASSERT_EQ(5, number_at(report, "totals.pass") + number_at(report, "totals.fail"))
		{
			TH_LOG("%s", verify.out);
		}
		EXPECT_STREQ(json_dumps(first, 0), json_dumps(summary, 0));
	}
	TH_LOG("%d times %s", RUNS, json_dumps(first, 0));
}

TEST_HARNESS_MAIN
