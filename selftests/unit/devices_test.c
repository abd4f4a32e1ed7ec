// SPDX-License-Identifier: GPL-2.0-only
/* Which devices a process uses, the verdict on a far one, and what a plan makes of them. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "lib/harness.h"
#include "lib/scratch.h"
#include "lib/story.h"
#include "lib/toy_machine.h"
#include "model/assessment.h"
#include "survey/survey.h"

#define GPU UNKNOWN
#define LIGHT (20 * MIB)
#define HEAVY (2 * GIB)

FIXTURE_IN_SCRATCH_FOLDER(tree);

/* pci NAME CLASS NODE makes a device, and link PATH TARGET a link within sys. */
#define TREE                                                                                  \
	"set -e; S=$PWD/sys; link() { mkdir -p $S/$2 $(dirname $S/$1); ln -s $S/$2 $S/$1; };" \
	"pci() { link bus/pci/devices/$1 devices/$1; echo $2 >$S/devices/$1/class;"           \
	"echo $3 >$S/devices/$1/numa_node; };"                                                \
	"for n in 0 1; do mkdir -p $S/devices/system/node/node$n;"                            \
	"echo $n >$S/devices/system/node/node$n/cpulist; done;"

static char *addresses(const struct devices *devices, struct idset found)
{
	char *text = xstrdup("");

	idset_for_each(i, &found)
		text_join(&text, " ", "%s", devices->items[i].address);
	return text;
}

TEST_F(tree, stacks_are_followed_down_to_the_hardware)
{
	struct host host = {};
	struct devices all;

	must(TREE "pci a 0x010802 0; pci b 0x010802 1; pci c 0x020000 0; pci d 0x020000 1;"
		  "pci g 0x030200 1; mkdir -p proc/driver/nvidia/gpus/g;"
		  "printf 'IRQ: 5\\nDevice Minor: \\t 3\\n' >proc/driver/nvidia/gpus/g/information;"
		  "link class/block/nvme1n1 devices/virtual/subsys/nvme1n1;"
		  "touch sys/devices/virtual/subsys/nvme1n1/nsid;"
		  "link devices/virtual/subsys/nvme1n1/device devices/virtual/subsys;"
		  "link devices/virtual/subsys/nvme1 devices/b/nvme/nvme1;"
		  "link dev/block/259:2 devices/virtual/subsys/nvme1n1/p1;"
		  "touch sys/dev/block/259:2/partition;"
		  "link dev/block/253:0 devices/virtual/dm-0;"
		  "link devices/virtual/dm-0/slaves/p1 devices/virtual/subsys/nvme1n1/p1;"
		  "link devices/virtual/dm-0/slaves/nvme0n1 devices/a/nvme/nvme0/nvme0n1;"
		  "link devices/virtual/dm-0/slaves/loop devices/virtual/dm-1;"
		  "link devices/virtual/dm-1/slaves/again devices/virtual/dm-1/;"
		  "link class/net/vlan devices/virtual/vlan;"
		  "link devices/virtual/vlan/lower_bond devices/virtual/bond;"
		  "link devices/virtual/bond/lower_eth1 devices/d/net/eth1;"
		  "link dev/char/240:0 devices/virtual/vfio/7;"
		  "link kernel/iommu_groups/7/devices/c devices/c");
	devices_read(&all, &host, ".");
	EXPECT_STREQ("b", addresses(&all, devices_of_number(&all, ".", makedev(259, 2), true)));
	EXPECT_STREQ("d", addresses(&all, devices_of_interface(&all, ".", "vlan")));
	EXPECT_STREQ("c", addresses(&all, devices_of_number(&all, ".", makedev(240, 0), false)));
	EXPECT_STREQ("g", addresses(&all, devices_of_number(&all, ".", makedev(195, 3), false)));
	EXPECT_STREQ("", addresses(&all, devices_of_number(&all, ".", makedev(195, 255), false)));
	EXPECT_STREQ("a b", addresses(&all, devices_of_number(&all, ".", makedev(253, 0), true)));
	EXPECT_STREQ("nvme1n1", device_label(&all.items[all.count - 1]));
}

static bool is_child(void *context, const struct member *member)
{
	return member->pid == *(int *)context;
}

