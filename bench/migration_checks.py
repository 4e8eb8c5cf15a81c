"""Measures `migrate import` and `migrate proxy` with OpenSearch as the old side."""

import json
import re
import shutil
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import elastic_checks
import measure
import serving_checks
from elastic_checks import send
from measure import check
from statement_checks import print_head, print_row

PAGE = 5000

IMPORT_ROUNDS = 3
LATENCY_ROUNDS = 15


def scroll_rate(port: int, slices: int) -> float:
    """Documents a second, for a client that only looks for the next id."""

    def read(shard: int) -> int:
        target = f"/downloads/_search?scroll=1m&preference=_shards:{shard}"
        answer = send(port, f"POST {target}", {"size": PAGE, "sort": ["_doc"]})
        pages = elastic_checks.DOCUMENTS // elastic_checks.SHARDS // PAGE - 1
        for _ in range(pages - 1):
            name = re.findall(rb'"_scroll_id":"([^"]+)', answer[:10_000])[0].decode()
            answer = send(port, "POST /_search/scroll", {"scroll": "1m", "scroll_id": name})
        return pages * PAGE

    start = time.perf_counter()
    with ThreadPoolExecutor(slices) as pool:
        count = sum(pool.map(read, range(elastic_checks.SHARDS)))
    return count / (time.perf_counter() - start)


def import_rate(folder: Path, old: int, new: int, slices: int) -> float:
    """From the making of the index to the last document. The comparison after that is not timed."""
    flags = [f"--from=127.0.0.1:{old}", f"--to=127.0.0.1:{new}", f"--slices={slices}"]
    command = [str(measure.PROGRAM), "migrate", "import", "--index=downloads", *flags]
    start = end = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or []:
            if "sort key" in line:
                start = time.perf_counter()
            if line.startswith("Read "):
                end = time.perf_counter()
    if process.returncode != 0:
        raise RuntimeError(f"the import has failed: {line}")
    return elastic_checks.DOCUMENTS / (end - start)


def latencies(folder: Path, old: int, new: int) -> list[tuple[float, float]]:
    """The medians of each search, direct and through the proxy.

    The two systems share these cores, so each request waits until the shadow of the last is done.
    """
    log = folder / "proxy.jsonl"
    flags = [f"--old=127.0.0.1:{old}", f"--new=127.0.0.1:{new}", "--port=0", f"--log={log}"]
    command = [str(measure.PROGRAM), "migrate", "proxy", *flags]
    medians = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            proxy = int(next(iter(process.stdout or [])).rsplit(":", 1)[1])
            sent = 0
            for body in elastic_checks.SEARCHES.values():
                times: dict[int, list[float]] = {old: [], proxy: []}
                while len(times[old]) < 3 or (
                    len(times[old]) < LATENCY_ROUNDS and sum(times[old]) < 5
                ):
                    for port, own in times.items():
                        start = time.perf_counter()
                        elastic_checks.search(port, body)
                        own.append(time.perf_counter() - start)
                    sent += 1
                    while log.read_text().count('"verdict"') < sent:
                        time.sleep(0.005)
                medians.append((statistics.median(times[old]), statistics.median(times[proxy])))
        finally:
            process.terminate()
    for line in map(json.loads, log.read_text().splitlines()):
        if line.get("verdict", "equal") not in (
            "equal",
            "equal within tolerance",
            "old side approximate",
            "order among ties",
        ):
            raise RuntimeError(f"the two sides do not agree: {line}")
    return medians


def check_migration(data: Path, threads: int) -> list[bool]:
    """The two systems share the machine, so half of its cores scroll."""
    old = elastic_checks.loaded_opensearch(data, threads)[0]
    slices = max(1, threads // 2)
    scrolled = imported = 0.0
    # They take turns, so that a slow spell meets both.
    for turn in range(IMPORT_ROUNDS):
        scrolled = max(scrolled, scroll_rate(old, slices))
        folder = elastic_checks.empty_folder(data)
        with serving_checks.server(folder) as (_, new):
            imported = max(imported, import_rate(folder, old, new, slices))
            if turn == IMPORT_ROUNDS - 1:
                medians = latencies(folder, old, new)
    shutil.rmtree(folder)
    print(f"\nDocuments a second: {scrolled:,.0f} by a scroll, {imported:,.0f} by the import.")
    print_head("Search", "OpenSearch", "Through the proxy")
    for name, pair in zip(elastic_checks.SEARCHES, medians, strict=True):
        print_row(name, *(f"{one * 1000:.1f} ms" for one in pair))
    print_head("Target", "Measured", "Bound", "")
    return [
        check("The import's rate over the scroll's", imported / scrolled, 0.8),
        check(
            "The median search's time with the proxy over that without",
            statistics.median(b / a for a, b in medians),
            1.1,
            True,
        ),
    ]
