"""What the engine and its driver say over the socket of one job. ray_workers.cpp is the other side.

A request is followed by the job, a description of each piece, and the bytes of all pieces. A reply
is followed by its bytes. To close the socket cancels the job.
"""

import enum
import itertools
import select
import socket
import struct
from dataclasses import dataclass

REQUEST = struct.Struct("=4Q")
PIECE = struct.Struct("=d2Q")
REPLY = struct.Struct("=5Q")
MOST_PARTITIONS = 256

# The engine's codes for errors.
REMOTE_ERROR, NETWORK_ERROR, MEMORY_LIMIT = 86, 210, 241
CANNOT_OPEN = (76, 107)


class Flow(enum.IntEnum):
    STRAIGHT = 0
    THROUGH_ONE = 1
    THROUGH_HASH = 2
    COUNT = 3  # No job: how many workers are there?


class Reply(enum.IntEnum):
    PROGRESS = 0  # More rows, bytes and pieces.
    RESULT = 1
    END = 2
    ERROR = 3  # Its code.
    MISFIT = 4  # Its code, and the pieces.


class JobError(Exception):
    def __init__(self, code: int, message: str, misfit: range | None = None) -> None:
        super().__init__(message)
        self.code, self.misfit = code, misfit


@dataclass
class Job:
    flow: Flow
    writes: bool
    work: bytes
    rows: list[float]
    places: list[int]
    offsets: list[int]
    pieces: bytes

    def bytes_of(self, span: range) -> bytes:
        return self.pieces[self.offsets[span.start] : self.offsets[span.stop]]


class Coordinator:
    """Each call raises ConnectionError once the engine has cancelled the job."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._closing = select.poll()
        self._closing.register(connection, select.POLLIN)

    def read_job(self) -> Job:
        flow, writes, work_size, count = REQUEST.unpack(self._read(REQUEST.size))
        work = self._read(work_size)
        pieces = list(PIECE.iter_unpack(self._read(count * PIECE.size)))
        offsets = list(itertools.accumulate((size for _, _, size in pieces), initial=0))
        rows, places = [piece[0] for piece in pieces], [piece[1] for piece in pieces]
        return Job(Flow(flow), bool(writes), work, rows, places, offsets, self._read(offsets[-1]))

    def check(self) -> None:
        if self._closing.poll(0):
            raise ConnectionAbortedError

    def send(self, kind: Reply, content: bytes = b"", numbers: tuple[int, ...] = (0, 0, 0)) -> None:
        self._socket.sendall(REPLY.pack(kind, *numbers, len(content)))
        if content:
            self._socket.sendall(content)

    def send_error(self, error: JobError) -> None:
        span = error.misfit or range(0)
        kind = Reply.MISFIT if span else Reply.ERROR
        self.send(kind, str(error).encode(errors="replace"), (error.code, span.start, span.stop))

    def _read(self, size: int) -> bytes:
        chunks = []
        while size:
            chunks.append(self._socket.recv(size, socket.MSG_WAITALL))
            if not chunks[-1]:
                raise ConnectionAbortedError
            size -= len(chunks[-1])
        return b"".join(chunks)
