"""Which worker gets which pieces, over workers that are threads."""

import gc
import random
import threading
import time
import weakref
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from harness import seeded

pytest.importorskip("tallystick._engine")

from ray.exceptions import RayTaskError

from tallystick import Error
from tallystick._cluster.backlog import Backlog
from tallystick._cluster.phase import Phase, Sizing
from tallystick._cluster.runner import Runner
from tallystick._cluster.wire import Flow, Job, JobError
from tallystick._cluster.worker import Outcome


class Member:
    def __init__(self, node, cores=1):
        self.node, self.host, self.cores = node, node, cores
        self.is_lost = lambda: False
        self.is_ready = lambda: not self.is_lost()
        self.cancelled = threading.Event()
        self.actor = SimpleNamespace(cancel=SimpleNamespace(remote=lambda _: self.cancelled.set()))


def run(members, work, units=200, owners=None):
    """`work` takes an attempt, and may raise or give an error. Gives what has counted."""

    def outcome_of(attempt):
        start, error = time.monotonic(), work(attempt)
        return Outcome(seconds=time.monotonic() - start, error=error)

    pool = SimpleNamespace(members=members, tickets=count(), check=lambda: None)
    with ThreadPoolExecutor(8) as threads:

        def launch(attempt):
            return SimpleNamespace(future=lambda: threads.submit(outcome_of, attempt))

        backlog = Backlog([1] * units, owners or [None] * units)
        done = list(Phase(pool, backlog, Sizing(1000), launch, True).run(lambda: None))
    assert sorted(unit for one in done for unit in one.span) == list(range(units))
    return done


@seeded(3)
def test_each_piece_counts_once_whatever_fails(seed):
    chance = random.Random(seed)
    failures = iter(range(4))

    def work(attempt):
        time.sleep(chance.random() * len(attempt.span) / 500)
        if chance.random() < 0.3 and next(failures, None) is not None:
            raise OSError("gone")

    owners = chance.choices(["a", "b", "dead", None], k=200)
    run([Member("a"), Member("b", 4), Member("c")], work, owners=owners)


def test_a_worker_first_gets_what_it_has_read_before():
    backlog = Backlog([1] * 8, [*"aabbbb", None, None])
    assert [backlog.take("b", 3), backlog.take("a", 9), backlog.take("a", 9)] == [
        range(2, 5),
        range(2),
        range(6, 8),
    ]
    assert (backlog.take("a", 9), bool(backlog)) == (range(5, 6), False)


def test_a_larger_worker_gets_larger_tasks():
    sizes = {}
    run(
        [Member("a"), Member("b", 3)],
        lambda one: sizes.setdefault(one.member.node, one.span) and None,
    )
    assert len(sizes["b"]) > 2 * len(sizes["a"])


def test_a_straggler_is_overtaken_and_cancelled():
    slow = Member("slow")
    done = run(
        [slow, Member("b")], lambda one: (one.member is slow and slow.cancelled.wait(60)) and None
    )
    assert slow.cancelled.is_set() and {one.member.node for one in done} == {"b"}


def test_a_task_that_needs_too_much_memory_is_cut_up():
    done = run([Member("a")], lambda one: Error("full", 241) if len(one.span) > 7 else None)
    assert not any(one.outcome.error for one in done)


def test_rows_that_kill_every_worker_are_an_error():
    def work(attempt):
        if 5 in attempt.span:
            raise OSError("It has crashed.")

    with pytest.raises(JobError, match=r"5 workers were lost over the same rows.*crashed"):
        run([Member("a"), Member("b")], work)


@pytest.mark.parametrize(
    ("cause", "words"),
    [(OSError("The store is full."), "store is full"), (MemoryError(), "Memory")],
)
def test_what_a_task_has_raised_is_told(cause, words):
    def work(_):
        raise RayTaskError("run", "Traceback (most recent call last):", cause, "run", 1, "a")

    with pytest.raises(JobError, match=words):
        run([Member("a")], work)


def test_empty_pieces_do_not_keep_a_task_from_being_cut_up():
    assert Backlog([0, 0, 8, 0], [None] * 4).take("a", 4) == range(2)


def test_states_are_let_go_when_their_job_ends():
    class Stored:
        pass

    alive, made = weakref.WeakSet(), count()

    def start(_ticket, _work, _fragment, _inputs, partitions):
        states = [Stored() for _ in range(partitions)]
        alive.update(states)
        next(made)
        ended = Future()
        ended.set_result(Outcome(states or [b""], [1] * max(partitions, 1)))
        return SimpleNamespace(future=lambda: ended)

    member = Member("a")
    member.actor.run = SimpleNamespace(remote=start)
    pool = Mock(members=[member], tickets=count(), reader_of=lambda _: None)
    gc.disable()
    try:
        Runner(Job(Flow.THROUGH_HASH, False, b"", [1], [0], [0, 0], b""), pool, Mock()).run()
        assert (next(made), len(alive)) == (2, 0)
    finally:
        gc.enable()
