// SPDX-License-Identifier: GPL-2.0-only
#include "sys/devices.h"

#include <ifaddrs.h>
#include <limits.h>
#include <netinet/in.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>

#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

#define STATISTICS "%s/sys/class/net/%s/statistics/"
#define NVIDIA_MAJOR 195
#define SECTOR_BYTES 512
/* A saved tree may have a loop of links. */
#define MOST_STEPS 1024
#define DEEPEST 12

const char *const device_kind_names[] = { "gpu",  "accelerator", "rdma", "network",
					  "nvme", "storage",	 NULL };
const char *const device_kind_words[] = { "GPU",	  "accelerator", "RDMA card",
					  "network card", "NVMe disk",	 "disk" };

/* The result is NULL if the path leads nowhere. */
static char *resolved(const char *folder, const char *name)
{
	char *path AUTO_FREE = xasprintf("%s/%s", folder, name);

	return realpath(path, NULL);
}

static long read_hex(const char *folder, const char *name)
{
	char *text AUTO_FREE = file_read("%s/%s", folder, name);

	return text ? strtol(text, NULL, 16) : UNKNOWN;
}

/* Nearly every server has a VGA chip for its console, which computes nothing. */
static bool is_console(const char *folder)
{
	long vendor = read_hex(folder, "vendor");
	const char *name;

	folder_for_each(name, "%s/drm", folder)
		if (starts_with(name, "renderD"))
			return false;
	/* NVIDIA's own driver needs no render node. */
	return vendor != UNKNOWN && vendor != 0x10de;
}

/* The kind that its PCI class stands for, or UNKNOWN. */
static int kind_of(const char *folder)
{
	switch (read_hex(folder, "class") >> 8) {
	case 0x0108:
		return DEVICE_NVME;
	case 0x0100 ... 0x0107:
	case 0x0109 ... 0x01ff:
		return DEVICE_STORAGE;
	case 0x0207 ... 0x0208:
	case 0x0c06:
		return DEVICE_RDMA;
	case 0x0200 ... 0x0206:
	case 0x0209 ... 0x02ff:
		return file_exists("%s/infiniband", folder) ? DEVICE_RDMA : DEVICE_NETWORK;
	case 0x0300:
		return is_console(folder) ? UNKNOWN : DEVICE_GPU;
	case 0x0301 ... 0x03ff:
		return DEVICE_GPU;
	case 0x0b40:
	case 0x1200 ... 0x12ff:
		return DEVICE_ACCELERATOR;
	default:
		return UNKNOWN;
	}
}

static struct device *add_device(struct devices *devices, const char *folder, int kind)
{
	struct device *device = APPEND(devices->items, devices->count);
	char *driver AUTO_FREE = file_read_link("%s/driver", folder);
	int64_t node = file_read_number("%s/numa_node", folder);

	*device = (struct device){
		.folder = xstrdup(folder),
		.kind = kind,
		.node = node >= 0 && node < MAX_NODES ? (int)node : UNKNOWN,
		.driver = driver ? xstrdup(basename(driver)) : NULL,
		.is_virtual_function = file_exists("%s/physfn", folder),
		.nvidia_minor = UNKNOWN,
	};
	return device;
}

static void add_name(struct device *device, const char *text, bool is_interface, bool is_disk)
{
	*APPEND(device->names, device->nr_names) =
		(struct device_name){ xstrdup(text), is_interface, is_disk };
}

static void add_pci_device(struct devices *devices, const char *root, const char *address)
{
	char *link AUTO_FREE = xasprintf("%s/sys/bus/pci/devices/%s", root, address);
	int kind = kind_of(link), minor;
	char *folder AUTO_FREE = kind == UNKNOWN ? NULL : realpath(link, NULL);
	struct device *device;

	if (!folder)
		return;
	device = add_device(devices, folder, kind);
	device->address = basename(device->folder);
	minor = (int)file_read_field("Minor", "%s/proc/driver/nvidia/gpus/%s/information", root,
				     address);
	if (minor >= 0) {
		device->nvidia_minor = minor;
		add_name(device, PHRASE("nvidia%d", minor), false, false);
	}
}

