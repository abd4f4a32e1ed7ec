// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/policies.h"

#include <bpf/bpf.h>
#include <numaif.h>
#include <unistd.h>

#include "sys/census.h"

/* The kernel does not wait for the lock of an address space that is being changed. */
#define TRIES 20
#define PAUSE_US 1000

_Static_assert(POLICY_QUESTIONS >= MAX_POLICY_QUESTIONS, "raise POLICY_QUESTIONS");

struct bpf_program *policies_program(const struct numatrace_bpf *bpf,
				     const struct features *features)
{
	return features->has_mapping_tree ? bpf->progs.policies_by_tree :
					    bpf->progs.policies_by_helper;
}

static void run(const struct bpf_program *program, const struct features *features, int pid)
{
	union bpf_iter_link_info only = { .task.tid = pid };
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &only,
		    .link_info_len = sizeof(only));
	struct bpf_link *link =
		bpf_program__attach_iter(program, features->iterates_one_task ? &options : NULL);
	int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	char nothing;

	if (fd >= 0) {
		while (read(fd, &nothing, 1) < 0 && errno == EAGAIN)
			;
		close(fd);
	}
	bpf_link__destroy(link);
}

static char *policy_words(const struct policy_answer *answer, const struct host *host)
{
	static const char *const modes[] = {
		"default",
		"prefer",
		"bind",
		"interleave",
		"local",
		"prefer (many)",
		"weighted interleave",
	};
	struct idset nodes = {};
	char *list AUTO_FREE = NULL;

	if (!answer->is_known || answer->mode >= ARRAY_SIZE(modes))
		return NULL;
	if (answer->mode == MPOL_DEFAULT || answer->mode == MPOL_LOCAL)
		return xstrdup(modes[answer->mode]);
	/* The kernel's mask can be shorter than ours, so only the bits of real nodes count. */
	host_for_each_node(node, host)
		if (answer->is_one_number ? (uint16_t)answer->nodes[0] == node->id :
					    answer->nodes[node->id / 64] >> node->id % 64 & 1)
			idset_add(&nodes, node->id);
	list = idset_format(&nodes);
	return xasprintf("%s%s:%s", modes[answer->mode],
			 answer->allows_balancing ? "=balancing" : "", list);
}

static bool is_answered(const struct policy_query *query)
{
	for (size_t i = 0; i < query->count; i++)
		if (!query->answers[i].is_known)
			return false;
	return true;
}

void policies_read(const struct numatrace_bpf *bpf, const struct features *features,
		   const struct host *host, int pid, size_t count, const uint64_t *addresses,
		   char **policies)
{
	struct policy_query *query = &bpf->bss->policy_query;

	if (!feature_on(features, FEATURE_POLICIES))
		return;
	*query = (struct policy_query){ .tid = pid, .count = count };
	memcpy(query->addresses, addresses, count * sizeof(*addresses));
	for (int try = 0; try < TRIES && !is_answered(query); try++) {
		if (try)
			usleep(PAUSE_US);
		run(policies_program(bpf, features), features, pid);
	}
	for (size_t i = 0; i < count; i++)
		policies[i] = policy_words(&query->answers[i], host);
}
