// SPDX-License-Identifier: GPL-2.0-only
/* Outputs are private, and others cannot steer them. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/harness.h"
#include "lib/scratch.h"
#include "record/write.h"
#include "render/stacks.h"
#include "util/file.h"
#include "util/text.h"

#define REPLACE (O_WRONLY | O_CREAT | O_TRUNC)
#define NOBODY 65534

FIXTURE_IN_SCRATCH_FOLDER(outputs)

static void make_folders(void)
{
	umask(0);
	must("mkdir -m 1777 shared && mkdir -m 755 ours");
	must("echo kept >ours/precious && chmod 644 ours/precious");
}

static int mode_of(const char *path)
{
	struct stat status;

	return stat(path, &status) ? -1 : (int)(status.st_mode & 07777);
}

static bool is_refused(const char *path, int flags, const char *cause)
{
	int fd = output_open(path, flags, NULL);
	char *text AUTO_FREE = file_read("ours/precious");

	return fd < 0 && strstr(output_strerror(fd), cause) && !strcmp(text, "kept") &&
	       mode_of("ours/precious") == 0644;
}

TEST_F(outputs, only_the_owner_can_read_them)
{
	bool created;

	make_folders();
	EXPECT_LE(0, output_open("shared/new", REPLACE, &created));
	EXPECT_TRUE(created);
	EXPECT_EQ(0600, mode_of("shared/new"));
	EXPECT_LE(0, output_open("ours/precious", REPLACE, &created));
	EXPECT_FALSE(created);
	EXPECT_EQ(0600, mode_of("ours/precious"));
	EXPECT_LE(0, output_open("ours//folder/", O_CREAT | O_DIRECTORY, &created));
	EXPECT_TRUE(created);
	EXPECT_EQ(0700, mode_of("ours/folder"));
	EXPECT_LE(0, output_open("shared", O_CREAT | O_DIRECTORY, &created));
	EXPECT_EQ(01777, mode_of("shared"));
}

TEST_F(outputs, no_link_in_a_shared_folder_is_followed)
{
	struct folded folded;

	make_folders();
	ASSERT_EQ(0,
		  symlink("../ours/precious", "shared/file") || symlink("../ours", "shared/dir"));
	ASSERT_EQ(0, symlink("../ours/new", "shared/dangling"));
	ASSERT_EQ(0, symlink("../shared/file", "ours/indirect"));
	EXPECT_TRUE(is_refused("shared/file", REPLACE, "symbolic link"));
	EXPECT_TRUE(is_refused("shared/dangling", REPLACE, "symbolic link"));
	EXPECT_TRUE(is_refused("shared/dir/precious", REPLACE, "symbolic link"));
	EXPECT_TRUE(is_refused("shared/dir/", O_CREAT | O_DIRECTORY, "symbolic link"));
	EXPECT_TRUE(is_refused("ours/indirect", REPLACE, "symbolic link"));
	EXPECT_EQ(NULL, file_sink_open("shared/file"));
	EXPECT_EQ(NULL, metrics_sink_open("shared/dir/new"));
	EXPECT_GT(0, folded_open(&folded, "shared/dangling"));
	EXPECT_EQ(-1, mode_of("ours/new"));
	ASSERT_EQ(0, link("ours/precious", "shared/hard"));
	EXPECT_TRUE(is_refused("shared/hard", REPLACE, "hard link"));
}

TEST_F(outputs, nothing_that_another_user_put_there_is_taken)
{
	if (geteuid())
		SKIP(return, "only root can give files away");
	make_folders();
	ASSERT_EQ(0, mkfifo("shared/fifo", 0666) || chown("shared/fifo", NOBODY, NOBODY));
	EXPECT_TRUE(is_refused("shared/fifo", REPLACE, "another user's"));
	ASSERT_EQ(0, mkdir("home", 0755) || chown("home", NOBODY, NOBODY));
	ASSERT_EQ(0, symlink("../ours/precious", "home/link"));
	EXPECT_TRUE(is_refused("home/link", REPLACE, "symbolic link"));
	EXPECT_LE(0, output_open("home/new", REPLACE, NULL));
}

TEST_F(outputs, our_own_links_and_descriptors_work)
{
	char got = 0;
	int ends[2];

	make_folders();
	ASSERT_EQ(0, symlink("ours", "dir") || symlink(PHRASE("%s/dir/new", self->path), "file"));
	EXPECT_LE(0, output_open("file", REPLACE, NULL));
	EXPECT_EQ(0600, mode_of("ours/new"));
	ASSERT_EQ(0, pipe(ends));
	ASSERT_EQ(0,
		  write_whole(output_open(PHRASE("/dev/fd/%d", ends[1]), REPLACE, NULL), "x", 1));
	EXPECT_EQ(1, read(ends[0], &got, 1));
	EXPECT_EQ('x', got);
	ASSERT_EQ(0, symlink("loop", "loop"));
	EXPECT_EQ(-ELOOP, output_open("loop", REPLACE, NULL));
	EXPECT_EQ(-EISDIR, output_open("ours/", REPLACE, NULL));
	EXPECT_EQ(-ENOENT, output_open("missing/", REPLACE, NULL));
	EXPECT_EQ(-ENOENT, output_open("", REPLACE, NULL));
}

TEST_F(outputs, a_target_s_files_are_looked_for_only_inside_its_root)
{
	char got[8] = "";
	int root;

	make_folders();
	must("mkdir -p root/ours && echo inner >root/ours/precious && mkfifo root/fifo && "
	     "ln -s $PWD/ours/precious root/absolute && ln -s ../ours root/up");
	root = open("root", O_PATH);
	EXPECT_EQ(-1, file_open_in_root(root, "/absolute"));
	EXPECT_EQ(-1, file_open_in_root(root, "/fifo"));
	EXPECT_EQ(5, read(file_open_in_root(root, "/up/precious"), got, 5));
	EXPECT_STREQ("inner", got);
}

TEST_HARNESS_MAIN
