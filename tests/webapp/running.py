"""Real processes on free loopback ports: `anatlas serve`, its workers, and the servers they use."""

import io
import os
import re
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import ExitStack

import psutil
import requests

ANATLAS = [sys.executable, "-m", "compute.cli.main"]
USERNAME, PASSWORD = "researcher", "a jaw to draw"
OURS = ("ANATLAS_", "DJANGO_")
PATIENCE = 180
"""Seconds, enough for a first run to compile the kernels on a busy machine."""


def until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "The wait was in vain."
        time.sleep(0.1)
    return found


def environment_with(variables):
    """This process's environment, without what its own Django was given."""
    return {
        name: each for name, each in os.environ.items() if not name.startswith(OURS)
    } | variables


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def stop(process):
    process.terminate()
    process.wait()


class Site(ExitStack):
    """One server, with a client of its API. Leaving the context ends every process it started."""

    def __init__(self, folder, environment=None, prefix=()):
        super().__init__()
        self.environment, self.prefix = environment_with(environment or {}), prefix
        self.data, self.log, self.port = folder / "data", folder / "log", free_port()
        self.url, self.session = f"http://127.0.0.1:{self.port}", requests.Session()
        self.session.trust_env = False

    def launch(self, *arguments, data=None):
        command = [*self.prefix, *ANATLAS, *map(str, arguments), f"--data-dir={data or self.data}"]
        with self.log.open("a") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, env=self.environment)
        self.callback(stop, process)
        return process

    def serve(self, *options):
        begun = self.logged().count("Press Ctrl-C")
        self.server = self.launch("serve", "--port", self.port, "--no-browser", *options)
        until(lambda: self.logged().count("Press Ctrl-C") > begun or self.server.poll() is not None)
        assert self.server.poll() is None, self.logged()

    def manage(self, *arguments):
        assert self.launch("manage", *arguments).wait() == 0, self.logged()

    def logged(self):
        return self.log.read_text() if self.log.exists() else ""

    def healthy(self):
        return self.session.get(f"{self.url}/healthz").ok

    def worker(self, queue):
        """One of the server's own."""
        children = psutil.Process(self.server.pid).children()
        return next(child for child in children if child.cmdline()[-1:] == [queue])

    @property
    def first_account(self):
        return re.search(r"http://\S+/accounts/\S+", self.logged())[0]

    def sign_up(self):
        self.session.get(self.first_account)
        self.submit("/accounts/signup/", username=USERNAME, password1=PASSWORD, password2=PASSWORD)
        self.token = re.search(r'value="(anatlas_[^"]+)', self.submit("/accounts/", name="test"))[1]
        self.session.headers["Authorization"] = f"Bearer {self.token}"

    def submit(self, path, **typed):
        typed["csrfmiddlewaretoken"] = self.session.cookies["csrftoken"]
        return self.session.post(self.url + path, typed).text

    def api(self, method, path, body=None, **options):
        answer = self.session.request(method, f"{self.url}/api{path}", json=body, **options)
        assert answer.ok, answer.text
        return (
            answer.json() if "json" in answer.headers["Content-Type"] and answer.content else answer
        )

    def send(self, study, files):
        announced = [{"path": path, "size": len(content)} for path, content in files.items()]
        upload = self.api("post", f"/studies/{study}/uploads", {"files": announced})
        for file in upload["files"]:
            self.api("put", f"/uploads/{upload['id']}/files/{file['id']}", data=files[file["path"]])
        return upload["id"]

    def study_of(self, files):
        study = self.api("post", "/studies", {"name": "Study"})["id"]
        self.finished(self.api("post", f"/uploads/{self.send(study, files)}/finish"))
        return study

    def start(self, study, analysis="atlas", **settings):
        return self.api("post", f"/studies/{study}/runs/{analysis}", settings)

    def now(self, run):
        return self.api("get", f"/runs/{run['id']}")

    def iteration(self, run):
        run = self.now(run)
        assert not run["error"], run["error"] + self.logged()
        return [0, *(iteration for iteration, _ in run["progress"]["trace"])][-1]

    def finished(self, run, state="done"):
        until(lambda: self.now(run)["state"] not in ("queued", "running"))
        run = self.now(run)
        assert run["state"] == state, run["error"] + self.logged()
        return run

    def result(self, run):
        """Its files, by their paths within the result folder."""
        archive = zipfile.ZipFile(
            io.BytesIO(self.api("get", f"/runs/{run['id']}/result.zip").content)
        )
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
