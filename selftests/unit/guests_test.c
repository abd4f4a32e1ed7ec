// SPDX-License-Identifier: GPL-2.0-only
/* Virtual machines: QEMU's command line, the verdict on each node, the cures, and KSM. */
#include <sys/mman.h>

#include "cmd/plan/plan.h"
#include "lib/harness.h"
#include "lib/story.h"
#include "survey/space.h"
#include "sys/managers.h"

#define LIBVIRT "/machine.slice/machine-qemu\\x2d1\\x2ddb.scope/libvirt/emulator"

/* "ID:VCPUS ... / MIB@NODE ..." for a command line whose words are separated by spaces. */
static const char *layout_of(const char *line)
{
	char *words = xasprintf("%s ", line), *text = NULL;
	struct qemu_layout layout;

	for (char *space = words; (space = strchr(space, ' '));)
		*space++ = '\0';
	layout = qemu_layout_of(words);
	for (size_t i = 0; i < layout.nr_nodes; i++)
		text_append(&text, "%d:%s ", layout.nodes[i].id, IDS(&layout.nodes[i].vcpus));
	text_append(&text, "/");
	for (size_t i = 0; i < layout.nr_backends; i++)
		text_append(&text, " %lld@%d", layout.backends[i].bytes / MIB,
			    layout.backends[i].node);
	return text;
}

TEST(the_command_lines_of_libvirt_proxmox_and_people_are_understood)
{
	EXPECT_STREQ(
		"0:0-1,4 1:2-3 / 64@1 128@0 32@-1",
		layout_of(
			"qemu -m size=196608k -object {\"qom-type\":\"secret\",\"id\":\"k\"} "
			"-object {\"qom-type\":\"memory-backend-ram\",\"id\":\"b\",\"size\":67108864} "
			"-object {\"qom-type\":\"memory-backend-file\",\"id\":\"a\",\"size\":134217728} "
			"-object memory-backend-memfd,id=ivshmem,size=32M "
			"-numa node,nodeid=0,cpus=0-1,cpus=4,memdev=a -numa node,cpus=2-3,memdev=b "
			"-numa dist,src=0,dst=1,val=20"));
	EXPECT_STREQ(
		"0:0-3 / 1024@0 512@0",
		layout_of(
			"kvm -m size=1024,slots=255 -object memory-backend-ram,id=ram-node0,size=1024M "
			"-numa node,nodeid=0,cpus=0-3,memdev=ram-node0 -object memory-backend-ram,id=d0,size=512M "
			"-device pc-dimm,id=dimm0,memdev=d0,node=0"));
	EXPECT_STREQ("0: / 320@0",
		     layout_of("qemu -m 320 -object memory-backend-ram,id=m,size=320M"));
	EXPECT_STREQ("0: / 1536@0", layout_of("qemu -m 1.5G"));
	EXPECT_STREQ("0: / 128@0", layout_of("qemu -numa"));
	EXPECT_STREQ("0: / 0@0", layout_of("qemu -m 9X -object {broken"));
	EXPECT_EQ(12, qemu_vcpu_of_thread("CPU 12/KVM"));
	EXPECT_EQ(UNKNOWN, qemu_vcpu_of_thread("CPU fan"));
}

TEST(a_command_line_makes_only_so_many_nodes_and_backends)
{
	char *line = xstrdup("qemu");
	const char *layout;

	for (int i = 0; i < 600; i++)
		text_append(&line, " -numa node -object memory-backend-ram,size=1M");
	layout = layout_of(line);
	EXPECT_CONTAINS(layout, " 127: /");
	EXPECT_EQ(512 * strlen(" 1@-1"), strlen(strchr(layout, '/') + 1));
	EXPECT_STREQ("a,b,", qemu_guest_name("qemu\0-name\0guest=a,,b,,,debug-threads=on\0"));
}

/* QEMU's other threads run on node 1. Node 0 has CPUs 0-15 and 32-47. */
static struct service *begin(const char *cgroup)
{
	struct service *vm;

	story_begin(2, 64 * GIB);
	vm = story_service(10, "0-1", 0, 200);
	vm->name = xstrdup("VM db");
	vm->unit = xstrdup(strstr(cgroup, "101") ? "VM 101" : "VM db");
	vm->cgroup = xstrdup(cgroup);
	return vm;
}