/* The tree makes /dev/zero and /dev/full the files of two GPUs. */
static char *gpus_of_a_process_that_maps(size_t bytes)
{
	struct host host;
	struct survey survey = { &host, .is_target = is_child, .traffic.root = "." };
	char *text = xstrdup("");
	struct service *service;
	int pid;

	open("/dev/full", O_RDONLY);
	if (mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, open("/dev/zero", O_RDONLY), 0) ==
		    MAP_FAILED &&
	    bytes)
		die("cannot map /dev/zero: %m");
	pid = fork();
	if (!pid)
		_exit(pause());
	host_read(&host, ".");
	for (int cpu = 2; cpu < IDSET_SIZE; cpu++)
		idset_add(&host.nodes->cpus, cpu);
	survey.context = &pid;
	survey_take(&survey);
	service = survey_sample(&survey, 0);
	kill(pid, SIGKILL);
	users_for_each(user, service)
		uses_for_each(use, user)
			text_join(&text, " ", "%s:%d", use->name, use->node);
	return text;
}

TEST_F(tree, an_open_gpu_is_in_use_only_once_it_is_mapped)
{
	must(TREE "pci a 0x030200 0; pci b 0x030200 1; link class/drm/renderD129 devices/b/drm/r;"
		  "link dev/char/1:7 devices/a/drm/r; link dev/char/1:5 devices/b/drm/r");
	EXPECT_STREQ("", gpus_of_a_process_that_maps(0));
	EXPECT_STREQ("renderD129:1", gpus_of_a_process_that_maps(2 * MIB));
}

static void add_use(struct device_user *user, int node, int64_t bytes_per_s)
{
	*APPEND(user->uses, user->nr_uses) =
		(struct device_use){ xstrdup(bytes_per_s < 0 ? "nvidia0" : "nvme0n1"), NULL,
				     bytes_per_s < 0 ? DEVICE_GPU : DEVICE_NVME, node,
				     bytes_per_s };
}

/* A process that has all of the service's threads and memory. */
static struct device_user *add_user(struct service *service, int node, int64_t bytes_per_s)
{
	struct device_user *user = APPEND(service->users, service->nr_users);

	*user = (struct device_user){ service->pid + (int)service->nr_users - 1,
				      .moves_alone = true };
	for (size_t i = 0; i < service->nr_threads; i++)
		*APPEND(user->threads, user->nr_threads) = service->threads[i];
	placement_add_all(&user->memory, &service->memory);
	add_use(user, node, bytes_per_s);
	return user;
}

static struct service *on_node_0(int64_t mib)
{
	struct service *service;

	program_invocation_name = "numatrace";
	story_begin(2, 64 * GIB);
	service = story_service(10, "0", 900, 0);
	story_mapping(service, "default", mib, 0);
	return service;
}

static const char *verdict(void)
{
	story_pass(1);
	return story_end();
}

static const struct finding *finding(void)
{
	return findings_find(&story.judge.findings, "device_remote");
}

static const char *commands(void)
{
	char *text = xstrdup("");

	for (size_t i = 0; i < finding()->commands.count; i++)
		text_join(&text, "; ", "%s", finding()->commands.items[i]);
	return text;
}

#define TO_NODE_1 " --cpus 16-31,48-63 --to 1"

TEST(only_heavy_use_with_room_is_a_warning)
{
	add_user(on_node_0(8000), 0, HEAVY);
	EXPECT_STREQ("/", verdict());
	add_user(on_node_0(8000), 1, LIGHT);
	EXPECT_STREQ("/device_remote", verdict());
	add_user(on_node_0(8000), 1, GPU);
	EXPECT_STREQ("/device_remote", verdict());
	add_user(on_node_0(8000), 1, HEAVY);
	ASSERT_STREQ("device_remote/", verdict());
	EXPECT_STREQ("numatrace move -p 10" TO_NODE_1, commands());
	EXPECT_CONTAINS(finding()->advice, "numactl --cpunodebind=1 --preferred=1");

	add_user(on_node_0(40000), 1, HEAVY);
	ASSERT_STREQ("/device_remote", verdict());
	EXPECT_STREQ("", commands());
	add_user(on_node_0(8000), 1, HEAVY);
	story_mapping(story_service(20, "1", 0, 30000), "default", 0, 8000);
	ASSERT_STREQ("/device_remote", verdict());
	EXPECT_STREQ("", commands());
	add_user(on_node_0(8000), 1, HEAVY);
	story.header.host.nodes[1].distances = (int[]){ 12, 10 };
	EXPECT_STREQ("/device_remote", verdict());
}

TEST(a_stripe_over_both_nodes_has_no_better_one_but_a_gpu_outranks_disks)
{
	struct device_user *user;

	add_use(add_user(on_node_0(8000), 1, HEAVY), 0, HEAVY);
	EXPECT_STREQ("/", verdict());
	add_use(add_user(on_node_0(8000), 0, GPU), 1, HEAVY);
	EXPECT_STREQ("/", verdict());
	user = add_user(on_node_0(8000), 1, GPU);
	user->threads->load = 0;
	EXPECT_STREQ("/", verdict());
}

