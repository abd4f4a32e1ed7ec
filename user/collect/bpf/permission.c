// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/permission.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/base.h"

/* libbpf's own probe goes by the wording of the verifier's refusal, which has changed. */
static bool may_read_kernel(void)
{
	const struct bpf_insn program[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_10 },
		{ BPF_ALU64 | BPF_ADD, BPF_REG_1, .imm = -8 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_2, .imm = 8 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_3 },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		{ BPF_JMP | BPF_EXIT },
	};
	int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", program,
			       ARRAY_SIZE(program), NULL);

	return fd >= 0 && !close(fd);
}

int check_permission(void)
{
	if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL) <= 0) {
		if (errno == EPERM || errno == EACCES)
			return fail(-EPERM,
				    "no privilege to trace: run as root (sudo), or with "
				    "CAP_BPF and CAP_PERFMON; or see less, without privilege, "
				    "by adding --no-bpf");
		return fail(-ENOSYS, "this kernel cannot run tracing programs: boot one with "
				     "CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS");
	}
	if (!may_read_kernel())
		return fail(-EOPNOTSUPP,
			    "the kernel is locked down, so BPF may not read it: boot with "
			    "lockdown=integrity instead of confidentiality");
	return 0;
}

bool may_open_perf_events(void)
{
	struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(event),
					 .config = PERF_COUNT_SW_DUMMY };
	int fd = (int)syscall(SYS_perf_event_open, &event, -1, sched_getcpu(), -1, 0);

	return fd >= 0 && !close(fd);
}
