// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/targets.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "bpf/records.h"
#include "sys/process.h"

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
static int add(int map_fd, int pid, uint8_t how)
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
		result = add(map_fd, all[i].pid, TARGET_BY_DESCENT);
		added = result < 0 ? result : added + result;
	}
	free(all);
	return added;
}

int targets_seed(int map_fd, const int *pids, size_t count)
{
	int result = 0;

	for (size_t i = 0; result >= 0 && i < count; i++)
		result = add(map_fd, pids[i], TARGET_BY_NAME);
	/* A child may fork between our reading /proc and adding it: look until nothing is new. */
	while (result >= 0 && (result = add_children(map_fd)))
		;
	return result;
}
