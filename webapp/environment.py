"""What an operator sets, read from the environment. A bad value is named at start-up."""

import json
import os
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

import dj_database_url

from compute.errors import InputError
from webapp.data_folder import DataFolder

PATIENCE_SECONDS = 30


def text(name: str, default: str = "") -> str:
    return os.environ.get(f"ANATLAS_{name}", "").strip() or default


def number(name: str, default: float) -> float:
    try:
        if (value := float(text(name, str(default)))) > 0:
            return value
    except ValueError:
        pass
    raise InputError(f"ANATLAS_{name} is {text(name)!r}. Set it to a number above zero.")


def choice(name: str, *choices: str) -> str:
    """One of `choices`, by default the first."""
    if (value := text(name, choices[0]).lower()) not in choices:
        raise InputError(f"ANATLAS_{name} is {value!r}. Set it to {' or '.join(choices)}.")
    return value


def address(name: str, *schemes: str) -> str:
    """The message leaves the value out, since it may hold a password."""
    with suppress(ValueError):
        url = urlsplit(text(name))
        if not text(name) or (url.scheme in schemes and url.port != 0):
            return text(name)
    raise InputError(f"ANATLAS_{name} must be an address such as {schemes[0]}://HOST:PORT.")


def database(data: DataFolder) -> dict[str, Any]:
    lasting = {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
    if url := address("DATABASE_URL", "postgresql", "postgres"):
        return {**dj_database_url.parse(url), **lasting}
    options = {
        "transaction_mode": "IMMEDIATE",
        "timeout": PATIENCE_SECONDS,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
        "PRAGMA secure_delete=ON",  # Some builds would leave deleted rows in the file's free pages.
    }
    file = data.part("database") / "anatlas.sqlite3"
    return {"ENGINE": "django.db.backends.sqlite3", "NAME": file, "OPTIONS": options, **lasting}


def broker(data: DataFolder) -> tuple[str, dict[str, Any]]:
    """Its address and options. A message that cannot be sent at once is left to the sweeper."""
    if url := address("BROKER_URL", "redis", "rediss"):
        return url, {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 5}
    file = data.part("database") / "broker.sqlite3"
    return f"sqla+sqlite:///{file}", {"connect_args": {"timeout": PATIENCE_SECONDS}}


def storage() -> dict[str, Any]:
    """The data folder, a bucket as s3://BUCKET/PREFIX, or any entry of STORAGES as JSON."""
    value = text("STORAGE", '{"BACKEND": "django.core.files.storage.FileSystemStorage"}')
    if value.startswith("s3://"):
        bucket = urlsplit(value)
        options = {
            "bucket_name": bucket.netloc,
            "location": bucket.path.strip("/"),
            "max_memory_size": 2**24,  # By default a file that is read is held in memory, whole.
        }
        return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}
    try:
        return json.loads(value)
    except ValueError:
        raise InputError("ANATLAS_STORAGE must be s3://BUCKET or a storage in JSON.") from None


def mail_server() -> dict[str, Any]:
    """Django's settings for smtp://USER:PASSWORD@HOST:PORT, which uses TLS if it has a user."""
    url = urlsplit(address("EMAIL_URL", "smtp", "smtps"))
    implicit = url.scheme == "smtps"
    return {
        "EMAIL_HOST": url.hostname or "",
        "EMAIL_PORT": url.port or (465 if implicit else 587 if url.username else 25),
        "EMAIL_HOST_USER": unquote(url.username or ""),
        "EMAIL_HOST_PASSWORD": unquote(url.password or ""),
        "EMAIL_USE_SSL": implicit,
        "EMAIL_USE_TLS": bool(url.username) and not implicit,
        "EMAIL_TIMEOUT": PATIENCE_SECONDS,
    }
