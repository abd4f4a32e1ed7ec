/* SPDX-License-Identifier: GPL-2.0-only */
/* A process's mappings, parsed from the text of its numa_maps and maps. */
#pragma once

#include <sys/types.h>

#include "sys/placement.h"

/* Smaller libraries serve the whole machine, and no one node is right for them. */
#define LARGE_LIBRARY_BYTES (8 * MIB)

/* A line of /proc/PID/maps. Unlike numa_maps and smaps, that file costs no walk of page tables. */
struct maps_line {
	uint64_t start, end, offset, inode;
	dev_t device;
	char access[5]; /* such as "r-xp" */
	const char *name; /* a path, a word such as "[heap]", or ""; it points into the text */
};

/* Parse the next valid line of *@text, and cut it off. Returns false when there is none left. */
bool maps_next_line(char **text, struct maps_line *line);

/* The kernel's own tmpfs, behind System V, memfd and shared anonymous memory; 0 if unknown. */
dev_t internal_shmem_device(void);

/* The file systems whose files are memory: that one, and a task's mounts of tmpfs and hugetlbfs. */
struct memory_mounts {
	dev_t internal;
	struct memory_mount {
		dev_t device;
		bool is_hugetlb;
	} * items; /* on the heap */
	size_t count;
};
struct memory_mounts memory_mounts_read(const char *task_folder);

struct mapping {
	/* From numa_maps. */
	uint64_t start;
	char *policy; /* in the kernel's words, such as "bind:0-1" */
	char *name; /* a file's path, "[heap]", "[stack]" or "[anon]" */
	bool is_file, is_hugetlb;
	bool has_other_users; /* some page of it is mapped more than once */
	int64_t page_bytes;
	int64_t anon_bytes;
	struct placement resident;

	/* From maps; zero if the mapping went away between the two readings. */
	int64_t length, offset;
	dev_t device;
	bool is_executable, is_shared;
};

/* Those that have resident pages, in order of address. */
struct mappings {
	struct mapping *items;
	size_t count;
};

/* Returns -EBADMSG, and leaves @mappings empty, if a line is not understood. */
int mappings_parse_numa_maps(struct mappings *mappings, const char *text);
void mappings_add_maps(struct mappings *mappings, const char *text);
/* The policy of the mapping that starts there, or NULL. */
const char *mappings_policy_at(const struct mappings *mappings, uint64_t start);
/* Set each of @policies to a copy of that of the mapping which starts at the same of @addresses. */
void mappings_find_policies(const struct mappings *mappings, size_t count,
			    const uint64_t *addresses, char **policies);
/* Sort by resident bytes instead, and drop all but the first @count. */
void mappings_keep_largest(struct mappings *mappings, size_t count);
void mappings_free(struct mappings *mappings);
