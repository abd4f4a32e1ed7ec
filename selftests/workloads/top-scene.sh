#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The scene of the picture in the README, for a guest with two nodes. It prints top's screen.
#
# Two MariaDB servers run under sysbench, and the threads of one have been moved away from its
# memory. Then a backup reads a large file on node 0, with zone_reclaim_mode=1.
set -eu

PATH=$(dirname "$(realpath "$0")"):$PATH:/usr/sbin
export LC_ALL=C.UTF-8

serve() {
	INSTANCE=$1 taskset -c "$1" database.sh mariadb-serve --innodb-buffer-pool-size=128M &
	server=$!
	INSTANCE=$1 database.sh mariadb-await $server
}

prepare() {
	sysctl kernel.numa_balancing=0 vm.zone_reclaim_mode=0
	echo n >/sys/kernel/mm/lru_gen/enabled
	serve 0
	INSTANCE=0 database.sh mariadb-fill 6000
	INSTANCE=0 database.sh mariadb-stop
	wait $server
	cp -r /scratch/mysql0 /scratch/mysql1
	dd if=/dev/zero of=/scratch/archive bs=1M count=900 oflag=direct status=none
	for instance in 0 1; do
		serve $instance
		INSTANCE=$instance database.sh mariadb-scan
		INSTANCE=$instance taskset -c 1 database.sh sysbench 0 &
	done
	taskset -apc 0 $server
	sysctl vm.zone_reclaim_mode=1
	cp "$(command -v cat)" /tmp/backup
}

prepare >/dev/null
tmux new-session -d -x 80 -y 24 numatrace top
until tmux capture-pane -p | grep -q resident_remote; do sleep 1; done
sleep 10
taskset -c 0 sh -c 'while /tmp/backup /scratch/archive; do :; done' >/dev/null &
until tmux capture-pane -e -N -p >/tmp/screen && grep -q '2 warnings' /tmp/screen &&
	grep -q 'backup  ' <(sed 's/\x1b[^m]*m//g' /tmp/screen); do
	sleep 1
done
cat /tmp/screen
