"""The life of a server: take the port and the data folder, migrate, then serve with workers."""

import errno
import os
import signal
import socket
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import waitress
from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import OperationalError
from django.urls import reverse
from django.utils.module_loading import import_string
from filelock import Timeout

from compute.errors import InputError
from compute.files.limits import Limits
from webapp import environment
from webapp.data_folder import DataFolder

THREADS = 8
CONNECTIONS = 900
EVERY_INTERFACE = ("0.0.0.0", "::")


def run_server(
    host: str, port: int, queues: Sequence[str], *, demo: bool, open_browser: bool
) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    Limits.from_environment()  # A bad limit is named now, and not at the first upload.
    data = DataFolder.from_environment()
    with _listen(host, port) as listener, _sole_use_of(data):
        os.environ["ANATLAS_URL"] = _address(host, listener.getsockname()[1])
        server = waitress.create_server(
            get_wsgi_application(),
            sockets=[listener],
            threads=THREADS,
            max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
            url_scheme=urlsplit(settings.PUBLIC_URL).scheme,
            ident="Anatlas",
            connection_limit=CONNECTIONS,
            asyncore_use_poll=True,
            **_proxy(),
        )
        server.channel_class = import_string("webapp.bodies.Channel")  # It needs Django set up.
        with _working(queues, demo):
            _announce(data, open_browser)
            server.run()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is in use. Stop the program that has it, or choose another "
                "with --port."
            ) from None
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Check --host and --port."
        ) from None


def _address(host: str, port: int) -> str:
    """Where people reach the server."""
    name = socket.gethostname() if host in EVERY_INTERFACE else f"[{host}]" if ":" in host else host
    address = os.environ.get("ANATLAS_URL", "").rstrip("/") or f"http://{name}:{port}"
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path:
        raise InputError(f"ANATLAS_URL is {address}. Write it as https://HOST, with no path.")
    return address


def _proxy() -> dict[str, str]:
    """Only the proxy that the operator names may say who the visitor is, for throttling."""
    proxy = environment.text("PROXY")
    return {"trusted_proxy": proxy, "trusted_proxy_headers": "x-forwarded-for"} if proxy else {}


@contextmanager
def _sole_use_of(data: DataFolder) -> Iterator[None]:
    with ExitStack() as held:
        try:
            held.enter_context(data.workplace("serve"))
        except Timeout:
            raise InputError(
                f"Another Anatlas is serving {data.root}. Stop it, or choose another --data-dir."
            ) from None
        yield


@contextmanager
def _working(queues: Sequence[str], demo: bool) -> Iterator[None]:
    from webapp.runs import broker
    from webapp.studies.demo import begin_demo
    from webapp.supervisor import supervising

    try:
        call_command("migrate", verbosity=0, skip_checks=True)
    except OperationalError as error:
        raise InputError(f"The database cannot be used: {error}") from None
    call_command("createcachetable", verbosity=0)
    settings.DATA.hold_reserve()
    if broker.EMBEDDED:
        broker.declare_queues()
    with supervising(queues):
        if demo:
            begin_demo()
        yield


def _announce(data: DataFolder, open_browser: bool) -> None:
    from webapp.accounts.services import first_account_secret

    address = settings.PUBLIC_URL
    print(f"Anatlas is at {address}/ and keeps its data in {data.root}", flush=True)
    if secret := first_account_secret():
        address += reverse("join", args=[secret])
        print(f"Make the first account at this one-time address:\n\n    {address}\n")
    print("Press Ctrl-C to stop.", flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
