// SPDX-License-Identifier: GPL-2.0-only
/* Of a command line, only what is known to be harmless is ever shown. */
#include <signal.h>

#include "collect/target.h"
#include "lib/harness.h"
#include "lib/scratch.h"
#include "sys/process.h"

FIXTURE_IN_SCRATCH_FOLDER(arguments)

/* What is shown of a shell that was given this first word and these arguments. */
static char *shown(const char *first_word, const char *arguments)
{
	struct child child = child_start(
		"exec bash -c 'exec -a \"$0\" bash -c \"echo ready; read _\" \"$@\"' '%s' %s",
		first_word, arguments);
	char *lines;

	child_await(&child, "ready");
	lines = harmless_command_line(child.pid, "comm");
	child_stop(&child, SIGKILL);
	return lines;
}

TEST_F(arguments, no_way_of_giving_a_password_shows_it)
{
	must("mkdir root && touch db.conf");
	EXPECT_STREQ("bash\n",
		     shown("bash",
			   "-a hunter2 -a root -u bob:1234 scott/tiger -P 4711 -p 4711 -p4711 "
			   "--passport 4711 --port hunter2 --port=99999 --hunter2 --password=/ "
			   "https://example.invalid/hook/hunter2 pg://u:hunter2@10.0.0.1:5432 "
			   "/etc/hunter2 'x\n/etc' PASSWORD=hunter2 '' []:1 :1"));
	EXPECT_STREQ("bash\ndb.conf\n", shown("bash", "-phunter=db.conf"));
}

TEST_F(arguments, paths_that_exist_and_ports_are_shown)
{
	must("touch db.conf");
	EXPECT_STREQ("bash\ndb.conf\n--datadir=/etc\n--port 7000\n--http-port=80\n[::1]:53\n"
		     "--listen=10.0.0.1:80\n",
		     shown("/bin/bash", "db.conf -a x --datadir=/etc --port 7000 --http-port=80 "
					"'[::1]:53' --listen=10.0.0.1:80"));
}

TEST_F(arguments, a_rewritten_title_is_no_exception)
{
	EXPECT_STREQ("bash\n*:6379\n", shown("bash *:6379 -a hunter2", ""));
	EXPECT_STREQ("comm\n", shown("hunter2", ""));
	EXPECT_STREQ("comm\n", shown("sqlplus:scott/hunter2", ""));
}

TEST_F(arguments, the_title_of_a_command_marks_what_it_leaves_out)
{
	char *command[] = { "true", "-u", "bob:hunter2", "if=/dev/null", "--password=x", NULL };
	struct target target;

	ASSERT_EQ(0, target_resolve(&target, &(struct trace_request){ .command = command }));
	EXPECT_STREQ("true ... if=/dev/null ...", target.title);
	target_free(&target);
}

TEST_HARNESS_MAIN
