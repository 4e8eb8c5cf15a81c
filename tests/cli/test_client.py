"""`tallystick client` does on a server what `local` does by itself."""

import gzip
import os
import signal
import subprocess
from pathlib import Path

from harness import PROGRAM
from serving import ENDLESS, wait_for

SCRIPT = """
    CREATE DATABASE d; USE d; CREATE TABLE `a t` (n UInt8, s String DEFAULT 'x;');
    SET max_threads = 1; CREATE TEMPORARY TABLE own AS SELECT {p:String} AS s;
    INSERT INTO `a t` FORMAT CSV;
    INSERT INTO `a t` (n) FROM INFILE 'in.csv.gz' SETTINGS input_format_allow_errors_num = 1;
    INSERT INTO `a t` FORMAT JSONEachRow {"n": 9, "s": "é"};
    INSERT INTO `a t` VALUES (10, database());
    SELECT * FROM `a t` ORDER BY n INTO OUTFILE 'out.csv' TRUNCATE;
    SELECT n, own.s, getSetting('max_threads') FROM `a t`, own ORDER BY n FORMAT Vertical;
    SELECT number FROM numbers(300000)"""


def client(server, *flags, **options):
    command = [PROGRAM, "client", "--host=127.0.0.1", f"--port={server.port}", *flags]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=120, **({"input": ""} | options)
    )


def test_a_script(server):
    Path("in.csv.gz").write_bytes(gzip.compress(b"3\n300\n4\n"))
    flags = ["-q", SCRIPT, "--param_p=a&b", "--format=CSV"]
    remote = client(server, *flags, input="1,a\n2,b\n")
    written = Path("out.csv").read_text()
    local = subprocess.run(
        [PROGRAM, "local", *flags], input="1,a\n2,b\n", capture_output=True, text=True, check=True
    )
    assert (remote.returncode, remote.stdout, written) == (
        0,
        local.stdout,
        Path("out.csv").read_text(),
    )
    assert "Warning: " in remote.stderr and "300" in remote.stderr
    assert client(server, input="SELECT 1; SELECT 2").stdout == "1\n2\n"
    assert "Read 5 rows" in client(server, "--progress", "-q", "SELECT * FROM numbers(5)").stderr


def test_errors(server):
    early = client(server, "-q", "SELECT 1; SELECT nope; SELECT 2")
    assert (early.returncode, early.stdout, early.stderr[:10]) == (1, "1\n", "Code: 47. ")
    late = "SELECT number + throwIf(number = 900000) FROM numbers(1000000)"
    cut = client(server, "-q", late)
    assert (cut.returncode, cut.stderr[:11], cut.stdout.replace("\n", "").isdigit()) == (
        1,
        "Code: 395. ",
        True,
    )
    assert client(server, "-q", f"{late} INTO OUTFILE 'x'").returncode == 1
    assert not os.path.exists("x")
    assert client(server, "-q", f"{ENDLESS} SETTINGS max_execution_time = 0.4").stderr.startswith(
        "Code: 159."
    )
    server.run("CREATE USER ada IDENTIFIED BY 'a:b'")
    assert "Code: 516." in client(server, "--user=ada", "-q", "SELECT 1").stderr
    environment = os.environ | {"TALLYSTICK_PASSWORD": "a:b"}
    assert client(server, "-u", "ada", "-q", "SELECT user()", env=environment).stdout == "ada\n"
    server.process.terminate()
    server.process.wait()
    assert f"127.0.0.1:{server.port} has failed" in client(server, "-q", "SELECT 1").stderr


def test_an_interrupt_cancels(server):
    command = [
        PROGRAM,
        "client",
        "--host=127.0.0.1",
        f"--port={server.port}",
        "--query_id=a",
        "-q",
        ENDLESS,
    ]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as running:
        wait_for(lambda: server.is_running("a"))
        running.send_signal(signal.SIGINT)
        assert running.stderr.read().startswith(b"Code: 394.")
    wait_for(lambda: not server.is_running("a"))


def test_the_flags_of_clickhouse_and_a_url_for_a_host(server):
    assert client(server, "-n", "--multiline", "-q", "SELECT 1; SELECT 2").stdout == "1\n2\n"
    command = [PROGRAM, "client", "--host", server.url, "-q", "SELECT 1"]
    assert "Give the name alone" in subprocess.run(command, capture_output=True, text=True).stderr
