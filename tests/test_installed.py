"""What an installation needs of the account that runs it."""

import os

import pytest

from compute.cli.main import main


def test_a_read_only_installation_needs_a_folder_for_its_kernels(tmp_path, monkeypatch):
    access, home = os.access, tmp_path / "home"
    home.mkdir()

    def only_at_home(path, mode):
        return access(path, mode) and (mode != os.W_OK or path.is_relative_to(home))

    def ending(**variables):
        for name, folder in variables.items():
            monkeypatch.setenv(name, str(folder))
        with pytest.raises(SystemExit) as end:
            main(["inspect", "--help"])
        return end.value.code

    monkeypatch.setattr(os, "access", only_at_home)
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    assert ending(XDG_CACHE_HOME=home / ".cache") == 0
    assert "Set NUMBA_CACHE_DIR" in ending(XDG_CACHE_HOME=tmp_path / "nowhere")
    assert ending(NUMBA_CACHE_DIR=home) == 0
