import pytest

from learner import files


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def values():
    """Read a file as lists, with None for a blank and the labels under "y"."""

    def read(path, *args, **options):
        X, y = files.read(path, *args, **options)
        return {k: [v if v == v else None for v in c.tolist()] for k, c in (X | {"y": y}).items()}

    return read
