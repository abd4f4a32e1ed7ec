#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""numa_hidden on machines that have more sockets than nodes, with and without a good reason."""

import os
import subprocess
import sys

import tap
from recordings import Case, story
from trees import NODES, Sysroot

ARM = "processor\t: 0\nCPU implementer\t: 0x41"
LOONGARCH = "ISA\t\t\t: loongarch32 loongarch64\nFeatures\t\t: cpucfg lam ual fpu"


def x86(vendor, family, model, flags="fpu"):
    return f"vendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {model}\nflags\t\t: {flags}"


HASWELL = x86("GenuineIntel", 6, 63)


class Machines(Sysroot):
    def make(self, cpuinfo, sockets=2, cores=2, nodes=(0,)):
        super().setUp()
        self.write("proc/cpuinfo", cpuinfo)
        for cpu in range(sockets * cores):
            first = cpu // cores * cores
            siblings = f"{first}-{first + cores - 1}"
            self.write(f"sys/devices/system/cpu/cpu{cpu}/topology/core_siblings_list", siblings)
        each = sockets * cores // len(nodes)
        for at, node in enumerate(nodes):
            self.write(f"{NODES}/node{node}/cpulist", f"{at * each}-{at * each + each - 1}")

    def test_firmware_that_interleaves(self):
        for cpuinfo in (
            HASWELL,
            x86("GenuineIntel", 6, 26),
            x86("GenuineIntel", 19, 1),
            x86("AuthenticAMD", 15, 5),
            x86("AuthenticAMD", 25, 1),
            LOONGARCH + " lvz",
            ARM,
        ):
            with self.subTest(cpuinfo):
                self.make(cpuinfo, cores=16)
                self.expect(numa_hidden="warning")
                self.make(cpuinfo, cores=16, nodes=(0, 1))
                self.expect()

    def test_a_node_without_cpus_stands_for_no_socket(self):
        self.make(HASWELL)
        self.write(f"{NODES}/node1/cpulist", "")
        self.expect(numa_hidden="warning")
        self.assertIn("shows 1 node with CPUs", self.words)

    def test_guests(self):
        for cpuinfo, path, text in (
            (x86("GenuineIntel", 6, 63, "fpu hypervisor"), "proc/version", ""),
            ("cpu\t\t: POWER9\nplatform\t: pSeries", "proc/version", ""),
            ("vendor_id       : IBM/S390", "proc/version", ""),
            ("type\t\t: sun4v", "proc/version", ""),
            (LOONGARCH, "proc/version", ""),
            (HASWELL, "sys/hypervisor/type", "xen"),
            (HASWELL, "sys/class/dmi/id/sys_vendor", "VMware, Inc."),
            (ARM, "sys/class/dmi/id/product_name", "KVM"),
            (ARM, "sys/firmware/devicetree/base/hypervisor/compatible", "xen,xen"),
        ):
            with self.subTest(cpuinfo, path=path):
                self.make(cpuinfo, cores=16)
                self.write(path, text)
                self.expect(single_node="info")
                self.assertTrue(self.doctor()["hypervisor_seen"])

    def test_real_machines_whose_packages_share_their_memory(self):
        for cpuinfo in (
            x86("GenuineIntel", 6, 23),
            x86("GenuineIntel", 6, 29),
            x86("GenuineIntel", 15, 4),
            x86("AuthenticAMD", 6, 8),
            "vendor     : GenuineIntel\narch       : IA-64\nfamily     : 31",
            "timebase\t: 33333333\nplatform\t: PowerMac",
            ARM,
        ):
            with self.subTest(cpuinfo):
                self.make(cpuinfo, cores=4)
                self.expect(single_node="info")
                self.assertFalse(self.doctor()["hypervisor_seen"])

    def test_the_distance_of_a_lone_node_is_no_fault(self):
        self.make(HASWELL, sockets=1)
        self.write(f"{NODES}/node0/distance", 0)
        self.expect(single_node="info")

    def test_an_offline_node(self):
        self.make(HASWELL, nodes=(1,))
        self.expect(single_node="info")
        self.make(HASWELL, sockets=4, cores=3, nodes=(0, 2, 3))
        self.expect()
        self.make(HASWELL)
        self.write(f"{NODES}/possible", "0-1")
        self.expect(single_node="info")
        self.write(f"{NODES}/possible", "0")
        self.expect(numa_hidden="warning")

    def test_numa_off_unless_there_is_surely_nothing_to_hide(self):
        for sockets, tables, findings in (
            (2, ["APIC"], {"numa_hidden": "warning"}),
            (1, [], {"numa_hidden": "warning"}),
            (1, ["APIC", "SRAT"], {"numa_hidden": "warning"}),
            (1, ["APIC"], {"single_node": "info"}),
        ):
            self.make(HASWELL, sockets)
            self.write("proc/cmdline", "ro numa=off")
            for table in tables:
                self.write(f"sys/firmware/acpi/tables/{table}", "")
            self.expect(**findings)

    def test_a_folder_that_is_no_machine_is_refused(self):
        for path in ("README", "sys/notes", "proc/meminfo", f"{NODES}/uevent"):
            self.write(path, "something else")
            command = [os.environ["NUMATRACE"], "doctor", "--sysroot", self.root]
            done = subprocess.run(command, capture_output=True, text=True)
            self.assertEqual((done.returncode, done.stdout), (1, ""))
            self.assertIn("no readable sys or proc", done.stderr)
        self.write("proc/meminfo", "MemTotal: 1000 kB")
        self.expect()
        self.assertTrue(self.text.startswith("No nodes are shown"))


class Replay(Case):
    def test_the_header_carries_the_verdict(self):
        lines = story("2021-03-04 02:12Z", range(2))
        for has_reason, ids in ((False, ["numa_hidden"]), (True, [])):
            lines[0] |= {"sockets": 4, "virtual": False, "hides_no_nodes": has_reason}
            self.assertEqual([f["id"] for f in self.report_json(lines)["findings"]], ids)


if __name__ == "__main__":
    sys.exit(tap.main())
