// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which devices a service uses. The kernel counts what each device, process and TCP connection
 * carries, but not who sends how much to which device, so the three are joined here.
 */
#include "survey/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "model/thresholds.h"
#include "util/file.h"

#define HALF_LIFE_NS (10 * NS_PER_S)
#define SHORTEST_SPAN_NS (200 * NS_PER_MS)
#define LISTED_NS (600 * NS_PER_S)
/*
 * The kernel walks all of the machine's connections to list any. That may take one part in this
 * many of a CPU, and at first as much as is saved up in the time below.
 */
#define CONNECTIONS_DIVISOR 2000
#define CONNECTIONS_SAVING_NS (400 * NS_PER_S)

static bool is_due(const struct rate *rate)
{
	return now_ns() - rate->read_ns >= SHORTEST_SPAN_NS;
}

static void rate_update(struct rate *rate, int64_t bytes)
{
	double passed_ns = (double)(now_ns() - rate->read_ns);
	double kept = exp2(-passed_ns / HALF_LIFE_NS);

	if (rate->read_ns) {
		rate->moved_bytes = rate->moved_bytes * kept + (double)MAX(bytes - rate->bytes, 0);
		rate->span_ns = rate->span_ns * kept + passed_ns;
	}
	rate->bytes = bytes;
	rate->read_ns = now_ns();
}

/* 0 until it has been read twice. */
static double rate_per_s(const struct rate *rate)
{
	return rate->span_ns > 0 ? rate->moved_bytes * NS_PER_S / rate->span_ns : 0;
}

/* Whether a process drives it without the kernel's help, and so has it to itself. */
static bool device_is_handed_over(const struct device *device)
{
	return device->driver && (strstr(device->driver, "vfio") || strstr(device->driver, "uio"));
}

static bool is_card(const struct device *device)
{
	return device->kind == DEVICE_NETWORK || device->kind == DEVICE_RDMA;
}

/* Devices come and go, but seldom. Those that stay keep their rates. */
static void list_devices(struct traffic_watch *traffic, const struct host *host)
{
	struct devices before CLEANUP(devices_free) = traffic->devices;
	struct rate *rates AUTO_FREE = traffic->rates;

	devices_read(&traffic->devices, host, traffic->root);
	traffic->listed_ns = now_ns();
	traffic->rates = xcalloc(traffic->devices.count + 1, sizeof(*rates));
	traffic->has_disks = traffic->has_cards = traffic->has_direct_devices = false;
	devices_for_each(device, &traffic->devices) {
		devices_for_each(known, &before)
			if (known->nr_names == device->nr_names &&
			    !strcmp(known->folder, device->folder))
				traffic->rates[device - traffic->devices.items] =
					rates[known - before.items];
		if (device->node == UNKNOWN)
			continue;
		traffic->has_disks |= device->kind >= DEVICE_NVME;
		traffic->has_cards |= is_card(device);
		traffic->has_direct_devices |=
			device->kind <= DEVICE_RDMA || device_is_handed_over(device);
	}
}

static void forget_connections(struct traffic_watch *traffic)
{
	free(traffic->connections);
	free(traffic->connection_rates);
	traffic->connections = NULL;
	traffic->connection_rates = NULL;
	traffic->nr_connections = 0;
	traffic->connections_ns = 0;
	traffic->lacks_second_list = false;
}

