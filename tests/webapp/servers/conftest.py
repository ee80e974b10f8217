"""PostgreSQL, Redis and an S3 server of the tests' own, on free loopback ports."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.webapp.cohorts import surface_files
from tests.webapp.running import free_port, listening, stop, until

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@pytest.fixture
def _database():
    """These tests use no database in their own process."""


@pytest.fixture(scope="session")
def surfaces(tmp_path_factory):
    return surface_files(tmp_path_factory.mktemp("surfaces"))


@pytest.fixture(scope="session")
def new_database():
    """Makes an empty database and gives its address."""
    psycopg = pytest.importorskip("psycopg")
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    port, numbers = free_port(), itertools.count()
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="anatlas-postgres-") as folder:
        shutil.chown(folder, user or os.geteuid())
        options = {"user": user, "cwd": folder, **QUIET}
        creation = ["-D", folder, "-U", "anatlas", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([initdb, *creation, "--no-locale"], check=True, **options)
        place = ["-D", folder, "-p", str(port), "-h", "127.0.0.1", "-k", folder, "-F"]
        with subprocess.Popen(
            [Path(initdb).resolve().with_name("postgres"), *place], **options
        ) as server:
            try:
                until(lambda: "ready" in _read(Path(folder, "postmaster.pid")))
                address = f"postgresql://anatlas@127.0.0.1:{port}"

                def make():
                    with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
                        connection.execute(f"CREATE DATABASE {(name := f'site{next(numbers)}')}")
                    return f"{address}/{name}"

                yield make
            finally:
                server.send_signal(signal.SIGQUIT)


def _read(path):
    return path.read_text() if path.exists() else ""


class Redis:
    """It keeps nothing on disk, so a restart loses every message."""

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        place = ["--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(["redis-server", *place], **QUIET)
        until(lambda: listening(self.port))


@pytest.fixture(scope="module")
def redis():
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed")
    yield (server := Redis())
    stop(server.process)


@pytest.fixture(scope="module")
def bucket():
    """The bucket `studies`, and the environment that reaches it."""
    boto3, moto = pytest.importorskip("boto3"), pytest.importorskip("moto.server")
    pytest.importorskip("storages")
    server = moto.ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    server.start()
    access = {
        "endpoint_url": f"http://127.0.0.1:{port}",
        "aws_access_key_id": "testing",
        "aws_secret_access_key": "testing",
    }
    made = boto3.resource("s3", region_name="us-east-1", **access).create_bucket(Bucket="studies")
    environment = {f"AWS_{key.removeprefix('aws_').upper()}": each for key, each in access.items()}
    yield (
        made,
        environment | {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"},
    )
    server.stop()