/* The innermost device that holds @folder, since one can be the bridge to others; or NULL. */
static struct device *holder_of(const struct devices *devices, const char *folder)
{
	struct device *holder = NULL;

	devices_for_each(device, devices)
		if (path_is_within(folder, device->folder) &&
		    (!holder || strlen(device->folder) > strlen(holder->folder)))
			holder = device;
	return holder;
}

struct descent {
	const struct devices *devices;
	const char *root;
	int steps_left;
	int depth;
	struct idset found;
};

static void descend(struct descent *descent, const char *parent, const char *entry);

static void descend_into(struct descent *descent, const char *folder, const char *below,
			 const char *prefix)
{
	char *parent AUTO_FREE = xasprintf("%s/%s", folder, below);
	const char *name;

	descent->depth++;
	folder_for_each(name, "%s", parent)
		if (descent->depth < DEEPEST && starts_with(name, prefix))
			descend(descent, parent, name);
	descent->depth--;
}

static void descend(struct descent *descent, const char *parent, const char *entry)
{
	char *folder AUTO_FREE = descent->steps_left-- > 0 ? resolved(parent, entry) : NULL;
	const struct device *holder = folder ? holder_of(descent->devices, folder) : NULL;

	if (holder)
		idset_add(&descent->found, (int)(holder - descent->devices->items));
	if (!folder || holder)
		return;
	if (file_exists("%s/partition", folder))
		descend(descent, folder, "..");
	descend_into(descent, folder, "slaves", "");
	descend_into(descent, folder, ".", "lower_");
	/* A namespace with several paths belongs to a subsystem, which links to the controllers. */
	if (file_exists("%s/nsid", folder))
		descend_into(descent, folder, "device", "nvme");
	if (strstr(folder, "/virtual/vfio/")) {
		char *group AUTO_FREE =
			xasprintf("%s/sys/kernel/iommu_groups/%s", descent->root,
				  strchr(basename(folder), '-') ? strrchr(folder, '-') + 1 :
								  basename(folder));

		descend_into(descent, group, "devices", "");
	}
}

static struct idset devices_behind(const struct devices *devices, const char *root,
				   const char *path)
{
	struct descent descent = { devices, root, MOST_STEPS };

	descend(&descent, root, path);
	return descent.found;
}

struct idset devices_of_interface(const struct devices *devices, const char *root, const char *name)
{
	return devices_behind(devices, root, PHRASE("sys/class/net/%s", name));
}

struct idset devices_of_number(const struct devices *devices, const char *root, dev_t number,
			       bool is_block)
{
	struct idset found = {};

	if (is_block || major(number) != NVIDIA_MAJOR)
		return devices_behind(devices, root,
				      PHRASE("sys/dev/%s/%u:%u", is_block ? "block" : "char",
					     major(number), minor(number)));
	/* That driver's files are not in sysfs. */
	devices_for_each(device, devices)
		if (device->nvidia_minor == (int)minor(number))
			idset_add(&found, (int)(device - devices->items));
	return found;
}

/* A namespace with several paths is named on each of its controllers. */
static void name_disk(struct devices *devices, const char *root, const char *name)
{
	struct idset holders = devices_behind(devices, root, PHRASE("sys/class/block/%s", name));

	idset_for_each(index, &holders)
		add_name(&devices->items[index], name, false, true);
}

static void add_names(struct devices *devices, const char *root, const char *class)
{
	char *parent AUTO_FREE = xasprintf("%s/sys/class/%s", root, class);
	bool is_interface = !strcmp(class, "net"), is_disk = !strcmp(class, "block");
	const char *name;

	folder_for_each(name, "%s", parent) {
		char *folder AUTO_FREE = resolved(parent, name);
		char *own AUTO_FREE = folder ? resolved(folder, "device") : NULL;
		struct device *device = folder ? holder_of(devices, folder) : NULL;

		if (!folder || file_exists("%s/partition", folder) ||
		    file_read_number("%s/hidden", folder) > 0 ||
		    (!strcmp(class, "drm") && !starts_with(name, "renderD")))
			continue;
		if (!device && own && is_interface)
			device = add_device(devices, own, DEVICE_NETWORK);
		if (device)
			add_name(device, name, is_interface, is_disk);
		else if (own && is_disk)
			name_disk(devices, root, name);
	}
}

