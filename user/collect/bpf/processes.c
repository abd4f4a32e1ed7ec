// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/processes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <numaif.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "bpf/records.h"
#include "sys/process.h"
#include "util/idset.h"

bool targets_include(int map_fd, int pid)
{
	uint8_t value;

	return !bpf_map_lookup_elem(map_fd, &pid, &value);
}

bool targets_remain(int map_fd)
{
	int pid;

	return !bpf_map_get_next_key(map_fd, NULL, &pid);
}

/* Returns 1 if the process was added, 0 if it has gone, or a negative errno. */
static int add_target(int map_fd, int pid, uint8_t how)
{
	struct process process;

	if (bpf_map_update_elem(map_fd, &pid, &how, BPF_ANY))
		return -errno;
	/* If it had begun to exit, no hook will take it out again. */
	if (!process_read(&process, pid) && !process.exiting)
		return 1;
	bpf_map_delete_elem(map_fd, &pid);
	return 0;
}

/* Returns how many children of targets were not targets yet, or a negative errno. */
static int add_children(int map_fd)
{
	size_t count;
	struct process *all = process_list(&count);
	int added = 0;

	for (size_t i = 0; added >= 0 && i < count; i++) {
		int result;

		if (all[i].pid == getpid() || !targets_include(map_fd, all[i].parent) ||
		    targets_include(map_fd, all[i].pid))
			continue;
		result = add_target(map_fd, all[i].pid, TARGET_BY_DESCENT);
		added = result < 0 ? result : added + result;
	}
	free(all);
	return added;
}

int targets_seed(int map_fd, const int *pids, size_t count)
{
	int result = 0;

	for (size_t i = 0; result >= 0 && i < count; i++)
		result = add_target(map_fd, pids[i], TARGET_BY_NAME);
	/* A child may fork between our reading /proc and adding it: look until nothing is new. */
	while (result >= 0 && (result = add_children(map_fd)))
		;
	return result;
}

/* The kernel does not wait for the lock of an address space that is being changed. */
#define TRIES 20
#define PAUSE_US 1000

struct bpf_program *policies_program(const struct numatrace_bpf *bpf,
				     const struct features *features)
{
	return features->has_mapping_tree ? bpf->progs.policies_by_tree :
					    bpf->progs.policies_by_helper;
}

static void run_iterator(int program_fd, const struct features *features, int pid)
{
	union bpf_iter_link_info only = { .task.tid = pid };
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &only,
		    .iter_info_len = sizeof(only));
	int link = bpf_link_create(program_fd, 0, BPF_TRACE_ITER,
				   features->iterates_one_task ? &options : NULL);
	int fd = link < 0 ? link : bpf_iter_create(link);
	char nothing;

	if (fd >= 0) {
		while (read(fd, &nothing, 1) < 0 && errno == EAGAIN)
			;
		close(fd);
	}
	if (link >= 0)
		close(link);
}

static char *policy_words(const struct policy_answer *answer, const struct config *config)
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
	for (uint32_t i = 0; i < config->nr_nodes; i++) {
		uint16_t node = config->node_ids[i];

		if (answer->is_one_number ? (uint16_t)answer->nodes[0] == node :
					    answer->nodes[node / 64] >> node % 64 & 1)
			idset_add(&nodes, node);
	}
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

void policies_read(struct numatrace_bpf *bpf, const struct features *features, int pid,
		   size_t count, const uint64_t *addresses, char **policies)
{
	struct policy_query *query = &bpf->bss->policy_query;
	int tries = 0;

	for (size_t done = 0; feature_on(features, FEATURE_POLICIES) && done < count;
	     done += query->count) {
		*query = (struct policy_query){ .tid = pid,
						.count = MIN(count - done, POLICY_QUESTIONS) };
		memcpy(query->addresses, addresses + done, query->count * sizeof(*addresses));
		do
			run_iterator(bpf_program__fd(policies_program(bpf, features)), features,
				     pid);
		while (!is_answered(query) && tries++ < TRIES && !usleep(PAUSE_US));
		for (size_t i = 0; i < query->count; i++)
			policies[done + i] = policy_words(&query->answers[i], &features->config);
	}
}
