// SPDX-License-Identifier: GPL-2.0-only
/* KSM and numad, which change where memory is behind the back of whoever placed it. */
#include "cmd/doctor/checkup.h"

#include "util/file.h"
#include "util/units.h"

void movers_read(struct movers *movers, const char *root)
{
	const char *name;

	movers->ksm_runs = file_read_number("%s" KSM_DIR "/run", root) == 1;
	movers->ksm_crosses_nodes = file_read_number("%s" KSM_DIR "/merge_across_nodes", root) > 0;
	movers->ksm_saved_pages = file_read_number("%s" KSM_DIR "/pages_sharing", root);
	folder_for_each(name, "%s/proc", root) {
		int pid = (int)strtol(name, NULL, 10);
		char *comm AUTO_FREE = pid > 0 ? file_read("%s/proc/%d/comm", root, pid) : NULL;

		if (comm && !strcmp(comm, "numad"))
			movers->numad_pid = pid;
	}
}

static void find_merging(const struct checkup *checkup, struct findings *findings)
{
	const struct movers *movers = &checkup->movers;
	int64_t pages = movers->ksm_saved_pages, page_bytes = checkup->host.page_bytes;

	/* What it has merged stays so when it is stopped. */
	if (!movers->ksm_crosses_nodes || (!movers->ksm_runs && pages <= 0))
		return;
	findings_add(
		findings, "ksm_across_nodes", SEVERITY_INFO,
		xasprintf("KSM merges equal pages across nodes%s, so a service that is bound to a "
			  "node can have remote memory.",
			  pages > 0 && page_bytes > 0 && pages < INT64_MAX / page_bytes ?
				  PHRASE(" and has saved %s that way", BYTES(pages * page_bytes)) :
				  ""),
		xstrdup("A trace of the whole machine shows whose memory that is, and gives the "
			"commands that set " KSM_DIR "/merge_across_nodes to 0."));
}

static void find_numad(const struct checkup *checkup, struct findings *findings)
{
	int64_t mode = setting_number(&checkup->host.settings, SETTING_NUMA_BALANCING);
	struct finding *finding;

	if (!checkup->movers.numad_pid || mode <= 0 || !(mode & BALANCING_NORMAL))
		return;
	finding = findings_add(
		findings, "numad_beside_balancer", SEVERITY_INFO,
		xasprintf("numad (%d) runs while automatic NUMA balancing is on. Both move threads "
			  "and memory, and each can undo the other's work.",
			  checkup->movers.numad_pid),
		xstrdup("Keep one. Stop numad, or leave placing to it:"));
	pids_add(&finding->pids, checkup->movers.numad_pid);
	finding_add_command(finding, PHRASE("sysctl kernel.numa_balancing=%d",
					    (int)(mode & ~BALANCING_NORMAL)));
}

void find_in_movers(const struct checkup *checkup, struct findings *findings)
{
	if (checkup->host.nr_nodes < 2)
		return;
	find_merging(checkup, findings);
	find_numad(checkup, findings);
}
