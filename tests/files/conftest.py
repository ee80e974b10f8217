import pytest


@pytest.fixture
def write(tmp_path):
    """Put text or bytes at a path inside the test's folder."""

    def written(name, data):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return written