static int by_text(const void *a, const void *b)
{
	return strverscmp(((const struct device_name *)a)->text,
			  ((const struct device_name *)b)->text);
}

static int by_place(const void *a, const void *b)
{
	const struct device *first = a, *second = b;

	return COMPARE((unsigned int)first->node, (unsigned int)second->node) ?:
		       COMPARE(first->kind, second->kind)		      ?:
		       strcmp(first->folder, second->folder);
}

static void device_free(struct device *device)
{
	for (size_t i = 0; i < device->nr_names; i++)
		free(device->names[i].text);
	free(device->names);
	free(device->folder);
	free(device->driver);
}

/* The kernel also gives a device's node as its CPUs, and some saved trees have only those. */
static int node_by_cpus(const struct device *device, const struct host *host)
{
	char *mask AUTO_FREE = file_read("%s/local_cpus", device->folder);
	struct idset cpus, nodes;

	idset_parse_mask(&cpus, mask ?: "");
	nodes = host_nodes_of_cpus(host, &cpus);
	return idset_count(&nodes) == 1 ? idset_next(&nodes, -1) : UNKNOWN;
}

void devices_read(struct devices *devices, const struct host *host, const char *root)
{
	static const char *const classes[] = { "net", "infiniband", "block", "drm", "accel" };
	const char *name;
	size_t kept = 0;

	*devices = (struct devices){};
	folder_for_each(name, "%s/sys/bus/pci/devices", root)
		if (devices->count < IDSET_SIZE)
			add_pci_device(devices, root, name);
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		add_names(devices, root, classes[i]);
	devices_for_each(device, devices) {
		if (device->node == UNKNOWN && host_nr_cpu_nodes(host) > 1)
			device->node = node_by_cpus(device, host);
		sort(device->names, device->nr_names, sizeof(*device->names), by_text);
		if (device->kind == DEVICE_STORAGE && !device->nr_names)
			device_free(device);
		else
			devices->items[kept++] = *device;
	}
	devices->count = kept;
	sort(devices->items, devices->count, sizeof(*devices->items), by_place);
}

void devices_free(struct devices *devices)
{
	devices_for_each(device, devices)
		device_free(device);
	free(devices->items);
	*devices = (struct devices){};
}

char *device_label(const struct device *device)
{
	char *label = NULL;

	for (size_t i = 0; i < device->nr_names && i < 2; i++)
		text_join(&label, " ", "%s", device->names[i].text);
	if (device->nr_names > 2)
		text_append(&label, " +%zu", device->nr_names - 2);
	return label ?: xstrdup(basename(device->folder));
}

static void add_interrupt(struct idset **list, size_t *count, const char *root, int64_t irq)
{
	/* The effective CPUs are those that the controller chose among the allowed ones. */
	char *text AUTO_FREE =
		file_read("%s/proc/irq/%d/effective_affinity_list", root, (int)irq) ?:
			file_read("%s/proc/irq/%d/smp_affinity_list", root, (int)irq);
	struct idset cpus = idset_of_list(text);

	if (!idset_is_empty(&cpus))
		*APPEND(*list, *count) = cpus;
}

struct idset *device_interrupts(const struct device *device, const char *root, size_t *count)
{
	int64_t irq = file_read_number("%s/irq", device->folder);
	struct idset *list = NULL;
	const char *name;

	*count = 0;
	/* The legacy line counts only without MSI vectors. Trees without msi_bus may hide them. */
	if (irq > 0 && file_exists("%s/msi_bus", device->folder) &&
	    !file_exists("%s/msi_irqs", device->folder))
		add_interrupt(&list, count, root, irq);
	folder_for_each(name, "%s/msi_irqs", device->folder)
		if (!parse_integer(name, 0, INT_MAX, &irq))
			add_interrupt(&list, count, root, irq);
	return list;
}

