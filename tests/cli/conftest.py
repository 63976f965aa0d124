import pytest

from landmarkxc.cli import main


@pytest.fixture
def cli(capsys):
    """Run a command line. Return its output or, when it should fail, its one line of error."""

    def run(line, *more, status=0):
        found = main([*line.split(), *more])
        out, err = capsys.readouterr()
        assert found == status, err
        assert status == 0 or err.count("\n") == 1
        return err if status else out

    return run
