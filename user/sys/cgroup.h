/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * From what a user calls a cgroup to its folder. cgroup v2 is one hierarchy. cgroup v1 is
 * several, each with a mount of its own, and a hybrid set-up has both.
 */
#pragma once

#include "sys/placement.h"

struct hierarchy {
	int id; /* as in /proc/PID/cgroup, where cgroup v2 is 0 */
	char *controller; /* one of those on its line there, such as "name=systemd"; "" for v2 */
	char *mount; /* NULL if there is no such hierarchy */
};

/* The hierarchy of cgroup v1 that has @controller, or for "" that of cgroup v2. */
struct hierarchy hierarchy_with(const char *controller);
/* The hierarchy that has the cgroup at @folder. */
struct hierarchy hierarchy_of(const char *folder);
/* The hierarchy that has the memory controller, in either version. */
struct hierarchy hierarchy_of_memory(void);
/* The hierarchy that tells the machine's services apart. */
struct hierarchy hierarchy_of_services(void);
void hierarchy_free(struct hierarchy *hierarchy);

/* Whether cgroup v1 has the controller, even if no mount shows it here. */
bool controller_is_v1(const char *controller);

/*
 * @path is absolute, or relative to a hierarchy's mount as in /proc/PID/cgroup.
 * Returns the folder on the heap, or complains and returns NULL.
 */
char *cgroup_folder(const char *path);

/* The folder with the memory controller's files for the cgroup at @folder, on the heap. */
char *cgroup_memory_folder(const char *folder);

/* Add what is charged to the memory cgroup at @folder and to those below it. */
void cgroup_add_charges(const char *folder, struct placement *anon, struct placement *cache);
/* All the cache that it has read again, by the node where that landed. This needs cgroup v2. */
struct placement cgroup_refaults(const char *folder);

/*
 * In cgroup v1, the OOM killer can be switched off, and tasks then sleep at the limit until it is
 * raised. Returns the path of such a cgroup that holds process @pid, on the heap, or NULL.
 */
char *cgroup_stopped_at_limit(int pid);
/*
 * Of the cgroups in @memory that hold process @pid, the one with the least room below its limit.
 * Returns its path on the heap and sets *@bytes to that limit, or returns NULL if none has one.
 */
char *cgroup_tightest_limit(const struct hierarchy *memory, int pid, int64_t *bytes);

/* The prefix of the files of the cpuset at @folder. After "mount -t cpuset" it is empty. */
const char *cpuset_prefix(const char *folder);

/* Whether a process whose /proc/PID/cgroup reads @text is in the cgroup with @id, or below it. */
bool cgroup_holds(const struct hierarchy *hierarchy, uint64_t id, const char *text);

/* What a cgroup's path says about the unit or container that a process belongs to. */

/*
 * From the text of /proc/PID/cgroup, the path in the cgroup v1 hierarchy that has @controller, or
 * for "" the path in cgroup v2. It is on the heap, or NULL if there is no such line.
 */
char *cgroup_path_in(const char *text, const char *controller);

/*
 * From the same text, the path that best tells the process's service from others, on the heap.
 * It is "" if the process is in no cgroup.
 */
char *cgroup_of_service(const char *text);

/*
 * The start of @path that stands for one service, on the heap. NULL for a cgroup in which
 * unrelated programs meet, such as the root or a login session.
 */
char *unit_of_cgroup(const char *path);

/*
 * The unit whose own cgroup v2 folder this is, on the heap, or NULL if systemd does not write to
 * it. *@uid is the user whose manager has the unit, or UNKNOWN for the system's.
 */
char *unit_of_folder(const char *folder, int64_t *uid);
