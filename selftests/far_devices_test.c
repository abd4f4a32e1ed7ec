// SPDX-License-Identifier: GPL-2.0-only
/* Emulated disks and network cards on each node: who uses them, and the cure of a far one. */
// tier: extended
// kernels: 6.12
// seconds: 70
// guest: --device null:0 --device null:1 --device nvme:1 --device net:0 --device net:1
#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lib/scenario.h"
#include "lib/services.h"
#include "lib/terminal.h"
#include "util/text.h"

#define CHEAP_TRACE "--no-bpf -d 4s"
#define READER "dd of=/dev/null bs=48M iflag=direct"

/* The name of the guest's disk with this position among its options. */
static char *disk(int index)
{
	return must(
		"until f=$(grep -lw device%d /sys/block/nvme*/device/serial); do sleep 0.2; done;"
		"printf %%s $(echo $f | cut -d/ -f4)",
		index);
}

static char *card(int node)
{
	return must(
		"printf %%s $(grep -lx %d /sys/class/net/eth?/device/../numa_node | cut -d/ -f5)",
		node);
}

/* Wait until the process has filled its buffer once. */
static void await_reading(int pid)
{
	must("until [ $(awk '/^rchar/ {print $2}' /proc/%d/io) -gt 50000000 ]; do sleep 0.1; done",
	     pid);
}

static struct child start_reader(int cpu, const char *name)
{
	struct child reader = child_start("exec taskset -c %d " READER " if=/dev/%s", cpu, name);

	await_reading(reader.pid);
	return reader;
}

/* No page can move while it is under direct I/O, and all of such a reader's nearly always are. */
static void paste_between_reads(json_t *finding, int pid)
{
	must("kill -STOP %d; until grep -q '^State:.T' /proc/%d/status; do sleep 0.1; done", pid,
	     pid);
	paste_commands(finding);
	kill(pid, SIGCONT);
}

static json_t *where(int pid)
{
	return last_json_line(must("numatrace where -j -p %d", pid));
}

SCENARIO(doctor_lists_each_device_under_its_node)
{
	const char *names[] = { disk(0), disk(1), disk(2), card(0), card(1) };
	char *text = must("numatrace doctor");
	json_t *report = last_json_line(must("numatrace doctor -j")), *device;
	size_t i;

	for (int n = 0; n < 5; n++) {
		int found = 0;

		json_array_foreach(json_at(report, "devices"), i, device) {
			if (strcmp(string_at(device, "names.0"), names[n]) != 0)
				continue;
			found++;
			EXPECT_EQ(n != 0 && n != 3, number_at(device, "node"));
			EXPECT_STREQ(n < 3 ? "nvme" : "network", string_at(device, "kind"));
			if (n < 3)
				EXPECT_EQ(atoi(must("grep -c ' %.5sq' /proc/interrupts", names[n])),
					  number_at(device, "interrupts"));
		}
		EXPECT_EQ(1, found);
		EXPECT_CONTAINS(text, names[n]);
	}
	EXPECT_CONTAINS(text, "The firmware gives no node for 1 device");
}

SCENARIO(an_open_disk_is_found_on_a_kernel_without_statx)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_statx, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct child reader = start_reader(0, disk(1));

	ASSERT_EQ(0, prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
			   &(struct sock_fprog){ ARRAY_SIZE(rules), rules }));
	EXPECT_CONTAINS(must("numatrace where -p %d", reader.pid), "device_remote");
	child_stop(&reader, SIGKILL);
}

SCENARIO(a_reader_of_a_far_disk_is_brought_to_it_and_its_twin_is_left_alone)
{
	struct child twin = start_reader(0, disk(0)), reader;
	struct traced healthy = trace_run(CHEAP_TRACE " -p %d", twin.pid), traced;
	json_t *finding;

	EXPECT_STREQ("/", findings_naming(&healthy, twin.pid));
	EXPECT_STREQ(disk(0),
		     string_at(service_with(&healthy, twin.pid), "device_users.0.devices.0.name"));
	EXPECT_CONTAINS(healthy.brief, disk(0));
	child_stop(&twin, SIGKILL);

	reader = start_reader(0, disk(1));
	EXPECT_CONTAINS(must("numatrace where -p %d", reader.pid), "device_remote");
	EXPECT_CONTAINS(unwrapped(must("numatrace plan --no-bpf -d 4s")),
			"goes to node 1, because it makes heavy use");
	traced = trace_run("--stalls-only -d 4s");
	finding = finding_of(&traced, "device_remote");
	EXPECT_STREQ("warning", string_at(finding, "severity"));
	paste_between_reads(finding, reader.pid);
	traced = trace_run(CHEAP_TRACE " -p %d", reader.pid);
	EXPECT_STREQ("/", findings_naming(&traced, reader.pid));
	EXPECT_STREQ("1", affinity_of(reader.pid));
	child_stop(&reader, SIGKILL);

	reader = child_start("exec numactl --cpunodebind=1 --preferred=1 " READER " if=/dev/%s",
			     disk(1));
	await_reading(reader.pid);
	EXPECT_EQ(0, json_array_size(json_at(where(reader.pid), "findings")));
	child_stop(&reader, SIGKILL);
}