/* A node with two busy vCPUs on @cpus, pinned one by one if those are two. */
static void add_node(struct service *vm, const char *cpus, const char *policy, int memory_node)
{
	int id = (int)vm->nr_guest_nodes;
	struct guest_node *node = APPEND(vm->guest_nodes, vm->nr_guest_nodes);
	struct service_mapping *ram;
	struct idset nodes;

	*node = (struct guest_node){ id, 8 * GIB, .allowed_cpus = idset_of_list(cpus) };
	node->pins_each = idset_count(&node->allowed_cpus) == 2;
	nodes = host_nodes_of_cpus(&story.header.host, &node->allowed_cpus);
	for (int vcpu = 2 * id; vcpu < 2 * id + 2; vcpu++)
		*APPEND(node->vcpus, node->nr_vcpus) = (struct vcpu){ vcpu, 100 + vcpu };
	idset_for_each(host, &nodes) {
		struct thread_group group = { nodes, host, 1, 1800 / idset_count(&nodes) };

		*APPEND(node->threads, node->nr_threads) = group;
		*APPEND(vm->threads, vm->nr_threads) = group;
	}
	story_mapping(vm, policy, memory_node ? 0 : 8192, memory_node ? 8192 : 0);
	ram = &vm->mappings[vm->nr_mappings - 1];
	ram->is_guest_ram = true;
	ram->guest_node = id;
	ram->remote_bytes =
		(int64_t)(8.0 * GIB *
			  (1 - threads_share_on(node->threads, node->nr_threads, memory_node)));
}

static const char *verdict(void)
{
	program_invocation_name = "numatrace";
	story_pass(1);
	return story_end();
}

static const char *joined(const struct commands *commands)
{
	char *text = xstrdup("");

	for (size_t i = 0; i < commands->count; i++)
		text_join(&text, "|", "%s", commands->items[i] + strspn(commands->items[i], " "));
	return text;
}

#define COMMANDS joined(&story.judge.findings.items->commands)

static const char *lasting(void)
{
	struct plan plan = { &story.header.host };
	size_t nr_forms;
	char *text = xstrdup("");

	plan_add_services(&plan, &story.whole);
	occupants_for_each(occupant, &plan)
		occupant->may_move = true;
	plan_make(&plan, &story.whole);
	plan_weigh_restarts(&plan, &story.whole);
	occupants_for_each(occupant, &plan) {
		struct lasting *forms = lasting_forms(&plan, occupant, &nr_forms);

		if (nr_forms)
			text_join(&text, " & ", "%s", joined(&forms->lines));
	}
	return text;
}

TEST(an_aligned_guest_is_well_wherever_qemu_s_other_threads_run)
{
	struct service *vm = begin(LIBVIRT);

	add_node(vm, "0,2", "bind:0", 0);
	EXPECT_STREQ("/", verdict());
	vm = begin(LIBVIRT);
	add_node(vm, "16-17", "bind:1", 1);
	add_node(vm, "0,2", "bind:0", 0);
	EXPECT_STREQ("/", verdict());
	EXPECT_STREQ("", lasting());
}

TEST(only_the_misaligned_node_s_vcpus_are_pinned_anew_and_one_by_one)
{
	struct service *vm = begin(LIBVIRT);

	add_node(vm, "0,2", "bind:0", 0);
	add_node(vm, "4,6", "bind:1", 1);
	ASSERT_STREQ("vm_misaligned/", verdict());
	EXPECT_CONTAINS(
		story.judge.findings.items->text,
		"guest node 1 of VM db (10) run on host node 0, but its 8.0 GiB is on host node 1");
	EXPECT_STREQ("virsh vcpupin --live --domain db 2 16|virsh vcpupin --live --domain db 3 17",
		     COMMANDS);
	EXPECT_STREQ(
		"<cputune>|<vcpupin vcpu='2' cpuset='16'/>|<vcpupin vcpu='3' cpuset='17'/>|</cputune>|"
		"<numatune>|<memnode cellid='1' mode='strict' nodeset='1'/>|</numatune>",
		lasting());
}

TEST(bound_nodes_with_unpinned_vcpus_are_misaligned)
{
	struct service *vm = begin(LIBVIRT);

	add_node(vm, "0-63", "bind:0", 0);
	add_node(vm, "0-63", "bind:1", 1);
	ASSERT_STREQ("vm_misaligned/", verdict());
	ASSERT_EQ(4, story.judge.findings.items->commands.count);
	EXPECT_CONTAINS(COMMANDS, "db 1 0-15,32-47|");
	EXPECT_CONTAINS(COMMANDS, "db 2 16-31,48-63|");
}

TEST(unbound_memory_moves_only_if_it_is_all_of_the_guest_s)
{
	struct service *vm = begin(LIBVIRT);

	add_node(vm, "0,2", "default", 1);
	vm->most_vcpus = 8;
	ASSERT_STREQ("vm_misaligned/", verdict());
	EXPECT_STREQ("numatrace move -p 10 --to 0", COMMANDS);
	EXPECT_CONTAINS(lasting(), "<vcpu placement='static' cpuset='0,2' current='2'>8</vcpu>");
	EXPECT_CONTAINS(lasting(), "<memory mode='preferred' nodeset='0'/>");
	vm = begin(LIBVIRT);
	add_node(vm, "0,2", "default", 1);
	add_node(vm, "16-17", "default", 1);
	ASSERT_STREQ("vm_misaligned/", verdict());
	EXPECT_STREQ("virsh vcpupin --live --domain db 0 18|virsh vcpupin --live --domain db 1 19",
		     COMMANDS);
}

