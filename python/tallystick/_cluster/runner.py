"""Runs one job: its pieces, and then any hash partitions of what they have given."""

import contextlib
import math
import socket
from collections.abc import Generator, Iterator
from typing import Any

import ray

from .backlog import Backlog
from .phase import Attempt, Done, Phase, Sizing
from .pool import Pool
from .wire import (
    CANNOT_OPEN,
    MOST_PARTITIONS,
    REMOTE_ERROR,
    Coordinator,
    Flow,
    Job,
    JobError,
    Reply,
)
from .worker import MOST_INLINE_BYTES, Stored

# For a core's first task. Rows that are grouped give far less than rows that are passed on.
FIRST_ROWS, FIRST_GROUPED_ROWS = 1 << 20, 16 << 20
FIRST_MERGED_BYTES, LEAST_MERGED_BYTES = 32 << 20, 1 << 20
RESULT_BYTES = 32 << 20
# Of results that wait for an earlier one.
MOST_HELD_BYTES = 256 << 20
ROWS_PER_PARTITION = 1 << 28


class InputsLostError(Exception):
    def __init__(self, outputs: list[Done]) -> None:
        self.outputs = outputs


class Runner:
    def __init__(self, job: Job, pool: Pool, coordinator: Coordinator) -> None:
        self._job, self._pool, self._coordinator = job, pool, coordinator
        self._work = job.work if len(job.work) < MOST_INLINE_BYTES else ray.put(job.work)
        self._counted = bytearray(len(job.rows))
        self._partitions = 0 if job.flow == Flow.STRAIGHT else 1
        if job.flow == Flow.THROUGH_HASH:
            wanted = max(4 * len(pool.members), math.ceil(sum(job.rows) / ROWS_PER_PARTITION), 8)
            self._partitions = min(wanted, MOST_PARTITIONS)
        # What a task has written is known only once its result has been passed on, so those that
        # write go in order.
        writes = job.writes and not self._partitions
        owners = [None if writes else pool.reader_of(place) for place in job.places]
        sizing = Sizing(FIRST_GROUPED_ROWS if self._partitions or writes else FIRST_ROWS)
        self._reading = Phase(pool, Backlog(job.rows, owners), sizing, self._read, not writes)
        self._outputs: dict[int, Done] = {}

    def run(self) -> None:
        try:
            with contextlib.closing(
                self._exchanged() if self._partitions else self._in_order()
            ) as ended:
                for done in ended:
                    self._coordinator.send(Reply.RESULT, done.outcome.outputs[0])
        finally:
            # The phases point back here, so Ray's store would keep these until Python collects.
            self._outputs.clear()
            self._work = b""

    def _read(self, attempt: Attempt) -> Any:
        inputs = [self._job.bytes_of(attempt.span)]
        return attempt.member.actor.run.remote(
            attempt.ticket, self._work, 0, inputs, self._partitions
        )

    def _merge(self, attempt: Attempt) -> Any:
        inputs = [stored for _, stored in self._inputs_of(attempt.span)]
        return attempt.member.actor.run.remote(attempt.ticket, self._work, 1, inputs, 0)

    def _inputs_of(self, partitions: range) -> Iterator[tuple[Done, Stored]]:
        for done in self._outputs.values():
            yield from (
                (done, done.outcome.outputs[i]) for i in partitions if done.outcome.sizes[i]
            )

    def _note(self, done: Done) -> None:
        span, outcome = done.span, done.outcome
        self._pool.note_reader(self._job.places[span.start : span.stop], done.member.node)
        new = self._counted.count(0, span.start, span.stop)
        self._counted[span.start : span.stop] = b"\1" * len(span)
        amounts = (outcome.rows_read * new // len(span), outcome.bytes_read * new // len(span), new)
        self._coordinator.send(Reply.PROGRESS, numbers=amounts)

    def _require_success(self, done: Done) -> None:
        if not (error := done.outcome.error):
            return
        message = error.args[0]
        if error.code in CANNOT_OPEN:
            message += (
                f" That is on the worker {done.member.host}, which must reach the same files as its"
                " coordinator. With use_workers = 0, the coordinator reads them."
            )

        raise JobError(error.code, message, done.span if done.outcome.is_misfit else None)

    def _in_order(self) -> Generator[Done]:
        """An error has its place in the order too, since a LIMIT may come before it."""
        phase, held, position = self._reading, self._outputs, 0
        with contextlib.closing(phase.run(self._coordinator.check)) as ended:
            for done in ended:
                self._note(done)
                held[done.span.start] = done
                if size := sum(done.outcome.sizes):
                    fitting = phase.backlog.weight_of(done.span) * RESULT_BYTES / size
                    phase.sizing.most = min(fitting, 2 * phase.sizing.most)
                while first := held.pop(position, None):
                    self._require_success(first)
                    position = first.span.stop
                    yield first
                is_full = sum(sum(one.outcome.sizes) for one in held.values()) > MOST_HELD_BYTES
                bars = (start for start, one in held.items() if is_full or one.outcome.error)
                phase.bar = min(bars, default=None)

    def _exchanged(self) -> Generator[Done]:
        """Pieces that are read again give the same groups, so what has been merged stays right."""
        merging: Phase | None = None
        while True:
            with contextlib.closing(self._reading.run(self._coordinator.check)) as ended:
                for done in ended:
                    self._require_success(done)
                    self._note(done)
                    self._outputs[done.span.start] = done
            merging = merging or self._plan_merging()
            try:
                yield from self._merged(merging)
                return
            except InputsLostError as lost:
                for done in lost.outputs:
                    del self._outputs[done.span.start]
                    self._reading.redo(done.span, done.member, "Its groups were lost with it.")

    def _plan_merging(self) -> Phase:
        outcomes = [done.outcome for done in self._outputs.values()]
        sizes = [sum(one.sizes[i] for one in outcomes) for i in range(self._partitions)]
        backlog = Backlog(sizes, [None] * len(sizes))
        sizing = Sizing(FIRST_MERGED_BYTES, LEAST_MERGED_BYTES, 8 * FIRST_MERGED_BYTES)
        return Phase(self._pool, backlog, sizing, self._merge, not self._job.writes)

    def _merged(self, merging: Phase) -> Generator[Done]:
        outputs = self._outputs.values()
        held_there = [done for done in outputs if done.outcome.is_in_store()]

        def check() -> None:
            self._coordinator.check()
            if lost := [done for done in held_there if done.member.is_lost()]:
                raise InputsLostError(lost)

        with contextlib.closing(merging.run(check)) as ended:
            for done in ended:
                if (position := done.outcome.lost_input) is not None:
                    merging.backlog.put_back(done.span)
                    holder = list(self._inputs_of(done.span))[position][0].member
                    raise InputsLostError([one for one in held_there if one.member is holder])
                self._require_success(done)
                yield done


def serve(connection: socket.socket, pool: Pool) -> None:
    coordinator = Coordinator(connection)
    with connection, contextlib.suppress(ConnectionError):
        job = coordinator.read_job()
        try:
            if job.flow == Flow.COUNT:
                coordinator.send(Reply.RESULT, str(len(pool.members)).encode())
            else:
                Runner(job, pool, coordinator).run()
            coordinator.send(Reply.END)
        except JobError as error:
            coordinator.send_error(error)
        except Exception as error:
            coordinator.send_error(JobError(REMOTE_ERROR, f"The job on Ray has failed: {error!r}"))
