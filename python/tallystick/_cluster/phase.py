"""Has each unit of some work done once, by whichever workers there are from moment to moment."""

import collections
import contextlib
import math
import queue
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import ray

from .backlog import Backlog
from .pool import Member, Pool
from .wire import MEMORY_LIMIT, REMOTE_ERROR, JobError
from .worker import Outcome

# A lost task costs this much, and a shorter one spends too much of its time on starting.
LONGEST_TASK_SECONDS, SHORTEST_TASK_SECONDS = 4, 0.1
# A task is given to an idle worker too once it has taken so many times what it should.
STRAGGLING, LEAST_STRAGGLING_SECONDS = 3, 1
MOST_ATTEMPTS = 5
WAIT_FOR_WORKERS_SECONDS = 60


@dataclass(eq=False)
class Attempt:
    span: range
    member: Member
    ticket: int
    started: float = field(default_factory=time.monotonic)
    is_wanted: bool = True


@dataclass
class Done:
    span: range
    member: Member
    outcome: Outcome


@dataclass
class Sizing:
    first: float  # For each core of a worker whose pace is not known yet.
    least: float = 0
    most: float = math.inf


class Phase:
    """A worker has one of its tasks at a time. Of two attempts, the first to end counts."""

    def __init__(
        self,
        pool: Pool,
        backlog: Backlog,
        sizing: Sizing,
        launch: Callable[[Attempt], Any],
        repeats_stragglers: bool,
    ) -> None:
        self.backlog, self.sizing = backlog, sizing
        self._whole_weight = backlog.weight
        # While it is set, only units before it are started.
        self.bar: int | None = None
        self._pool, self._launch, self._repeats_stragglers = pool, launch, repeats_stragglers
        self._running: dict[Member, Attempt] = {}
        self._ended: queue.SimpleQueue[tuple[Attempt, Future[Outcome]]] = queue.SimpleQueue()
        self._losses: collections.Counter[int] = collections.Counter()
        self._paces: dict[Member, float] = {}

    def run(self, check: Callable[[], None]) -> Generator[Done]:
        """`check` may raise. What is left then can be run later."""
        last_manned = time.monotonic()
        try:
            while self.backlog or self._wanted():
                check()
                self._pool.check()
                for attempt in self._wanted():
                    if attempt.member.is_lost():
                        self._lose(attempt, "It has stopped answering.")
                self._hand_out()
                if self._wanted():
                    last_manned = time.monotonic()
                elif time.monotonic() - last_manned > WAIT_FOR_WORKERS_SECONDS:
                    raise self._pool.absence(WAIT_FOR_WORKERS_SECONDS)
                with contextlib.suppress(queue.Empty):
                    if done := self._end(*self._ended.get(timeout=0.02)):
                        self._hand_out()
                        yield done
        finally:
            for attempt in self._wanted():
                self._give_up(attempt)

    def redo(self, span: range, member: Member, cause: object) -> None:
        self._losses.update(span)
        if self._losses[span.start] >= MOST_ATTEMPTS:
            raise JobError(
                REMOTE_ERROR,
                f"{MOST_ATTEMPTS} workers were lost over the same rows, the last on {member.host}. "
                f"{(str(cause).strip() or repr(cause)).splitlines()[0]}",
            )
        self.backlog.put_back(span)

    def _wanted(self) -> list[Attempt]:
        return [attempt for attempt in self._running.values() if attempt.is_wanted]

    def _twins(self, span: range) -> list[Attempt]:
        return [attempt for attempt in self._wanted() if attempt.span == span]

    def _hand_out(self) -> None:
        for member in self._pool.members:
            if member in self._running or not member.is_ready():
                continue
            if self.backlog and (self.bar is None or self.backlog.first() < self.bar):
                size = self._size_for(member)
                self._start(self.backlog.take(member.node, size, self.bar is not None), member)
            elif straggler := self._straggler_for(member):
                self._start(straggler.span, member)

    def _size_for(self, member: Member) -> float:
        """Half its share of what is left, so that all workers end at about the same time.

        The first may be its whole share, since each task gives states for all its groups.
        """
        share = member.cores / (sum(one.cores for one in self._pool.members) or member.cores)
        if pace := self._paces.get(member):
            size = max(self.backlog.weight * share / 2, pace * SHORTEST_TASK_SECONDS)
            size = min(size, pace * LONGEST_TASK_SECONDS)
        else:
            size = min(self._whole_weight * share, self.sizing.first * member.cores)
        return min(max(size, self.sizing.least), self.sizing.most)

    def _straggler_for(self, member: Member) -> Attempt | None:
        if not self._repeats_stragglers:
            return None
        pace = self._paces.get(member) or min(self._paces.values(), default=0)
        for attempt in sorted(self._wanted(), key=lambda one: one.started):
            due = self.backlog.weight_of(attempt.span) / pace if pace else LONGEST_TASK_SECONDS
            age = time.monotonic() - attempt.started
            is_late = age > max(STRAGGLING * due, LEAST_STRAGGLING_SECONDS)
            if (is_late or not attempt.member.is_ready()) and len(self._twins(attempt.span)) == 1:
                return attempt
        return None

    def _start(self, span: range, member: Member) -> None:
        attempt = self._running[member] = Attempt(span, member, next(self._pool.tickets))
        ending = self._launch(attempt).future()
        ending.add_done_callback(lambda future: self._ended.put((attempt, future)))

    def _cancel(self, attempt: Attempt) -> None:
        attempt.is_wanted = False
        attempt.member.actor.cancel.remote(attempt.ticket)

    def _give_up(self, attempt: Attempt) -> None:
        self._cancel(attempt)
        if not self._twins(attempt.span):
            self.backlog.put_back(attempt.span)

    def _lose(self, attempt: Attempt, cause: object) -> None:
        self._cancel(attempt)
        if not self._twins(attempt.span):
            self.redo(attempt.span, attempt.member, cause)

    def _end(self, attempt: Attempt, future: Future[Outcome]) -> Done | None:
        del self._running[attempt.member]
        if not attempt.is_wanted:
            return None
        if failure := future.exception():
            if isinstance(failure, ray.exceptions.RayActorError):
                attempt.member.death = failure
            elif isinstance(failure, ray.exceptions.RayTaskError):
                # Its own text starts with the name of the task, and not with what went wrong.
                failure = failure.cause
            self._lose(attempt, failure)
            return None
        outcome, weight = future.result(), self.backlog.weight_of(attempt.span)
        attempt.is_wanted = False
        for twin in self._twins(attempt.span):
            self._cancel(twin)
        if (
            outcome.error
            and outcome.error.code == MEMORY_LIMIT
            and len(attempt.span) > 1
            and weight
        ):
            self.sizing.most = min(self.sizing.most, weight / 2)
            self.backlog.put_back(attempt.span)
            return None
        # Pieces that were pruned take no time, and say little of the next.
        pace = min(weight / max(outcome.seconds, 1e-3), 8 * max(weight, self.sizing.first))
        self._paces[attempt.member] = pace
        return Done(attempt.span, attempt.member, outcome)
