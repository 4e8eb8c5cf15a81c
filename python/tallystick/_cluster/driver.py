"""The child of a program with --ray. On standard input comes a socket for each job."""

import logging
import os
import select
import socket
import sys
import threading
from typing import NoReturn
from urllib.parse import urlsplit

from .loopback import QUIET

CONNECT_SECONDS = 10


def end(message: str) -> NoReturn:
    """The program quotes the last line. Ray's own exit would wait for a head that may be gone."""
    print(" ".join(message.split()), file=sys.stderr, flush=True)
    os._exit(1)


def check_address(address: str) -> str:
    """Ray would go on trying for minutes. Returns the host's number."""
    try:
        parts = urlsplit(f"//{address}")
        if not parts.hostname or not parts.port or parts.path:
            raise ValueError("it is neither HOST:PORT nor auto")
        with socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS) as probe:
            return str(probe.getpeername()[0])
    except (OSError, ValueError) as error:
        end(f"Cannot reach its head at {address}: {error}.")


def main() -> None:
    address = sys.argv[1]
    is_loopback = address != "auto" and check_address(address).startswith("127.")
    if is_loopback:
        os.environ.update(QUIET)
    # Ray puts the driver's folder on the workers' path for modules.
    os.chdir("/")
    try:
        import ray

        from .pool import Pool
        from .runner import serve

        own = {"_node_ip_address": "127.0.0.1"} if is_loopback else {}
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **own)
        pool = Pool()
    except Exception as error:
        end(f"Cannot join it at {address} with {sys.executable}: {error}")
    control = socket.socket(fileno=0)
    while not pool.has_lost_head():
        if not select.select([control], [], [], 1)[0]:
            continue
        _, descriptors, _, _ = socket.recv_fds(control, 1, 1)
        if not descriptors:
            end("The program has ended.")
        connection = socket.socket(fileno=descriptors[0])
        threading.Thread(target=serve, args=(connection, pool), daemon=True).start()
    end(f"Its head at {address} has stopped answering.")
