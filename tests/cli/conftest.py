import pytest

from learner.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, and give what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        found = main([*line.split(), *more])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return run
