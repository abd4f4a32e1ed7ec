// SPDX-License-Identifier: GPL-2.0-only
/* The queue and its thread, in front of a sink that the test can stop and break. */
#include <semaphore.h>

#include "lib/harness.h"
#include "record/write.h"

#define QUEUE_BYTES (4 * KIB)

static struct {
	struct sink sink;
	sem_t entered, may_go;
	char stored[64 * KIB];
	int count;
} disk;

static int store(struct sink *sink, const struct sink_line *line)
{
	size_t used = strlen(disk.stored);

	if (!strcmp(line->text, "freeze")) {
		sem_post(&disk.entered);
		return sem_wait(&disk.may_go);
	}
	if (!strcmp(line->text, "fail"))
		return -ENOSPC;
	snprintf(disk.stored + used, sizeof(disk.stored) - used, "%s%s ", line->header, line->text);
	disk.count++;
	return 0;
}

static int close_disk(struct sink *sink)
{
	return 0;
}

static void add(struct writer *writer, const char *text)
{
	writer_add(writer, (struct writer_line){ xstrdup(text) });
}

/* Returns once the thread is stuck in the sink, with an empty queue behind it. */
static struct writer *start_frozen(bool replaces)
{
	struct writer *writer;

	disk.sink = (struct sink){ store, close_disk, "disk", replaces };
	sem_init(&disk.entered, 0, 0);
	sem_init(&disk.may_go, 0, 0);
	writer = writer_start(&disk.sink, QUEUE_BYTES);
	add(writer, "freeze");
	sem_wait(&disk.entered);
	return writer;
}

static int thaw_and_free(struct writer *writer)
{
	sem_post(&disk.may_go);
	return writer_free(writer);
}

TEST(each_line_has_the_header_of_its_time)
{
	struct writer *writer = start_frozen(false);

	writer_set_header(writer, xstrdup("A"));
	add(writer, "1");
	add(writer, "2");
	writer_set_header(writer, xstrdup("B"));
	writer_set_header(writer, xstrdup("C"));
	add(writer, "3");
	EXPECT_EQ(0, thaw_and_free(writer));
	EXPECT_STREQ("A1 A2 C3 ", disk.stored);
}

TEST(a_frozen_sink_blocks_nobody_and_every_line_is_stored_or_counted)
{
	struct writer *writer = start_frozen(false);
	int64_t lost;

	for (int i = 0; i < 1000; i++)
		add(writer, "line");
	writer_set_header(writer, xstrdup("new "));
	add(writer, "line");
	lost = writer_take_lost(writer);
	EXPECT_GT(lost, 900);
	EXPECT_EQ(0, writer_take_lost(writer));
	writer_finish(writer, xstrdup("summary"));
	EXPECT_FALSE(writer_wait(writer, NS_PER_MS));
	EXPECT_EQ(0, thaw_and_free(writer));
	EXPECT_EQ(1002, disk.count + lost);
	EXPECT_CONTAINS(disk.stored, "line new summary ");
}

TEST(details_leave_room_for_other_lines)
{
	struct writer *writer = start_frozen(false);

	for (int i = 0; i < 1000; i++)
		writer_add(writer, (struct writer_line){ xstrdup("stall"), .is_detail = true });
	add(writer, "interval");
	thaw_and_free(writer);
	EXPECT_CONTAINS(disk.stored, "stall interval ");
}

TEST(losses_stay_untold_until_a_line_that_tells_of_them_is_stored)
{
	struct writer *writer = start_frozen(false);

	writer_add(writer, (struct writer_line){ xstrdup("fail"), .tells_of = 5 });
	writer_add(writer, (struct writer_line){ xstrdup("stored"), .tells_of = 70 });
	writer_finish(writer, NULL);
	sem_post(&disk.may_go);
	ASSERT_TRUE(writer_wait(writer, 600 * NS_PER_S));
	EXPECT_EQ(1, writer_take_lost(writer));
	EXPECT_EQ(6, writer_take_untold(writer));
	EXPECT_EQ(-ENOSPC, writer_free(writer));
}

TEST(a_sink_that_replaces_gets_only_the_newest)
{
	struct writer *writer = start_frozen(true);

	for (int i = 0; i < 1000; i++)
		add(writer, "old");
	add(writer, "new");
	EXPECT_EQ(0, writer_take_lost(writer));
	thaw_and_free(writer);
	EXPECT_STREQ("new ", disk.stored);
}

TEST_HARNESS_MAIN
