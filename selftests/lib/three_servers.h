/* SPDX-License-Identifier: GPL-2.0-only */
/* Three MariaDB servers, each with a sysbench of its own. */
#pragma once

#include "lib/scenario.h"
#include "lib/services.h"

#define SERVERS 3
#define WIDE_ROWS 16000

static struct child servers[SERVERS], clients[SERVERS];

static inline void start_server(int i, const char *launcher, const char *options)
{
	servers[i] = child_start("INSTANCE=%d exec %s database.sh mariadb-serve "
				 "--innodb-buffer-pool-size=160M %s",
				 i, launcher, options);
	must("INSTANCE=%d database.sh mariadb-await %d", i, servers[i].pid);
}

static inline void stop_server(int i)
{
	must("INSTANCE=%d database.sh mariadb-stop", i);
	child_finish(&servers[i]);
}

/* Returns false if the programs are missing. The second test finds the first one's data. */
static inline bool make_data(void)
{
	if (run("command -v mariadbd && command -v sysbench").status)
		return false;
	if (!access("/scratch/mysql2", F_OK))
		return true;
	start_server(0, "", "");
	must("INSTANCE=0 database.sh mariadb-fill %d", WIDE_ROWS);
	stop_server(0);
	must("cd /scratch && cp -r mysql0 mysql1 && cp -r mysql0 mysql2 && sync");
	set_sysctl("vm/drop_caches", 1);
	return true;
}

/* Read the first @rows into the pool. Those that are there already stay where they are. */
static inline void fill_pool(int i, int rows)
{
	must("INSTANCE=%d database.sh mariadb-scan %d", i, rows);
}

static inline void start_clients(void)
{
	for (int i = 0; i < SERVERS; i++)
		clients[i] = child_start("INSTANCE=%d exec database.sh sysbench 0", i);
	for (int i = 0; i < SERVERS; i++)
		child_await(&clients[i], "Threads started");
}

static inline void stop_clients(void)
{
	must("kill $(pidof sysbench)");
	for (int i = 0; i < SERVERS; i++)
		child_finish(&clients[i]);
}
