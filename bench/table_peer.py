"""Runs statements on ClickHouse: table_peer.py FOLDER THREADS SCRIPT

SCRIPT is a file with a JSON list of them. Prints the seconds and the rows of each, as JSON.
"""

import json
import sys
import time
from pathlib import Path

from chdb import session


def main() -> None:
    folder, threads, script = sys.argv[1:]
    connection = session.Session(folder)
    connection.query("CREATE DATABASE IF NOT EXISTS bench")
    connection.query("USE bench")
    connection.query(
        f"SET max_threads = {threads}, max_insert_threads = {threads},"
        " use_query_condition_cache = 0, output_format_json_quote_64bit_integers = 0"
    )
    results = []
    for statement in json.loads(Path(script).read_text()):
        start = time.perf_counter()
        answer = connection.query(statement, "JSONCompactEachRow").bytes()
        results.append([time.perf_counter() - start, list(map(json.loads, answer.splitlines()))])
    connection.close()
    print(json.dumps(results))


if __name__ == "__main__":
    main()
