/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every command that numatrace prints as a cure is built here. A command is one whole line for a
 * POSIX shell. Numbers and lists are formatted anew, and a path is quoted.
 */
#pragma once

#include "place/plan.h"

enum setting_cure {
	CURE_DEMOTE,
	CURE_KEEP_CACHE,
	CURE_STOP_PASSES,
	CURE_STOP_SWAPPING,
	CURE_NO_DEFRAG,
	CURE_NO_BOOST
};

/* Add what the change of a setting costs to the finding's advice, and then its command. */
void cure_by_setting(struct finding *finding, enum setting_cure cure);

/* The same for a lower limit on the dirty pages of the whole machine. */
void cure_by_dirty_limit(struct finding *finding, int64_t bytes);

/* Add to the advice why no command is safe: "No command is given, because REASON." */
void cure_withheld(struct finding *finding, const char *reason);

/* Switch promotion on, and keep what else the value of numa_balancing has on. */
void cure_by_promotion(struct finding *finding, int64_t balancing, bool with_demotion);

/* Whether the folders of the service's cpuset can be named in a command. */
bool can_widen_cpuset(const struct service *service);

/* Add the commands that carry out what the plan has chosen for one service, if anything. */
void cure_by_plan(struct commands *commands, const struct plan *plan,
		  const struct occupant *occupant);

/* The list of those of @cpus that the guest node's vCPU at @index gets, on the heap. */
char *cpus_for_vcpu(const struct guest_node *guest, size_t index, const struct idset *cpus);

/* Keep KSM within the nodes, and mend what it has done to the services of the whole @machine. */
void cure_by_unmerging(struct finding *finding, const struct window *machine);

/* How long a plan's commands should take, and whether they block the service all that time. */
int64_t cure_expected_ns(const struct plan *plan, const struct occupant *occupant);
bool cure_blocks(const struct plan *plan, const struct occupant *occupant);

/* Whether they take along the cache that it reads. */
bool cure_moves_cache(const struct plan *plan, const struct occupant *occupant);

/* Add to *@text what its pinned memory means for its placement, if it has much. */
void describe_pins(const struct plan *plan, const struct occupant *occupant, char **text);

/*
 * Add the command that moves process @pid, or with 0 all of the service, to a node. It also pins
 * the threads, unless @cpus is empty. A command that is there already is not added again.
 */
void cure_by_moving(struct commands *commands, const struct service *service, int pid,
		    const struct idset *cpus, int node);

/* Add the command that moves the cached code of the service's program and libraries. */
void cure_by_moving_code(struct finding *finding, const struct service *service, int node);