TEST(each_manager_gets_its_own_terms_and_no_user_gets_root_to_run_virsh)
{
	static const char *const cases[][2] = {
		{ "/qemu.slice/101.scope",
		  "qm set 101 --affinity 0-1 --numa 1 --numa0 'cpus=0-1,hostnodes=0,memory=8192,policy=bind'" },
		{ "/", "host-nodes=0,policy=bind" },
		{ "/user.slice/user@7.service/machine-qemu-db.scope", "nodeset='0'" },
		{ "/user.slice/user@7.service/qemu.slice/101.scope", "qm set NAME " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		add_node(begin(cases[i][0]), "16-17", "bind:0", 0);
		ASSERT_STREQ("vm_misaligned/", verdict());
		EXPECT_STREQ("taskset -pc 0 100|taskset -pc 1 101", COMMANDS);
		EXPECT_CONTAINS(lasting(), cases[i][1]);
	}
}

/* A guest that runs on node 0, of whose RAM so much is on node 1, and so much of that merged. */
static void merge(const char *policy, int remote_mib, int merged_mib, int64_t saved_bytes)
{
	struct service *vm = begin(LIBVIRT);

	add_node(vm, "0,2", policy, 0);
	placement_add(&vm->mappings->memory, 1, remote_mib * MIB);
	placement_add(&vm->memory, 1, remote_mib * MIB);
	vm->mappings->remote_bytes = remote_mib * MIB;
	vm->mappings->merged_bytes = vm->mappings->merged_remote_bytes = merged_mib * MIB;
	vm->ksm_saved_bytes = saved_bytes;
	story.header.target = TARGET_MACHINE;
}

TEST(ksm_is_blamed_only_for_what_would_otherwise_be_near)
{
	merge("bind:0", 8000, 8000, 8 * GIB);
	ASSERT_STREQ("ksm_across_nodes/", verdict());
	EXPECT_CONTAINS(
		COMMANDS,
		"merge_across_nodes|numatrace move -p 10 --to 0|cat /run/numatrace-ksm > /sys/kernel/mm/ksm/run");
	EXPECT_CONTAINS(COMMANDS, "cat /sys/kernel/mm/ksm/run > /run/numatrace-ksm|echo 2 > ");
	EXPECT_STREQ("", lasting());
	merge("bind:0", 1500, 1500, 8 * GIB);
	EXPECT_STREQ("/ksm_across_nodes", verdict());
	merge("bind:0", 200, 200, 8 * GIB);
	EXPECT_STREQ("/", verdict());
	merge("default", 16000, 4000, 8 * GIB);
	EXPECT_STREQ("vm_misaligned/", verdict());
	merge("bind:1", 8000, 8000, 8 * GIB);
	EXPECT_STREQ("vm_misaligned/", verdict());
}

TEST(nothing_is_unmerged_without_room_or_without_a_look_at_the_neighbours)
{
	merge("bind:0", 8000, 8000, 80 * GIB);
	ASSERT_STREQ("ksm_across_nodes/", verdict());
	EXPECT_STREQ("", COMMANDS);
	merge("bind:0", 8000, 8000, 8 * GIB);
	story.next.nodes[0].free_bytes = GIB;
	ASSERT_STREQ("ksm_across_nodes/", verdict());
	EXPECT_CONTAINS(story.judge.findings.items->advice, "own nodes have no room");
	EXPECT_STREQ("", COMMANDS);
	merge("bind:0", 8000, 8000, 8 * GIB);
	story.header.target = TARGET_PIDS;
	ASSERT_STREQ("ksm_across_nodes/", verdict());
	EXPECT_STREQ("", COMMANDS);
}

/* A fork stands in for KSM, since both leave an anonymous page mapped twice. */
TEST(without_frames_shared_pages_are_merged_up_to_the_kernel_s_count)
{
	int64_t size = getpagesize(), unseen = size;
	char *pages =
		mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct member self = { .pid = getpid(), .live_tid = getpid() };
	struct space space = { &(struct mapper){ &self }, 1, .page_bytes = size,
			       .pagemap = &(struct pagemap){} };
	struct area area = { .views = &(struct view){} };
	struct sampled_page shared = { .address = (uintptr_t)pages, .bytes = size };
	struct sampled_page own = { .address = (uintptr_t)pages + size, .bytes = size };
	int ends[2];

	pages[0] = 1;
	ASSERT_EQ(0, pipe(ends));
	if (!fork()) {
		close(ends[1]);
		_exit((int)read(ends[0], ends, 1));
	}
	pages[size] = 1;
	EXPECT_FALSE(space_page_is_merged(&space, &area, &own, -1, &unseen));
	EXPECT_TRUE(space_page_is_merged(&space, &area, &shared, -1, &unseen));
	EXPECT_FALSE(space_page_is_merged(&space, &area, &shared, -1, &unseen));
	close(ends[1]);
}

TEST_HARNESS_MAIN