static void read_connections(struct traffic_watch *traffic)
{
	int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	bool is_first = !traffic->connections_ns;
	size_t count, known = 0;
	struct connection *connections = connections_read(&count);
	struct rate *rates = xcalloc(count + 1, sizeof(*rates));

	for (size_t i = 0; i < count; i++) {
		while (known < traffic->nr_connections &&
		       traffic->connections[known].inode < connections[i].inode)
			known++;
		/* A new connection has carried all its bytes since the last list. */
		rates[i].read_ns = traffic->connections_ns;
		if (known < traffic->nr_connections &&
		    traffic->connections[known].inode == connections[i].inode)
			rates[i] = traffic->connection_rates[known];
		rate_update(&rates[i], connections[i].bytes);
	}
	forget_connections(traffic);
	traffic->lacks_second_list = is_first;
	traffic->connections = connections;
	traffic->connection_rates = rates;
	traffic->nr_connections = count;
	traffic->connections_ns = now_ns();
	traffic->next_connections_ns =
		MAX(traffic->next_connections_ns, now_ns() - CONNECTIONS_SAVING_NS) +
		(clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * CONNECTIONS_DIVISOR;
}

/* The connections are followed only while a card is busy, or may be. */
static void read_devices(struct traffic_watch *traffic)
{
	bool wants_connections = false;

	devices_for_each(device, &traffic->devices) {
		struct rate *rate = &traffic->rates[device - traffic->devices.items];

		rate_update(rate, device_traffic_bytes(device, traffic->root));
		wants_connections |= is_card(device) && device->node != UNKNOWN &&
				     (!rate->span_ns || rate_per_s(rate) >= USED_BYTES_PER_S);
	}
	if (!wants_connections)
		forget_connections(traffic);
	else if (traffic->lacks_second_list || now_ns() >= traffic->next_connections_ns)
		read_connections(traffic);
}

static void read_process(struct member *member)
{
	char *io AUTO_FREE = NULL;

	if (!is_due(&member->disk_rate))
		return;
	/* A process that has not run has moved nothing. */
	if (member->disk_rate.span_ns > 0 && member->disk_cpu_ns == member->cpu_ns) {
		rate_update(&member->disk_rate, member->disk_rate.bytes);
		return;
	}
	io = file_read("/proc/%d/io", member->pid);
	member->disk_cpu_ns = member->cpu_ns;
	if (io)
		rate_update(&member->disk_rate,
			    field_number(io, "read_bytes") + field_number(io, "write_bytes"));
}

void traffic_look(struct traffic_watch *traffic, const struct host *host, const struct group *group,
		  int64_t table_ns)
{
	traffic->root = traffic->root ?: "";
	if (!traffic->listed_ns || now_ns() - traffic->listed_ns >= LISTED_NS)
		list_devices(traffic, host);
	for (size_t i = 0; traffic->has_disks && i < group->count; i++)
		read_process(group->members[i]);
	/* This comes last, since the first list of connections can wait for a module to load. */
	if ((traffic->has_disks || traffic->has_cards) && is_due(traffic->rates) &&
	    (traffic->table_ns != table_ns || !traffic->rates->span_ns)) {
		traffic->table_ns = table_ns;
		read_devices(traffic);
	}
}

void traffic_free(struct traffic_watch *traffic)
{
	forget_connections(traffic);
	devices_free(&traffic->devices);
	free(traffic->rates);
	*traffic = (struct traffic_watch){};
}

/* The devices that each process uses, from what it has open and what those carry. */

/* One sample looks at this many processes, the busiest first, and at so many descriptors in all. */
#define MOST_USERS 32
#define MOST_DESCRIPTORS 4096
#define MOST_USES 64

/* Something that a process has open, and that may lead to devices. */
struct lead {
	mode_t type; /* S_IFBLK also for the disk of a file, S_IFCHR, or S_IFSOCK */
	dev_t number;
	const char *interface; /* of connections */
	struct file_id file; /* of a character device */
	double bytes_per_s; /* of connections */
	double mapped_bytes; /* of a character device */
};

struct leads {
	struct lead *items;
	size_t count;
};

#define leads_for_each(each, leads) array_for_each(each, (leads)->items, (leads)->count)

static void add_lead(struct leads *leads, struct lead lead)
{
	leads_for_each(known, leads) {
		if (known->type == lead.type && known->number == lead.number &&
		    (!lead.interface || !strcmp(known->interface, lead.interface))) {
			known->bytes_per_s += lead.bytes_per_s;
			return;
		}
	}
	*APPEND(leads->items, leads->count) = lead;
}

static void add_socket(struct leads *leads, const struct traffic_watch *traffic, uint64_t inode)
{
	const struct connection *found = bsearch(&inode, traffic->connections,
						 traffic->nr_connections, sizeof(*found), by_u64);
	struct lead lead = { S_IFSOCK };

	if (!found)
		return;
	lead.interface = found->interface;
	lead.bytes_per_s = rate_per_s(&traffic->connection_rates[found - traffic->connections]);
	add_lead(leads, lead);
}

/* With the flag, a network file system does not wait for its server. Before 4.11 it is invalid. */
static bool describe(int folder, const char *name, struct statx *file)
{
	const unsigned int wanted = STATX_TYPE | STATX_INO;

	return !statx(folder, name, AT_STATX_DONT_SYNC, wanted, file) ||
	       (errno == EINVAL && !statx(folder, name, 0, wanted, file));
}

static void read_descriptors(struct leads *leads, const struct traffic_watch *traffic,
			     const struct member *member, int *left)
{
	const char *name;

	folder_for_each(name, "/proc/%d/fd", member->live_tid) {
		struct statx file;
		dev_t on, number;

		if ((*left)-- <= 0)
			break;
		if (!describe(dirfd(entries), name, &file))
			continue;
		on = makedev(file.stx_dev_major, file.stx_dev_minor);
		number = makedev(file.stx_rdev_major, file.stx_rdev_minor);
		if (S_ISCHR(file.stx_mode))
			add_lead(leads,
				 (struct lead){ S_IFCHR, number, .file = { on, file.stx_ino } });
		else if (S_ISSOCK(file.stx_mode) && traffic->nr_connections)
			add_socket(leads, traffic, file.stx_ino);
		else if (S_ISBLK(file.stx_mode) || file.stx_dev_major)
			add_lead(leads,
				 (struct lead){ S_IFBLK, S_ISBLK(file.stx_mode) ? number : on });
	}
	for (size_t i = 0; i < member->mapped.nr_files; i++)
		if (major(member->mapped.files[i].device))
			add_lead(leads, (struct lead){ S_IFBLK, member->mapped.files[i].device });
}

static void read_mapped_bytes(struct leads *leads, const struct member *member)
{
	char *text AUTO_FREE = file_read("/proc/%d/maps", member->live_tid), *rest = text;
	struct maps_line line;

	while (maps_next_line(&rest, &line))
		leads_for_each(lead, leads)
			if (lead->type == S_IFCHR && lead->file.inode == line.inode &&
			    lead->file.device == line.device)
				lead->mapped_bytes += (double)(line.end - line.start);
}

/* What one process has to do with one device. */
struct evidence {
	double bytes_per_s, mapped_bytes;
	bool is_open;
};

/* A flow that may go to any of several devices is divided as their own counters are. */
static void divide(struct evidence *evidence, const struct traffic_watch *traffic,
		   const struct idset *among, double bytes_per_s)
{
	double all = 0;

	idset_for_each(i, among)
		all += rate_per_s(&traffic->rates[i]);
	idset_for_each(i, among)
		if (all > 0)
			evidence[i].bytes_per_s +=
				fmin(bytes_per_s / all, 1) * rate_per_s(&traffic->rates[i]);
}

static void follow_leads(struct evidence *evidence, struct leads *leads,
			 const struct traffic_watch *traffic, const struct member *member)
{
	double disk_per_s = rate_per_s(&member->disk_rate);
	const struct devices *devices = &traffic->devices;
	struct idset disks = {}, found;
	bool has_maps = false;

	leads_for_each(lead, leads) {
		if (lead->type == S_IFSOCK) {
			found = devices_of_interface(devices, traffic->root, lead->interface);
			divide(evidence, traffic, &found, lead->bytes_per_s);
		} else if (lead->type == S_IFBLK && disk_per_s >= USED_BYTES_PER_S) {
			found = devices_of_number(devices, traffic->root, lead->number, true);
			idset_add_all(&disks, &found);
		} else if (lead->type == S_IFCHR && traffic->has_direct_devices) {
			found = devices_of_number(devices, traffic->root, lead->number, false);
			if (!idset_is_empty(&found) && !has_maps)
				read_mapped_bytes(leads, member);
			has_maps |= !idset_is_empty(&found);
			idset_for_each(i, &found) {
				evidence[i].is_open = true;
				evidence[i].mapped_bytes += lead->mapped_bytes;
			}
		}
	}
	divide(evidence, traffic, &disks, disk_per_s);
}

/*
 * A runtime opens every GPU that it can see, and may map a few registers of each. It maps far more
 * of those that it works on.
 */
static bool is_driven(const struct devices *devices, const struct evidence *evidence, size_t index)
{
	if (device_is_handed_over(&devices->items[index]))
		return evidence[index].is_open;
	for (size_t i = 0; evidence[index].mapped_bytes > 0 && i < devices->count; i++)
		if (devices->items[i].kind == devices->items[index].kind &&
		    evidence[i].mapped_bytes > 2 * evidence[index].mapped_bytes)
			return false;
	return evidence[index].mapped_bytes > 0;
}

static struct device_user find_uses(const struct traffic_watch *traffic,
				    const struct member *member, int *descriptors_left)
{
	const struct devices *devices = &traffic->devices;
	struct evidence *evidence AUTO_FREE = xcalloc(devices->count + 1, sizeof(*evidence));
	struct device_user user = { member->pid, .pinned_bytes = member->pinned_bytes };
	struct leads leads = {};

	read_descriptors(&leads, traffic, member, descriptors_left);
	follow_leads(evidence, &leads, traffic, member);
	free(leads.items);
	for (size_t i = 0; i < devices->count && user.nr_uses < MOST_USES; i++) {
		const struct device *device = &devices->items[i];
		bool is_measured = evidence[i].bytes_per_s >= USED_BYTES_PER_S;

		if (device->node != UNKNOWN && (is_measured || is_driven(devices, evidence, i)))
			*APPEND(user.uses, user.nr_uses) = (struct device_use){
				device_label(device),
				device->address ? xstrdup(device->address) : NULL,
				device->kind,
				device->node,
				is_measured ? (int64_t)evidence[i].bytes_per_s : UNKNOWN,
			};
	}
	return user;
}

static int likeliest_first(const void *a, const void *b)
{
	const struct member *first = *(const void *const *)a, *second = *(const void *const *)b;
	double rates[] = { rate_per_s(&first->disk_rate), rate_per_s(&second->disk_rate) };

	return COMPARE(rates[1] >= USED_BYTES_PER_S, rates[0] >= USED_BYTES_PER_S) ?:
		       COMPARE(second->load, first->load)			   ?:
		       COMPARE(member_bytes(second), member_bytes(first));
}

/* "numatrace move" takes along a process's forks, and all that share its pool. */
static bool moves_alone(const struct service *service, const struct process_table *table,
			const struct member *member)
{
	for (size_t i = 0; i < service->nr_users; i++)
		for (const struct member *line =
			     process_table_find(table, service->users[i].pid)->origin;
		     line; line = line->origin)
			if (line == member)
				return false;
	return service->nr_pids == 1 || !member->mapped.pool.length;
}

void service_read_devices(struct service *service, const struct survey *survey,
			  const struct group *group)
{
	const struct member **order AUTO_FREE = xcalloc(group->count, sizeof(void *));
	const struct traffic_watch *traffic = &survey->traffic;
	int left = MOST_DESCRIPTORS;

	memcpy(order, group->members, group->count * sizeof(void *));
	sort(order, group->count, sizeof(void *), likeliest_first);
	for (size_t i = 0; i < MIN(group->count, MOST_USERS) && left > 0; i++) {
		struct thread_groups threads = {};
		struct device_user user = {};

		if (rate_per_s(&order[i]->disk_rate) >= USED_BYTES_PER_S ||
		    traffic->nr_connections || traffic->has_direct_devices)
			user = find_uses(traffic, order[i], &left);
		if (!user.nr_uses)
			continue;
		thread_watch_report(&survey->watch, user.pid, &threads);
		user.threads = threads.items;
		user.nr_threads = threads.count;
		user.pins_threads = threads.are_pinned_unalike;
		*APPEND(service->users, service->nr_users) = user;
	}
	sort(service->users, service->nr_users, sizeof(*service->users), by_int);
	users_for_each(user, service)
		user->moves_alone = moves_alone(service, &survey->table,
						process_table_find(&survey->table, user->pid));
}
