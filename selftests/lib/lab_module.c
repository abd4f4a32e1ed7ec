// SPDX-License-Identifier: GPL-2.0-only
#include "lib/lab_module.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "kmod/numatrace_lab.h"
#include "lib/child.h"

const char *lab_module_path(void)
{
	static char *path;
	struct utsname kernel;

	if (!path && !uname(&kernel))
		path = xasprintf("%s/" LAB_NAME "-%s.ko", dirname(realpath("/proc/self/exe", NULL)),
				 kernel.release);
	return path && !access(path, R_OK) ? path : NULL;
}

bool lab_module_load(void)
{
	const char *path = lab_module_path();
	int fd;

	if (!path)
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || (syscall(SYS_finit_module, fd, "", 0) && errno != EEXIST))
		die("cannot load %s: %m", path);
	close(fd);
	return true;
}

void lab_module_unload(void)
{
	if (syscall(SYS_delete_module, LAB_NAME, O_NONBLOCK) && errno != ENOENT)
		die("cannot unload " LAB_NAME ": %m");
}
