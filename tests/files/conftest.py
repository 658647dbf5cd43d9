import pytest

from learner import files
from learner.files import arrow, source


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


@pytest.fixture(params=["python", "pyarrow"])
def splitter(request, monkeypatch):
    """Run a test as for a small file, and again as for a large one."""
    if request.param == "pyarrow":
        monkeypatch.setattr(source, "ARROW_CHARACTERS", 0)
        monkeypatch.setattr(arrow, "NUMBER_SAMPLE", 2)
