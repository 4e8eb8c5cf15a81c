"""`tallystick cluster`. The first argument is the program that has started it."""

import argparse
import ipaddress
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NoReturn

from .aws import Aws
from .local import Local
from .provider import ClusterError, Provider, Wish

PROVIDERS: dict[str, type[Provider]] = {"aws": Aws, "local": Local}
ACTIONS = {
    "up": "Start a cluster.",
    "query": "Run SQL on a cluster that is up.",
    "down": "End a cluster, and report its time and cost.",
    "run": "All three. It goes down after an error or Ctrl-C too.",
}
MOST_CORES = 100_000
STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        sys.exit(f"{message}\nRun with --help for more information.")


def name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,30}", text):
        raise argparse.ArgumentTypeError("it takes up to 31 small letters, digits and dashes")
    return text


def cores(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MOST_CORES:
        raise argparse.ArgumentTypeError(f"it must be a number from 1 to {MOST_CORES}")
    return int(text)


def network(text: str) -> str:
    addresses = ipaddress.IPv4Network(text)
    if addresses.prefixlen < 8:
        raise argparse.ArgumentTypeError(f"{text} would open SSH to the world")
    return str(addresses)


def add_starting_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--cores", type=cores, required=True, metavar="N", help="Of all workers together.")
    add("--spot", action="store_true", help="Workers are cheaper, and may be taken away.")
    add("--provider", choices=PROVIDERS, default="aws", help="aws unless given.")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
    add("--region", default=region, help=f"That of your bucket. {region} unless given.")
    add("--wheel", metavar="FILE", help="For the nodes. The newest in dist/ unless given.")
    add(
        "--ssh-from",
        type=network,
        metavar="CIDR",
        help="Who may reach the nodes. This machine's public address unless given.",
    )
    add("--dry-run", action="store_true", help="Print the configuration, and start nothing.")


def parse(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = Parser("tallystick cluster", description="Run SQL on a Ray cluster of its own.")
    actions = parser.add_subparsers(dest="action", required=True)
    for action, text in ACTIONS.items():
        asks = action in ("query", "run")
        more = "Any other flag goes to `tallystick local`, as --format does." if asks else None
        command = actions.add_parser(
            action, help=text, description=text, epilog=more, allow_abbrev=False
        )
        command.add_argument("--name", type=name, default="default", help="To have several.")
        if action in ("up", "run"):
            add_starting_flags(command)
        if asks:
            sql = command.add_mutually_exclusive_group(required=True)
            sql.add_argument("-q", "--query", action="append", metavar="SQL")
            sql.add_argument("--queries-file", type=Path, metavar="FILE")
    options, others = parser.parse_known_args(words or ["--help"])
    if others and "query" not in options:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    return options, others


def wish_of(options: argparse.Namespace) -> Wish:
    newest = max(Path("dist").glob("tallystick-*.whl"), key=os.path.getmtime, default=None)
    wheel = options.wheel or newest
    return Wish(
        options.name,
        options.provider,
        options.cores,
        options.spot,
        options.region,
        os.path.abspath(wheel) if wheel else "",
        options.ssh_from or "",
        time.time(),
    )


def say(text: str) -> None:
    print(text, file=sys.stderr)


def query(provider: Provider, program: str, sql: bytes, flags: list[str]) -> int:
    """The statements go on standard input, since others could see their keys in a command."""
    start = time.monotonic()
    own = ["--format=PrettyCompact"] if sys.stdout.isatty() and not names_format(flags) else []
    status = subprocess.run(provider.command(program, [*own, *flags]), input=sql).returncode
    say(f"The statements took {time.monotonic() - start:.1f} s.")
    return 0 if status == 0 else 1


def names_format(flags: list[str]) -> bool:
    return any(
        flag.startswith(("-f", "--format=", "--output-format")) or flag == "--format"
        for flag in flags
    )


def down(provider: Provider) -> None:
    for stop in STOPS:
        signal.signal(stop, signal.SIG_IGN)
    try:
        provider.down()
    except ClusterError as error:
        again = f"tallystick cluster down --name {provider.wish.name}"
        raise ClusterError(f"{error}\nThe cluster may still be running. Try `{again}`.") from None
    shutil.rmtree(provider.folder)
    seconds = time.time() - provider.wish.started
    dollars = provider.dollars_an_hour() * seconds / 3600
    say(f"The cluster is down after {seconds:.0f} s. Its estimated cost is ${dollars:.2f}.")


def act(program: str, options: argparse.Namespace, flags: list[str]) -> int:
    sql = b""
    if "query" in options:
        file = options.queries_file
        sql = file.read_bytes() if file else os.fsencode("\n;".join(options.query))
    wish = wish_of(options) if "cores" in options else Wish.load(options.name)
    provider = PROVIDERS[wish.provider](wish)
    if options.action == "query":
        return query(provider, program, sql, flags)
    if options.action == "down":
        down(provider)
        return 0

    # A wrong flag should not cost a cluster.
    if subprocess.run([program, "local", *flags], input=b"").returncode != 0:
        return 1
    price = f"about ${provider.dollars_an_hour():.2f} an hour"
    if options.dry_run:
        print(provider.description(), end="")
        say(f"It would cost {price}.")
        return 0
    provider.check()
    wish.save()
    stays_up = False
    try:
        provider.up()
        say(f"The cluster is up after {time.time() - wish.started:.0f} s, for {price}.")
        stays_up = options.action == "up"
        return 0 if stays_up else query(provider, program, sql, flags)
    finally:
        if not stays_up:
            down(provider)


def main() -> None:
    for stop in STOPS:
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    try:
        sys.exit(act(sys.argv[1], *parse(sys.argv[2:])))
    except (ClusterError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