static struct service *two_ranks(void)
{
	struct service *service = on_node_0(8000);

	*APPEND(service->pids, service->nr_pids) = 11;
	add_user(service, 0, GPU);
	add_user(service, 1, GPU);
	return service;
}

TEST(each_rank_is_judged_and_moved_by_itself)
{
	two_ranks();
	ASSERT_STREQ("/device_remote", verdict());
	EXPECT_CONTAINS(finding()->text, "Process 11 of db (10) uses the GPU nvidia0 on node 1");
	EXPECT_STREQ("numatrace move -p 11" TO_NODE_1, commands());

	two_ranks()->users[1].moves_alone = false;
	ASSERT_STREQ("/device_remote", verdict());
	EXPECT_STREQ("", commands());
	two_ranks()->users[1].pinned_bytes = 4 * GIB;
	ASSERT_STREQ("/device_remote", verdict());
	EXPECT_CONTAINS(finding()->advice, "pinned pages cannot move");
}

TEST(a_guest_gets_no_command_and_with_several_nodes_no_finding)
{
	for (int nodes = 1; nodes <= 2; nodes++) {
		struct service *service = on_node_0(8000);

		add_user(service, 1, GPU);
		for (int id = 0; id < nodes; id++)
			APPEND(service->guest_nodes, service->nr_guest_nodes)->id = id;
		ASSERT_STREQ(nodes == 1 ? "/device_remote" : "/", verdict());
		if (nodes == 1)
			EXPECT_STREQ("", commands());
	}
}

TEST(a_gpu_s_memory_is_not_remote)
{
	struct service *service;

	story_begin(2, 64 * GIB);
	story.header.host.nodes[1].cpus = (struct idset){};
	service = story_service(10, "0", 900, 0);
	story_mapping(service, "default", 1000, 9000);
	service->device_nodes = host_device_nodes(&story.header.host);
	add_user(service, 1, GPU);
	story.header.host.nodes[1].distances = (int[]){ 80, 10 };
	EXPECT_EQ(0, service_remote_accesses(service).part);
	EXPECT_STREQ("/", verdict());
}

static struct machine machine;

static struct service *add_service(int node, int memory_node)
{
	struct service *service = machine_add(
		&machine, node < 0 ? NULL : idset_format(&machine.host.nodes[node].cpus), 4000);

	machine_map(&machine, service, memory_node, 8 * GIB);
	return service;
}

/* The nodes to which a plan moves the first service, or why it stays. */
static const char *outcome(void)
{
	struct plan plan = machine_plan(&machine);
	struct idset nodes = plan_nodes(&plan, choice_of(plan.occupants)->sites);

	return plan.occupants->chosen ? idset_format(&nodes) : hold_words(plan.occupants->hold);
}

TEST(a_plan_goes_to_a_device_and_never_leaves_one)
{
	struct service *service;

	machine_begin(&machine, 2, 16, 64 * GIB);
	service = add_service(0, 1);
	EXPECT_STREQ("0", outcome());
	add_user(service, 1, LIGHT);
	EXPECT_STREQ("1", outcome());
	add_user(service, 0, GPU);
	EXPECT_STREQ(hold_words(HOLD_DEVICE), outcome());

	machine_begin(&machine, 2, 16, 64 * GIB);
	machine.host.nodes[0].distances[1] = machine.host.nodes[1].distances[0] = 21;
	service = add_service(0, 0);
	add_user(service, 1, LIGHT);
	EXPECT_STREQ(hold_words(HOLD_WELL_PLACED), outcome());
	service->users->uses->bytes_per_s = HEAVY;
	EXPECT_STREQ("1", outcome());
}

TEST(no_plan_for_a_random_machine_takes_a_service_from_its_device)
{
	int moves = 0;

	for (int seed = 0; seed < 300; seed++) {
		struct plan plan;

		srandom(seed);
		machine_at_random(&machine, 4, 6);
		for (size_t i = 0; i < machine.count; i++)
			add_user(&machine.services[i], (int)(random() % machine.host.nr_nodes),
				 GPU);
		plan = machine_plan(&machine);
		occupants_for_each(occupant, &plan) {
			struct idset nodes = plan_nodes(&plan, choice_of(occupant)->sites);
			const struct node *node =
				host_node(&machine.host, occupant->service->users->uses->node);

			moves += occupant->chosen > 0;
			if (occupant->chosen &&
			    idset_meets(&occupant->service->allowed_cpus, &node->cpus))
				EXPECT_TRUE(idset_has(&nodes, node->id));
		}
		plan_free(&plan);
		machine_free(&machine);
	}
	EXPECT_GT(moves, 50);
}

TEST_HARNESS_MAIN
