"""The units of a phase that no task has, and who should get which."""

from collections import defaultdict, deque
from collections.abc import Sequence


class Backlog:
    """Units count from 0. A task gets neighbours, and by preference those that its node has had."""

    def __init__(self, weights: Sequence[float], owners: Sequence[str | None]) -> None:
        self._weights = weights
        self._queues: dict[str | None, deque[int]] = defaultdict(deque)
        for unit, owner in enumerate(owners):
            self._queues[owner].append(unit)
        self.weight = sum(weights)

    def __bool__(self) -> bool:
        return any(self._queues.values())

    def weight_of(self, span: range) -> float:
        return sum(self._weights[span.start : span.stop])

    def first(self) -> int:
        return min(queue[0] for queue in self._queues.values() if queue)

    def take(self, node: str, weight: float, is_urgent: bool = False) -> range:
        """At least one unit. With `is_urgent`, the first of all."""
        if is_urgent:
            queue = min(filter(None, self._queues.values()), key=lambda units: units[0])
        else:
            queue = self._queues[node] or self._queues[None]
        # Another node's are taken from the end that it would come to last.
        step = 1 if queue else -1
        queue = queue or max(self._queues.values(), key=len)
        pop, end = (queue.popleft, 0) if step == 1 else (queue.pop, -1)
        first = last = pop()
        taken = self._weights[first]
        while (
            queue and queue[end] == last + step and taken + self._weights[last + step] / 2 < weight
        ):
            last = pop()
            taken += self._weights[last]
        self.weight -= taken
        return range(min(first, last), max(first, last) + 1)

    def put_back(self, span: range) -> None:
        self._queues[None] = deque(sorted([*self._queues[None], *span]))
        self.weight += self.weight_of(span)
