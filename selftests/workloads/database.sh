#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Debian's MariaDB and PostgreSQL in a guest, with their data on the scratch disk.
#
#   database.sh mariadb-serve [OPTION...]   become the server
#   database.sh mariadb-await PID | mariadb-fill ROWS | mariadb-scan [ROWS] | mariadb-stop
#   database.sh sysbench EVENTS | mariadb-load SECONDS
#   database.sh postgres-serve [OPTION...] | postgres-await PID | pgbench [OPTION...]
#   database.sh psql [OPTION...]
#
# INSTANCE in the environment chooses one of several MariaDB servers.
set -eu

mysql=/scratch/mysql${INSTANCE:-}
postgres=/scratch/postgres
postgres_bin=${POSTGRES_BIN:-/usr/lib/postgresql/15/bin}
as_nobody=(setpriv --reuid nobody --regid nogroup --clear-groups env LC_ALL=C)

sql() {
	mariadb --no-defaults --socket "$mysql"/socket --skip-column-names -e "$1"
}

oltp() {
	sysbench "oltp_$1" --mysql-socket="$mysql"/socket --mysql-user=root --table-size=2000 "${@:2}"
}

# await PID COMMAND...: until the command succeeds, unless the server ends first.
await() {
	until "${@:2}" >/dev/null 2>&1; do
		grep -q '^State:.[^Z]' "/proc/$1/status" || { cat /scratch/*/log >&2 && exit 1; }
		sleep 0.5
	done
}

action=$1
shift
case $action in
mariadb-serve)
	mkdir -p "$mysql"
	exec mariadbd --no-defaults --user=root --datadir="$mysql" --socket="$mysql"/socket \
		--skip-networking --skip-grant-tables --log-error="$mysql"/log \
		--innodb-buffer-pool-size=256M --innodb-buffer-pool-load-at-startup=0 \
		--innodb-log-file-size=32M --innodb-doublewrite=0 --innodb-flush-method=O_DIRECT \
		--innodb-stats-persistent=0 --innodb-use-native-aio=0 "$@" >/dev/null 2>&1
	;;
mariadb-await) await "$1" sql 'select 1' ;;
mariadb-fill)
	sql 'create database sbtest'
	oltp point_select prepare >/dev/null
	# Two such rows fill a page of the buffer pool.
	sql "use sbtest; create table wide (id int primary key, pad varbinary(7000))
		select seq as id, repeat('x', 7000) as pad from seq_1_to_$1"
	;;
mariadb-scan) sql "select sum(length(pad)) from sbtest.wide ${1:+where id <= $1}" ;;
mariadb-load)
	oltp read_write --threads=4 --time="$1" run &
	while [ $SECONDS -lt "$1" ]; do "$0" mariadb-scan >/dev/null && sleep 5; done
	wait $!
	;;
mariadb-stop) sql shutdown ;;
sysbench) oltp point_select --time=0 --events="$1" run ;;
postgres-serve)
	install -d -o nobody $postgres
	# The programs may be in root's home. The guest's changes to that are thrown away.
	folder=$postgres_bin
	while folder=${folder%/*} && [ -n "$folder" ]; do chmod o+x "$folder"; done
	cd $postgres
	[ -d $postgres/data ] ||
		"${as_nobody[@]}" "$postgres_bin/initdb" --no-sync -U postgres $postgres/data >/dev/null
	exec "${as_nobody[@]}" "$postgres_bin/postgres" -D $postgres/data -k $postgres \
		-c listen_addresses= -c fsync=off -c jit=off "$@" >$postgres/log 2>&1
	;;
postgres-await) await "$1" "$postgres_bin/pg_isready" -h $postgres -U postgres ;;
psql) exec "$postgres_bin/psql" -h $postgres -U postgres "$@" postgres ;;
pgbench) exec "$postgres_bin/pgbench" -h $postgres -U postgres "$@" postgres ;;
*)
	echo "database.sh: no action '$action'" >&2
	exit 2
	;;
esac
