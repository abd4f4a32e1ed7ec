# SPDX-License-Identifier: GPL-2.0-only
"""The nodes of a guest, from the launcher's options to QEMU's."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from . import Trouble

# What the firmware says of a link to memory: its latency in nanoseconds, and its bandwidth.
LOCAL_LINK, REMOTE_LINK, SLOW_LINK = (100, "100G"), (150, "50G"), (400, "10G")


def mebibytes(text: str) -> int:
    match = re.fullmatch(r"(\d+)([MG]?)", text.upper())
    if not match:
        raise Trouble(f"'{text}' is no size: write 512M or 2G")
    return int(match[1]) * (1024 if match[2] == "G" else 1)


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise Trouble(f"'{text}' is no whole number")
    return int(text)


def _per_node(option: str, text: str, nodes: int) -> list[str]:
    values = text.split(",")
    if len(values) not in (1, nodes):
        raise Trouble(f"{option} takes one value, or one for each of the {nodes} nodes")
    return values * (nodes // len(values))


@dataclass(frozen=True)
class Topology:
    cpus: list[int]
    memory_mib: list[int]
    distances: dict[tuple[int, int], int]
    slow_nodes: frozenset[int] = frozenset()

    @classmethod
    def parse(
        cls,
        nodes: int | None,
        cpus: str,
        memory: str,
        distances: list[str],
        slow: Sequence[int] = (),
    ) -> "Topology":
        nodes = max([1, *slow]) + 1 if nodes is None else nodes
        if not 1 <= nodes <= 128:
            raise Trouble("--nodes takes 1 to 128")
        table = {(a, b): 20 for a in range(nodes) for b in range(nodes) if a != b}
        for text in distances:
            match = re.fullmatch(r"(?:(\d+)-(\d+)=)?(\d+)", text)
            if not match or not 10 < int(match[3]) < 255:
                raise Trouble(f"--distance {text}: write 40, or 0-1=40, from 11 to 254")
            pairs = list(table)
            if match[1]:
                pairs = [(int(match[1]), int(match[2])), (int(match[2]), int(match[1]))]
                if pairs[0] not in table:
                    raise Trouble(f"--distance {text}: name two of the nodes 0 to {nodes - 1}")
            table.update(dict.fromkeys(pairs, int(match[3])))
        counts = [_whole(n) for n in _per_node("--cpus", cpus, nodes)]
        shape = cls(
            [0 if node in slow else count for node, count in enumerate(counts)],
            [mebibytes(size) for size in _per_node("--memory", memory, nodes)],
            table,
            frozenset(slow),
        )
        for node in slow:
            if not 0 <= node < nodes or not shape.memory_mib[node]:
                raise Trouble(f"--slow-node {node}: name a node that has memory, 0 to {nodes - 1}")
            if "," in cpus and counts[node]:
                raise Trouble(f"--slow-node {node}: the kernel takes no node with CPUs for slow")
        if not sum(shape.cpus) or not sum(shape.memory_mib):
            raise Trouble("a guest needs at least one CPU and some memory")
        return shape

    def qemu_args(self) -> list[str]:
        # QEMU's sockets must all have the same number of cores. If the nodes that have CPUs all
        # have equally many, make each of them a socket. Otherwise make each CPU a socket.
        cores = max(self.cpus) if len(set(self.cpus) - {0}) == 1 else 1
        total = sum(self.cpus)
        args = ["-smp", f"{total},sockets={total // cores},cores={cores}"]
        args += ["-m", f"{sum(self.memory_mib)}M"]
        first = 0
        for node, (cpus, mib) in enumerate(zip(self.cpus, self.memory_mib, strict=True)):
            spec = f"node,nodeid={node}"
            if cpus:
                spec += f",cpus={first}-{first + cpus - 1}"
            if mib:
                args += ["-object", f"memory-backend-ram,id=mem{node},size={mib}M"]
                spec += f",memdev=mem{node}"
            args += ["-numa", spec]
            first += cpus
        for (source, target), distance in self.distances.items():
            args += ["-numa", f"dist,src={source},dst={target},val={distance}"]
        return args + self._link_args()

    def _link_args(self) -> list[str]:
        """Describe the links in an ACPI HMAT, from which the kernel makes its memory tiers."""
        if not self.slow_nodes:
            return []
        args = ["-machine", "hmat=on"]
        sources = [node for node, cpus in enumerate(self.cpus) if cpus]
        targets = [node for node, mib in enumerate(self.memory_mib) if mib]
        for source, target in itertools.product(sources, targets):
            ordinary = LOCAL_LINK if source == target else REMOTE_LINK
            ns, rate = SLOW_LINK if target in self.slow_nodes else ordinary
            link = f"hmat-lb,initiator={source},target={target},hierarchy=memory,data-type"
            args += ["-numa", f"{link}=access-latency,latency={ns}"]
            args += ["-numa", f"{link}=access-bandwidth,bandwidth={rate}"]
        return args
