// SPDX-License-Identifier: GPL-2.0-only
#include "sys/process.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "util/file.h"
#include "util/units.h"

#define PF_EXITING 0x4

static bool is_exiting(int pid)
{
	char *stat = file_read("/proc/%d/stat", pid);
	const char *field = stat ? strrchr(stat, ')') : NULL;
	bool exiting;

	/* The flags are the seventh field after the name. */
	for (int i = 0; field && i < 7; i++)
		field = strchr(field + 1, ' ');
	exiting = !field || strtoul(field, NULL, 10) & PF_EXITING;
	free(stat);
	return exiting;
}

int process_read(struct process *process, int pid)
{
	char *status = file_read("/proc/%d/status", pid);
	/* The first line has the name, which could pose as any other field. */
	const char *fields = status ? strchr(status, '\n') : NULL;
	int err = -ESRCH;

	/* A leader that has exited stays a zombie while its other threads run on. */
	if (fields && (!strstr(fields, "\nState:\tZ") || field_number(fields, "Threads") > 1)) {
		const char *name = MIN(status + strlen("Name:\t"), fields);

		*process = (struct process){
			.pid = (int)field_number(fields, "Tgid"),
			.parent = (int)field_number(fields, "PPid"),
			.resident_bytes = MAX(field_number(fields, "VmRSS"), 0) +
					  MAX(field_number(fields, "HugetlbPages"), 0),
			.exiting = field_number(fields, "Threads") <= 1 && is_exiting(pid),
		};
		snprintf(process->comm, sizeof(process->comm), "%.*s", (int)(fields - name), name);
		err = 0;
	}
	free(status);
	return err;
}

struct process *process_list(size_t *count)
{
	struct process *list = NULL, process;
	DIR *dir = opendir("/proc");
	struct dirent *entry;
	int64_t pid;

	*count = 0;
	while (dir && (entry = readdir(dir)))
		if (!parse_integer(entry->d_name, 1, INT_MAX, &pid) &&
		    !process_read(&process, (int)pid))
			*APPEND(list, *count) = process;
	if (dir)
		closedir(dir);
	return list;
}

bool process_view_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}