SCENARIO(each_worker_of_a_container_is_judged_by_its_own_disk)
{
	struct child near = start_reader(0, disk(0)), far = start_reader(0, disk(1));
	json_t *report, *finding;

	must("mkdir /sys/fs/cgroup/ranks; for p in %d %d; do echo $p >/sys/fs/cgroup/ranks/cgroup.procs; done",
	     near.pid, far.pid);
	report = last_json_line(must("numatrace where -j --cgroup ranks"));
	EXPECT_EQ(2, json_array_size(json_at(report, "services.0.device_users")));
	finding = first_where(report, "findings", "id=device_remote");
	EXPECT_CONTAINS(string_at(finding, "text"), PHRASE("Process %d of", far.pid));
	paste_between_reads(finding, far.pid);
	EXPECT_STREQ("0", affinity_of(near.pid));
	EXPECT_STREQ("1", affinity_of(far.pid));
	child_stop(&near, SIGKILL);
	child_stop(&far, SIGKILL);
	must("rmdir /sys/fs/cgroup/ranks");
}

SCENARIO(a_file_leads_to_its_disk_and_an_idle_open_disk_is_not_in_use)
{
	struct child reader;
	struct traced traced;
	json_t *uses;

	must("mkfs.ext4 -q -O ^has_journal /dev/%s 128M && mkdir -p /run/far && mount /dev/%s /run/far &&"
	     "dd if=/dev/zero of=/run/far/data bs=8M count=6 oflag=direct",
	     disk(2), disk(2));
	reader = child_start("exec load cpus=0 touch=48M direct=/run/far/data 3</dev/%s", disk(0));
	await_reading(reader.pid);
	traced = trace_run(CHEAP_TRACE " -p %d", reader.pid);
	uses = json_at(service_with(&traced, reader.pid), "device_users.0.devices");
	EXPECT_EQ(1, json_array_size(uses));
	EXPECT_STREQ(disk(2), string_at(uses, "0.name"));
	EXPECT_CONTAINS(findings_naming(&traced, reader.pid), "device_remote");
	child_stop(&reader, SIGKILL);
	must("umount /run/far");
}

/* Take a card into a network namespace of its own, and discard what arrives at port 9000. */
static int start_sink(const char *name)
{
	struct sockaddr_in address = { AF_INET, htons(9000) };
	int ready[2], pid, fd;
	static char buffer[MIB];

	if (pipe(ready))
		die("no pipe");
	pid = fork();
	if (pid) {
		close(ready[1]);
		if (read(ready[0], buffer, 1) != 1)
			die("the sink did not start");
		return pid;
	}
	fd = unshare(CLONE_NEWNET) ? -1 : socket(AF_INET, SOCK_STREAM, 0);
	if (bind(fd, (void *)&address, sizeof(address)) || listen(fd, 1))
		_exit(1);
	must("nsenter -t %d -n busybox ip link set %s netns %d && busybox ip address add 10.9.0.2/24 dev %s &&"
	     "busybox ip link set %s mtu 60000 up",
	     getppid(), name, getpid(), name, name);
	fd = write(ready[1], "", 1) == 1 ? accept(fd, NULL, NULL) : -1;
	while (recv(fd, buffer, sizeof(buffer), MSG_TRUNC) > 0)
		;
	_exit(0);
}

SCENARIO(a_sender_through_a_far_card_gets_an_info_and_a_cure)
{
	char *far = card(1);
	int sink = start_sink(card(0));
	struct child sender;
	struct traced traced;
	json_t *finding;

	must("busybox ip address add 10.9.0.1/24 dev %s && busybox ip link set %s mtu 60000 up",
	     far, far);
	sender = child_start(
		"exec bash -c 'exec taskset -c 0 dd if=/dev/zero bs=32M >/dev/tcp/10.9.0.2/9000'");
	await_reading(sender.pid);
	traced = trace_run(CHEAP_TRACE " -p %d", sender.pid);
	finding = finding_of(&traced, "device_remote");
	EXPECT_STREQ("info", string_at(finding, "severity"));
	EXPECT_CONTAINS(string_at(finding, "text"), PHRASE("network card %s on node 1", far));
	paste_commands(finding);
	traced = trace_run(CHEAP_TRACE " -p %d", sender.pid);
	EXPECT_STREQ(far,
		     string_at(service_with(&traced, sender.pid), "device_users.0.devices.0.name"));
	EXPECT_STREQ("/", findings_naming(&traced, sender.pid));
	child_stop(&sender, SIGKILL);
	kill(sink, SIGKILL);
}

SCENARIO(a_card_that_is_handed_over_belongs_to_whoever_has_it_open)
{
	char *address =
		must("printf %%s $(basename $(realpath /sys/class/net/%s/device/..))", card(1));
	struct child driver;
	json_t *report;

	must("modprobe uio_pci_generic && cd /sys/bus/pci && a=%s &&"
	     "echo uio_pci_generic >devices/$a/driver_override && echo $a >devices/$a/driver/unbind &&"
	     "echo $a >drivers_probe",
	     address);
	driver = warm("cpus=0 touch=48M busy 3</dev/uio0");
	report = where(driver.pid);
	EXPECT_STREQ(address, string_at(report, "services.0.device_users.0.devices.0.address"));
	EXPECT_STREQ("device_remote", finding_ids(report, "info"));
	child_stop(&driver, SIGKILL);
}

TEST_HARNESS_MAIN
