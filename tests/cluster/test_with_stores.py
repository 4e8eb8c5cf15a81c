"""Ray together with S3 and PostgreSQL."""

import os
import subprocess
import sys

import pytest

import minio
import ray_cluster
from harness import DIGEST, ROOT, fails, text
from serving import Server

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("stores")]

PUBLISHED = """SELECT station, min(measure), max(measure), round(avg(measure), 2)
    FROM s3Cluster('default', '{}/1trc/measurements-*.parquet', '{}', '{}',
                   headers('x-amz-request-payer' = 'requester'))
    GROUP BY station ORDER BY station ASC
    SETTINGS max_download_buffer_size = 52428800, max_threads = 128"""


def test_workers_read_and_write_s3(minio_port, catalog, parts_on_s3):
    bucket = f"http://127.0.0.1:{minio_port}/{minio.BUCKET}"
    for number in range(4):
        text(
            f"INSERT INTO FUNCTION s3('{bucket}/1trc/measurements-{number}.parquet') SELECT"
            f" toString(number % 413) AS station, sin(number + {number}) AS measure"
            " FROM numbers(300000)"
        )
    published = PUBLISHED.format(bucket, minio.KEY, minio.SECRET)
    files = f"s3('{bucket}/1trc/*')"
    config = f'catalog = "{catalog}"\nparts = "{parts_on_s3}"\nray = "{{}}"\n'
    config += "[settings]\nmin_rows_for_workers = 100000\nmax_threads = 2"
    with ray_cluster.running(2) as (address, _), Server(config.format(address)) as server:
        assert "from the workers" in server.text(f"EXPLAIN {published}")
        assert server.text(published) == text(published)
        fails(PUBLISHED.format(bucket, minio.KEY, "wrong"), "Code: 499", ray=address)

        server.text(f"CREATE TABLE t ORDER BY station AS SELECT * FROM {files}")
        digest = f"SELECT count(), {DIGEST} FROM "
        assert server.text(digest + "t") == text(digest + files)
    assert text(digest + "t", catalog=catalog, parts=parts_on_s3) == text(digest + files)


def test_the_example_of_three_servers():
    trips = ROOT.parent / "shared/data/taxi"
    files = [f"{trips}/green_*.parquet"] if trips.exists() else []
    command = [sys.executable, ROOT / "examples/three_servers.py", *files]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tools")}
    output = subprocess.check_output(command, env=environment, text=True, timeout=600)
    assert output.count("from the workers") == 3 and "each shard on one worker" in output
    assert output.endswith("All three servers give the answers of one table.\n")
