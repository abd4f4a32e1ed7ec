// SPDX-License-Identifier: GPL-2.0-only
/* What kind of machine this is, as far as that decides how its nodes behave. */
#include "sys/host.h"

#include "util/file.h"

#define CPUINFO "/proc/cpuinfo"
#define DMI "/sys/class/dmi/id/"
#define DEVICE_TREE "/sys/firmware/devicetree/base/"

/* Intel moved the memory controller into the processor with Nehalem, and AMD with K8. */
#define INTEL_CORE_FAMILY 6
#define INTEL_NETBURST_FAMILY 15
#define INTEL_NEHALEM_MODEL 0x1a
#define INTEL_DUNNINGTON_MODEL 0x1d
#define AMD_K8_FAMILY 15

#define DEFAULT_RECLAIM_DISTANCE 30
#define ZEN_RECLAIM_DISTANCE 32
#define ZEN_FAMILY 0x17

/* Arm and RISC-V kernels can call a cluster of up to this many CPUs a package. */
#define LARGEST_CLUSTER 8

/* The file exists, and has the text. */
struct sign {
	const char *path, *text;
};

static const struct sign hypervisor_signs[] = {
	{ CPUINFO, " hypervisor" },
	/* Linux on these always runs in a partition, whose packages are the hypervisor's. */
	{ CPUINFO, ": pSeries" },
	{ CPUINFO, ": IBM/S390" },
	{ CPUINFO, ": sun4v" },
	{ "/proc/sysinfo", "Control Program" },
	{ "/sys/hypervisor/type", "xen" },
	{ DMI "sys_vendor", "QEMU" },
	{ DMI "sys_vendor", "VMware" },
	{ DMI "sys_vendor", "Parallels" },
	{ DMI "product_name", "Virtual" },
	{ DMI "product_name", "KVM" },
	{ DMI "product_name", "OpenStack" },
	{ DEVICE_TREE "compatible", "linux,dummy-" },
	{ DEVICE_TREE "compatible", "riscv-virtio" },
	{ DEVICE_TREE "hypervisor/compatible", "" },
};

static bool has(const char *text, const char *part)
{
	return text && strstr(text, part);
}

/* Every LoongArch processor for several sockets can run guests, and no guest is shown that. */
static bool is_loongarch_guest(const struct sign *read, const char *text)
{
	return !strcmp(read->path, CPUINFO) && has(text, "loongarch64") && has(text, "Features") &&
	       !has(text, " lvz");
}

bool platform_is_virtual(const char *root)
{
	char *text AUTO_FREE = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(hypervisor_signs); i++) {
		const struct sign *sign = &hypervisor_signs[i];

		/* cpuinfo is slow to read on a large machine. */
		if (!i || strcmp(sign->path, sign[-1].path) != 0) {
			free(text);
			text = file_read("%s%s", root, sign->path);
		}
		if (has(text, sign->text) || is_loongarch_guest(sign, text))
			return true;
	}
	return false;
}

static bool has_front_side_bus(const char *cpuinfo)
{
	int64_t family = field_number(cpuinfo, "family"), model = field_number(cpuinfo, "model");

	if (has(cpuinfo, ": IA-64"))
		return true;
	if (has(cpuinfo, "AuthenticAMD"))
		return family > 0 && family < AMD_K8_FAMILY;
	if (!has(cpuinfo, "GenuineIntel") || family <= 0)
		return false;
	if (family == INTEL_CORE_FAMILY)
		return model > 0 &&
		       (model < INTEL_NEHALEM_MODEL || model == INTEL_DUNNINGTON_MODEL);
	return family < INTEL_CORE_FAMILY || family == INTEL_NETBURST_FAMILY;
}

/* No firmware of POWER, SPARC or MIPS machines has a switch that interleaves the sockets. */
static bool cannot_interleave(const char *cpuinfo)
{
	return has(cpuinfo, "timebase") || has(cpuinfo, ": PowerNV") || has(cpuinfo, ": sun4") ||
	       has(cpuinfo, ": mips");
}

static bool packages_are_clusters(const struct host *host, const char *cpuinfo)
{
	int cpus = 0;

	if (!has(cpuinfo, "CPU implementer") && !has(cpuinfo, ": rv64"))
		return false;
	host_for_each_node(node, host)
		cpus += idset_count(&node->cpus);
	return cpus <= host->sockets * LARGEST_CLUSTER;
}

/* A node that the firmware described is listed as possible, or leaves a gap among the numbers. */
static int count_offline_nodes(const struct host *host, const char *root)
{
	struct idset possible = file_read_ids("%s/sys/devices/system/node/possible", root);

	return MAX(idset_count(&possible), host->nodes[host->nr_nodes - 1].id + 1) -
	       (int)host->nr_nodes;
}

/* One socket can hold several nodes. But ACPI describes nodes only in this table. */
static bool firmware_has_no_nodes(const char *root)
{
	return file_exists("%s/sys/firmware/acpi/tables/APIC", root) &&
	       !file_exists("%s/sys/firmware/acpi/tables/SRAT", root) && errno == ENOENT;
}

bool platform_explains_few_nodes(const struct host *host, const char *root)
{
	char *cpuinfo AUTO_FREE = NULL;
	int nodes = host_nr_cpu_nodes(host);

	if (!host->numa_off && (!host->nr_nodes || host->is_virtual || host->sockets <= nodes))
		return false;
	cpuinfo = file_read("%s" CPUINFO, root);
	if (host->numa_off)
		return firmware_has_no_nodes(root) &&
		       (host->sockets == 1 || host->is_virtual || has_front_side_bus(cpuinfo));
	return nodes + count_offline_nodes(host, root) >= host->sockets ||
	       has_front_side_bus(cpuinfo) || cannot_interleave(cpuinfo) ||
	       packages_are_clusters(host, cpuinfo);
}

int platform_reclaim_distance(const char *root)
{
	char *text AUTO_FREE = file_read("%s/proc/cpuinfo", root);

	if (has(text, "AuthenticAMD") && field_number(text, "family") >= ZEN_FAMILY)
		return ZEN_RECLAIM_DISTANCE;
	return text ? DEFAULT_RECLAIM_DISTANCE : UNKNOWN;
}
