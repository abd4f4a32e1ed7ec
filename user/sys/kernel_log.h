/* SPDX-License-Identifier: GPL-2.0-only */
/* The OOM kills and failed allocations in a kernel's log, from Linux 3.10 on, as plain data. */
#pragma once

#include "bpf/records.h"
#include "sys/host.h"

/* mem_info.c: the section "Mem-Info" that the kernel logs when memory runs out. */

/* The highest zone that a request can use, if it is one for devices with few address bits. */
enum low_zone { NO_LOW_ZONE, LOW_ZONE_DMA, LOW_ZONE_DMA32, NR_LOW_ZONES };

struct logged_node {
	int id; /* UNKNOWN for the sum of all the memory that the kernel left out */
	struct contents contents;
	int64_t room_bytes; /* it had room if more than this was free */
	int64_t unwritten_bytes;
	int64_t stuck_bytes; /* cache where the kernel had given up on reclaim */
	bool is_movable_only;
	bool lacks_reserve; /* its last zone is a low one, and what that withholds is cut off */
	bool has_pages; /* a zone had more free than its low watermark and what it withholds */
};

/*
 * The kernel lists only the nodes and zones that the request could use. It also gives the sums of
 * the machine, so the rest follows, and is the last of the nodes here.
 */
struct mem_info {
	struct logged_node *nodes;
	size_t nr_nodes;
	struct idset shown; /* the nodes whose zones are listed */
	bool lists_no_zone; /* as since 6.1, where no zone of the allowed nodes suits the request */
	int64_t page_bytes;
	int64_t low_free_bytes[NR_LOW_ZONES]; /* in the zones up to that one, or UNKNOWN */
	bool is_whole; /* it has the sums, or the nodes that it shows have all the memory */
	bool is_cut; /* it lacks the sums, with the slab, or its end, with the hugetlb pools */
	bool slab_is_estimated; /* since 4.13, the log has only the machine's sum of it */
};

/* @text is a report, squeezed as kernel_log.c says. It may be cut anywhere. */
struct mem_info mem_info_parse(const char *text);

/* Whole reports. */

/* Any part of a report can be missing. Strings are on the heap and escaped, or NULL. */
struct kernel_report {
	bool is_kill; /* rather than a request that failed */
	char *time; /* as the log has it */
	char *comm; /* of the thread that asked for memory */
	int pid; /* 0 if it is not known */
	bool in_interrupt;
	int order; /* -1 for a kill that SysRq asked for */
	bool has_request; /* the order and the next four are known */
	bool is_movable, is_for_one_node;
	enum low_zone low_zone;
	bool is_from_fault; /* a fault's handler gave up, and the kernel does not say why */
	int constraint; /* an enum oom_constraint, or UNKNOWN; 5.0 was the first to log it */
	bool logs_policy; /* kernels before 4.9 do not */
	char *policy_nodes, *cpuset_nodes; /* as lists */
	char *cpuset, *limited_cgroup;
	int64_t limit_bytes; /* of that cgroup, or 0 */
	bool has_cgroup_v1;
	char *victim, *victim_cgroup;
	int victim_pid;
	int64_t victim_bytes; /* its anonymous and shared memory */
	int more_victims; /* that memory.oom.group took with it */
	char *largest; /* of the processes that the report lists */
	int largest_pid;
	int64_t largest_pages;
	struct mem_info memory;
};

struct kernel_log {
	struct kernel_report *reports; /* in the log's order */
	size_t count;
	size_t nr_lines;
	int error; /* the errno, if it could not be read */
};

/* Read what dmesg, journalctl or a syslog daemon wrote. The error is EDOM if it is in reverse. */
void kernel_log_read(struct kernel_log *log, FILE *file);
/* Read what the running kernel still has. */
void kernel_log_read_live(struct kernel_log *log);
void kernel_log_free(struct kernel_log *log);
