"""Keeps a worker on each node that has cores, and knows which of them answer."""

import collections
import itertools
import threading
import time
from concurrent.futures import Future
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from .wire import NETWORK_ERROR, REMOTE_ERROR, JobError
from .worker import Worker

# Ray itself takes over a minute to give up on a node that has gone silent.
SLOW_SECONDS, SILENT_SECONDS = 2, 10
HEAD_SILENT_SECONDS = 20
ROUND_SECONDS = 0.5
MOST_FAILED_STARTS = 2
MOST_JOBS = 256
MOST_PLACES = 1_000_000

_OPTIONS: Any = {"num_cpus": 0, "max_concurrency": MOST_JOBS, "concurrency_groups": {"control": 1}}
_Actor: Any = ray.remote(**_OPTIONS)(Worker)


class Member:
    def __init__(self, node: dict[str, Any]) -> None:
        self.node: str = node["NodeID"]
        self.host: str = node["NodeManagerAddress"]
        self.cores = max(1, int(node["Resources"]["CPU"]))
        here = NodeAffinitySchedulingStrategy(self.node, soft=False)
        memory = int(node["Resources"].get("memory", 1 << 60))
        self.actor = _Actor.options(scheduling_strategy=here).remote(self.cores, memory)
        self.has_answered = False
        self.death: BaseException | None = None
        self._asked: float | None = None

    def ping(self) -> None:
        if self._asked is None:
            self._asked = time.monotonic()
            self.actor.ping.remote().future().add_done_callback(self._hear)

    def is_ready(self) -> bool:
        return self.has_answered and not self.death and self._silence() < SLOW_SECONDS

    def is_lost(self) -> bool:
        """A silent one may come back."""
        return self.death is not None or self._silence() > SILENT_SECONDS

    def _silence(self) -> float:
        asked = self._asked
        return 0 if asked is None else time.monotonic() - asked

    def _hear(self, answer: Future[None]) -> None:
        self.death = self.death or answer.exception()
        self.has_answered = self.has_answered or not answer.exception()
        self._asked = None


class Pool:
    def __init__(self) -> None:
        self.members: list[Member] = []
        self.tickets = itertools.count()
        # The node that read each piece last, and so may have it cached.
        self._readers: dict[int, str] = {}
        self._failed_starts: collections.Counter[str] = collections.Counter()
        self._last_failure = ""
        self._asked_head: float | None = None
        self._look()
        threading.Thread(target=self._watch, daemon=True).start()

    def reader_of(self, place: int) -> str | None:
        return self._readers.get(place)

    def note_reader(self, places: list[int], node: str) -> None:
        if len(self._readers) > MOST_PLACES:
            self._readers.clear()
        self._readers.update((place, node) for place in places if place)

    def has_lost_head(self) -> bool:
        asked = self._asked_head
        return asked is not None and time.monotonic() - asked > HEAD_SILENT_SECONDS

    def check(self) -> None:
        """Raises if no worker is ever going to come."""
        nodes = [member.node for member in self.members]
        if nodes and all(self._failed_starts[node] >= MOST_FAILED_STARTS for node in nodes):
            raise JobError(
                REMOTE_ERROR,
                f"No worker can start. Each node needs this release of Tallystick. "
                f"{self._last_failure}",
            )

    def absence(self, seconds: float) -> JobError:
        cause = "none of its workers answers" if self.members else "it has no node with a CPU"
        return JobError(NETWORK_ERROR, f"After {seconds} s on the Ray cluster, {cause}.")

    def _watch(self) -> None:
        while True:
            time.sleep(ROUND_SECONDS)
            try:
                self._look()
            except ray.exceptions.RayError:
                continue  # The head has not answered, and its silence goes on counting.

    def _look(self) -> None:
        for member in self.members:
            member.ping()
        self._asked_head = self._asked_head or time.monotonic()
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        self._asked_head = None
        known = {member.node: member for member in self.members}
        self.members = [self._member_on(node, known.pop(node["NodeID"], None)) for node in nodes]
        for gone in known.values():
            gone.death = ConnectionError("Its node has left the cluster.")

    def _member_on(self, node: dict[str, Any], known: Member | None) -> Member:
        if known and not known.death:
            if known.has_answered:
                self._failed_starts.pop(known.node, None)
            return known
        if known and not known.has_answered:
            self._failed_starts[known.node] += 1
            self._last_failure = str(known.death).strip().splitlines()[-1]
        if known:
            ray.kill(known.actor)
        member = Member(node)
        member.ping()
        return member
