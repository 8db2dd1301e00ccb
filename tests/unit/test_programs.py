"""Finding and fetching programs, against a conda channel in a folder."""

import hashlib
import io
import json
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from placement.host import ports, programs
from placement.host.errors import HostError

GREETER = programs.Package("greeter", "1.0")


@pytest.fixture
def channel(tmp_path, monkeypatch):
    """The archive of the channel's only package."""
    script = b"#!/bin/sh\necho pinned\n"
    index = {"name": "greeter", "version": "1.0", "build": "0", "build_number": 0}
    index |= {"subdir": "noarch", "noarch": "generic", "depends": []}
    archive = tmp_path / "channel/noarch/greeter-1.0-0.tar.bz2"
    archive.parent.mkdir(parents=True)
    files = {"bin/greet": script, "info/index.json": json.dumps(index).encode()}
    with tarfile.open(archive, "w:bz2") as tar:
        for name, content in (files | {"info/files": b"bin/greet\n"}).items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            tar.addfile(entry, io.BytesIO(content))
    record = index | {"sha256": hashlib.sha256(archive.read_bytes()).hexdigest()}
    (archive.parent / "repodata.json").write_text(json.dumps({"packages": {archive.name: record}}))
    monkeypatch.setenv("PODYARD_CONDA_CHANNEL", (tmp_path / "channel").as_uri())
    monkeypatch.setenv("PODYARD_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    return archive


@pytest.fixture
def on_path(tmp_path):
    program = tmp_path / "greet"
    program.touch(mode=0o755)
    return program


def test_callers_at_once_share_one_download_and_later_ones_need_no_channel(channel, capsys):
    with ThreadPoolExecutor(4) as pool:
        (path,) = set(pool.map(lambda _: programs.locate("greet", GREETER), range(4)))
    assert subprocess.check_output([path]) == b"pinned\n"
    assert capsys.readouterr().err.count("Downloading greeter 1.0") == 1
    channel.unlink()
    assert programs.locate("greet", GREETER) == path


def test_the_pinned_build_comes_before_path_unless_the_package_says_otherwise(channel, on_path):
    assert programs.locate("greet", GREETER) != on_path
    assert programs.locate("greet", programs.Package("greeter", "1.0", prefer_path=True)) == on_path


def test_path_serves_where_there_is_no_build(channel, on_path):
    assert programs.locate("greet", programs.Package("greeter", "2.0")) == on_path


def test_no_build_and_nothing_on_path_names_the_platform_and_the_way_out(channel):
    with pytest.raises(HostError, match=r"^conda-forge has no greeter 2.0 for \w+ on .*on PATH\.$"):
        programs.locate("greet", programs.Package("greeter", "2.0"))


def test_a_channel_that_does_not_answer_is_one_line(channel, monkeypatch):
    monkeypatch.setenv("PODYARD_CONDA_CHANNEL", f"http://127.0.0.1:{ports.free_port()}/forge")
    with pytest.raises(HostError, match=r"^Could not download greeter 1.0 .*CONDA_CHANNEL.*\.$"):
        programs.locate("greet", GREETER)


def test_a_broken_download_is_not_kept(channel):
    whole = channel.read_bytes()
    channel.write_bytes(whole[:50])
    with pytest.raises(HostError, match="Could not download"):
        programs.locate("greet", GREETER)
    channel.write_bytes(whole)
    assert subprocess.check_output([programs.locate("greet", GREETER)]) == b"pinned\n"


def test_a_cache_that_cannot_be_written_names_its_setting(channel, monkeypatch):
    monkeypatch.setenv("PODYARD_CACHE_DIR", str(channel))
    with pytest.raises(HostError, match="Set PODYARD_CACHE_DIR"):
        programs.locate("greet", GREETER)
