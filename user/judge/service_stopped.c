// SPDX-License-Identifier: GPL-2.0-only
/* A service that sleeps at its cgroup's limit causes no event, so only a sample shows it. */
#include "judge/rule.h"
#include "model/words.h"

static double stopped_harm(const struct subject *subject)
{
	return subject->row->service->stopped_by ? HARM_OF_KILL : 0;
}

static void describe_stopped(const struct subject *subject, struct finding *finding)
{
	finding->text = xasprintf(
		"%s is stopped at the memory limit of the cgroup %s. The OOM killer is switched off "
		"there, so every task that needs memory sleeps. This is not a NUMA problem.",
		subject->who, subject->row->service->stopped_by);
	advise_on_limit(finding, subject->window->header,
			manager_of(subject->row->service->cgroup));
	name_service(finding, subject->row->service);
}

const struct rule service_stopped_rule = {
	"memcg_limit", SEVERITY_WARNING, TABLE_SERVICES,
	stopped_harm,  describe_stopped, .is_sampled = has_sample,
};