static int64_t disk_bytes(const char *root, const char *name)
{
	char *text AUTO_FREE = file_read("%s/sys/class/block/%s/stat", root, name);
	long long read, written;

	if (!text || sscanf(text, "%*s %*s %18lld %*s %*s %*s %18lld", &read, &written) != 2)
		return 0;
	return (read + written) * SECTOR_BYTES;
}

int64_t device_traffic_bytes(const struct device *device, const char *root)
{
	int64_t bytes = 0;

	for (size_t i = 0; i < device->nr_names; i++) {
		const char *name = device->names[i].text;

		if (device->names[i].is_disk)
			bytes += disk_bytes(root, name);
		else if (device->names[i].is_interface)
			bytes += file_read_number(STATISTICS "rx_bytes", root, name) +
				 file_read_number(STATISTICS "tx_bytes", root, name);
	}
	return bytes;
}

/* The TCP connections that the cards carry, from sock_diag. */

#define STATE_ESTABLISHED 1
#define BUFFER_BYTES 32768

struct listing {
	struct ifaddrs *addresses;
	struct connection *items;
	size_t count;
};

static bool is_source(const struct sockaddr *address, const struct inet_diag_msg *message)
{
	const uint32_t *source = message->id.idiag_src;
	bool is_mapped = message->idiag_family == AF_INET6 && !source[0] && !source[1] &&
			 source[2] == htonl(0xffff);

	if (message->idiag_family == AF_INET6 && !is_mapped)
		return address->sa_family == AF_INET6 &&
		       !memcmp(&((const struct sockaddr_in6 *)address)->sin6_addr, source,
			       sizeof(struct in6_addr));
	return address->sa_family == AF_INET &&
	       ((const struct sockaddr_in *)address)->sin_addr.s_addr == source[is_mapped ? 3 : 0];
}

static void add_connection(struct listing *listing, const struct nlmsghdr *header)
{
	const struct inet_diag_msg *message = NLMSG_DATA(header);
	int left = (int)(header->nlmsg_len - NLMSG_LENGTH(sizeof(*message)));
	const struct ifaddrs *own = listing->addresses;
	struct connection *connection;
	struct tcp_info info = {};

	while (own && !(own->ifa_addr && is_source(own->ifa_addr, message)))
		own = own->ifa_next;
	if (!own || !memcmp(message->id.idiag_src, message->id.idiag_dst, sizeof(struct in6_addr)))
		return;
	for (const struct rtattr *part = (const void *)(message + 1); RTA_OK(part, left);
	     part = RTA_NEXT(part, left))
		if (part->rta_type == INET_DIAG_INFO)
			memcpy(&info, RTA_DATA(part), MIN(RTA_PAYLOAD(part), sizeof(info)));
	connection = APPEND(listing->items, listing->count);
	connection->inode = message->idiag_inode;
	connection->bytes = (int64_t)(info.tcpi_bytes_acked + info.tcpi_bytes_received);
	/* An address can have a label, such as "eth0:1". */
	snprintf(connection->interface, sizeof(connection->interface), "%.*s",
		 (int)strcspn(own->ifa_name, ":"), own->ifa_name);
}

static void list_family(struct listing *listing, int fd, int family)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = { { sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP },
		      { family, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1),
			.idiag_states = 1 << STATE_ESTABLISHED } };
	void *buffer AUTO_FREE = xcalloc(1, BUFFER_BYTES);
	ssize_t left;

	if (send(fd, &request, sizeof(request), 0) < 0)
		return;
	while ((left = recv(fd, buffer, BUFFER_BYTES, 0)) > 0) {
		for (const struct nlmsghdr *header = buffer; NLMSG_OK(header, left);
		     header = NLMSG_NEXT(header, left)) {
			if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return;
			add_connection(listing, header);
		}
	}
}

struct connection *connections_read(size_t *count)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	struct listing listing = {};

	if (fd >= 0 && !getifaddrs(&listing.addresses)) {
		list_family(&listing, fd, AF_INET);
		list_family(&listing, fd, AF_INET6);
		freeifaddrs(listing.addresses);
	}
	if (fd >= 0)
		close(fd);
	sort(listing.items, listing.count, sizeof(*listing.items), by_u64);
	*count = listing.count;
	return listing.items;
}
