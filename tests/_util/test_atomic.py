"""Outputs appear only when complete, and never replace an input."""

import os
import subprocess
import sys

import pytest

from landmarkxc import SettingError
from landmarkxc._util.atomic import atomic_write, remove_drafts

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and limits")


@pytest.fixture
def old(tmp_path):
    (tmp_path / "out").write_text("old")
    return tmp_path / "out"


def write_in_child(path, before, inside):
    script = (
        f"import os, sys\nfrom landmarkxc._util.atomic import atomic_write\n{before}\n"
        f"with atomic_write(sys.argv[1]) as file:\n file.write(bytes(9999)); file.flush(); {inside}"
    )
    return subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)


def test_interruption_keeps_the_old_file(old):
    def interrupted():
        with atomic_write(old) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (old.read_text(), list(old.parent.iterdir())) == ("old", [old])


def test_kill_keeps_the_old_file(old):
    assert write_in_child(old, "", "os.kill(os.getpid(), 9)").returncode != 0
    assert (old.read_text(), len(list(old.parent.iterdir()))) == ("old", 2)
    remove_drafts([old])
    assert list(old.parent.iterdir()) == [old]


@posix_only
def test_running_out_of_room_keeps_the_old_file(old):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert f"File too large: '{old}'" in write_in_child(old, limit, "pass").stderr
    assert (old.read_text(), list(old.parent.iterdir())) == ("old", [old])


@posix_only
def test_follows_a_link_and_keeps_the_mode(old):
    old.chmod(0o660)
    link = old.with_name("link")
    link.symlink_to(old)
    with atomic_write(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), old.read_text(), old.stat().st_mode & 0o777) == (True, "new", 0o660)


@posix_only
def test_pipe_is_written_in_place(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with atomic_write(pipe, [pipe]) as file:
            file.write(b"new")
        assert (reader.read(), pipe.is_fifo()) == (b"new", True)


@posix_only
def test_open_descriptor_keeps_its_place(old):
    with old.open("wb", buffering=0) as held:
        held.write(b"a")
        with atomic_write(f"/dev/fd/{held.fileno()}") as file:
            file.write(b"b")
        held.write(b"c")
    assert old.read_text() == "abc"


def test_input_is_refused_under_any_name(old):
    os.link(old, alias := old.with_name("alias"))
    with pytest.raises(SettingError, match="also an input"), atomic_write(alias, [old]):
        pass


def test_error_names_the_output(tmp_path):
    with pytest.raises(FileNotFoundError) as caught, atomic_write(tmp_path / "no" / "out"):
        pass
    assert caught.value.filename == str(tmp_path / "no" / "out")
