// SPDX-License-Identifier: GPL-2.0-only
#include "collect/counters/tasks.h"

#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/file.h"

#define HEADERS_SIZE (NLMSG_HDRLEN + GENL_HDRLEN)
/* This one version of struct taskstats moved the older members, which the next put back. */
#define REORDERED_VERSION 15

/*
 * Where each count is in struct taskstats, with its nanoseconds right after it. The struct only
 * grows, and the headers of older systems lack its later members.
 */
static const struct {
	int since_version;
	size_t offset;
} members[NR_DELAYS] = {
	[DELAY_RECLAIM] = { 7, offsetof(struct taskstats, freepages_count) },
	[DELAY_SWAP_IN] = { 1, offsetof(struct taskstats, swapin_count) },
	[DELAY_THRASHING] = { 9, offsetof(struct taskstats, freepages_count) + 16 },
	[DELAY_COMPACTION] = { 11, offsetof(struct taskstats, freepages_count) + 40 },
};

struct message {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	char attributes[2048];
};

struct span {
	const char *data;
	size_t size;
};

/* The payload of the first attribute of this type; empty if there is none. */
static struct span find_attribute(struct span list, int type)
{
	struct nlattr attribute;

	for (size_t at = 0; at + NLA_HDRLEN <= list.size; at += NLA_ALIGN(attribute.nla_len)) {
		memcpy(&attribute, list.data + at, sizeof(attribute));
		if (attribute.nla_len < NLA_HDRLEN || at + attribute.nla_len > list.size)
			break;
		if ((attribute.nla_type & NLA_TYPE_MASK) == type)
			return (struct span){ list.data + at + NLA_HDRLEN,
					      attribute.nla_len - NLA_HDRLEN };
	}
	return (struct span){};
}

/* Send a command with one attribute, and return the attributes of the reply in @message. */
static struct span ask(int fd, struct message *message, int type, struct span value)
{
	struct nlattr attribute = { NLA_HDRLEN + value.size, type };
	ssize_t got;

	message->header.nlmsg_len = HEADERS_SIZE + NLA_ALIGN(attribute.nla_len);
	message->header.nlmsg_flags = NLM_F_REQUEST;
	message->generic.version = 1;
	memcpy(message->attributes, &attribute, sizeof(attribute));
	memcpy(message->attributes + NLA_HDRLEN, value.data, value.size);
	if (send(fd, message, message->header.nlmsg_len, 0) < 0)
		return (struct span){};
	/* The kernel has replied by the time that send() returns. */
	got = recv(fd, message, sizeof(*message), MSG_DONTWAIT);
	if (got < (ssize_t)HEADERS_SIZE || message->header.nlmsg_type == NLMSG_ERROR)
		return (struct span){};
	return (struct span){ message->attributes, got - HEADERS_SIZE };
}

static uint16_t find_family(int fd)
{
	struct message message = { { .nlmsg_type = GENL_ID_CTRL }, { CTRL_CMD_GETFAMILY } };
	struct span name = { TASKSTATS_GENL_NAME, sizeof(TASKSTATS_GENL_NAME) };
	struct span id =
		find_attribute(ask(fd, &message, CTRL_ATTR_FAMILY_NAME, name), CTRL_ATTR_FAMILY_ID);
	uint16_t family = 0;

	if (id.size == sizeof(family))
		memcpy(&family, id.data, sizeof(family));
	return family;
}

/* Returns the version of the kernel's struct, or 0. */
static int query(const struct delay_reader *reader, int pid, struct delays *delays)
{
	struct message message = { { .nlmsg_type = reader->family }, { TASKSTATS_CMD_GET } };
	struct span stats = ask(reader->fd, &message, TASKSTATS_CMD_ATTR_TGID,
				(struct span){ (const char *)&pid, sizeof(pid) });
	uint16_t version;
	int64_t pair[2];

	stats = find_attribute(find_attribute(stats, TASKSTATS_TYPE_AGGR_TGID),
			       TASKSTATS_TYPE_STATS);
	if (stats.size < sizeof(version))
		return 0;
	memcpy(&version, stats.data, sizeof(version));
	for (int kind = 0; kind < NR_DELAYS; kind++) {
		if (version < members[kind].since_version ||
		    members[kind].offset + sizeof(pair) > stats.size)
			continue;
		memcpy(pair, stats.data + members[kind].offset, sizeof(pair));
		delays->kinds[kind] = (struct figures){ pair[0], .ns = pair[1] };
	}
	return version;
}

/* From 5.14 on it is off until a sysctl turns it on. Before, only a boot option turns it off. */
static bool is_switched_on(void)
{
	int64_t setting = file_read_number("/proc/sys/kernel/task_delayacct");
	char *options AUTO_FREE = file_read("/proc/cmdline");

	return setting == UNKNOWN ? !strstr(options ?: "", "nodelayacct") : setting > 0;
}

void delay_reader_open(struct delay_reader *reader, struct header *header)
{
	struct delays own;
	int version = 0;

	*reader = (struct delay_reader){ -1 };
	if (is_switched_on())
		reader->fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	if (reader->fd >= 0)
		reader->family = find_family(reader->fd);
	if (reader->family)
		version = query(reader, getpid(), &own);
	if (!version || version == REORDERED_VERSION) {
		delay_reader_close(reader);
		version = 0;
	}
	for (int kind = 0; kind < NR_DELAYS; kind++)
		if (version < members[kind].since_version)
			header->absent[SERIES_DELAYS] |= 1U << kind;
}

bool delay_reader_read(const struct delay_reader *reader, int pid, struct delays *delays)
{
	return reader->fd >= 0 && query(reader, pid, delays);
}

void delay_reader_close(struct delay_reader *reader)
{
	if (reader->fd >= 0)
		close(reader->fd);
	reader->fd = -1;
}
