"""The actor on each node. It holds the engine, and only moves bytes."""

import threading
import time
from dataclasses import dataclass, field
from pickle import PickleBuffer
from typing import Any

import ray

from .. import Error, _engine

# An object in Ray's store, or its bytes where they are few.
Stored = Any
MOST_INLINE_BYTES = 100_000
MOST_EARLY_CANCELS = 1000


@dataclass
class Outcome:
    outputs: list[Stored] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    rows_read: int = 0
    bytes_read: int = 0
    seconds: float = 0
    error: Error | None = None
    is_misfit: bool = False
    lost_input: int | None = None

    def is_in_store(self) -> bool:
        return not all(isinstance(output, bytes) for output in self.outputs)


class Worker:
    def __init__(self, cores: int, memory: int) -> None:
        self._engine = _engine.Worker(cores, memory)
        self._lock = threading.Lock()
        self._tasks: dict[int, tuple[_engine.Task, threading.Event]] = {}

    @ray.method(concurrency_group="control")
    def ping(self) -> None:
        pass

    @ray.method(concurrency_group="control")
    def cancel(self, ticket: int) -> None:
        """It may come before its task, or after."""
        task, cancelled = self._task(ticket)
        task.cancel()
        cancelled.set()

    def run(
        self, ticket: int, job: bytes, fragment: int, inputs: list[Stored], partitions: int
    ) -> Outcome:
        """With `partitions`, large outputs stay on this node until another task asks for them."""
        task, cancelled = self._task(ticket)
        outcome, start = Outcome(), time.monotonic()

        def keep(output: memoryview) -> None:
            """`output` holds only during the call. As a buffer, Ray hands it out with no copy."""
            is_large = len(output) * partitions > MOST_INLINE_BYTES
            outcome.sizes.append(len(output))
            outcome.outputs.append(ray.put(PickleBuffer(output)) if is_large else bytes(output))

        try:
            fetched = _fetch(inputs, cancelled, outcome)
            if fetched is not None:
                task.run(self._engine, job, fragment, fetched, partitions, keep)
        except Error as error:
            outcome.error, outcome.is_misfit = error.with_traceback(None), task.is_misfit
        finally:
            with self._lock:
                self._tasks.pop(ticket, None)
        outcome.rows_read, outcome.bytes_read = task.amounts()
        outcome.seconds = time.monotonic() - start
        return outcome

    def _task(self, ticket: int) -> tuple[_engine.Task, threading.Event]:
        with self._lock:
            if len(self._tasks) > MOST_EARLY_CANCELS:
                self._tasks = {key: one for key, one in self._tasks.items() if not one[1].is_set()}
            return self._tasks.setdefault(ticket, (_engine.Task(), threading.Event()))


def _fetch(
    inputs: list[Stored], cancelled: threading.Event, outcome: Outcome
) -> list[memoryview] | None:
    waiting = [one for one in inputs if not isinstance(one, bytes)]
    while waiting:
        if cancelled.is_set():
            return None
        _, waiting = ray.wait(waiting, num_returns=len(waiting), timeout=0.2)
    fetched: list[memoryview] = []
    try:
        for one in inputs:
            content: Any = one if isinstance(one, bytes) else ray.get(one)
            fetched.append(memoryview(content))
    except ray.exceptions.ObjectLostError:
        outcome.lost_input = len(fetched)
        return None
    return fetched
