"""Downloads, against a server on loopback."""

import csv
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from reportkit import InputError
from reportkit.papers import catalogue as sources

CONTENT = b"clinic,rate\n"


@pytest.fixture
def server(tmp_path, monkeypatch):
    (served := tmp_path / "served").mkdir()
    (served / "remote.csv").write_bytes(CONTENT)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    source = sources.SourceFile("the Registry", hashlib.sha256(CONTENT).hexdigest(), "remote.csv")
    monkeypatch.setattr(sources, "HOST", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setattr(sources, "SOURCES", {"a.csv": source, "b.csv": source})
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("REPORTKIT_DATA", raising=False)
    yield server
    stop(server)


def stop(server):
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(server):
    path = sources.fetch(["a.csv"])["a.csv"]
    assert path.read_bytes() == CONTENT
    stop(server)
    assert sources.fetch(["a.csv"]) == {"a.csv": path}


def test_a_local_copy_comes_first(server, tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_bytes(CONTENT)
    monkeypatch.setenv("REPORTKIT_DATA", str(tmp_path))
    assert sources.fetch(["a.csv"]) == {"a.csv": tmp_path / "a.csv"}
    assert not (tmp_path / "cache").exists()
    (tmp_path / "a.csv").write_bytes(b"edited")
    with pytest.raises(InputError, match="checksum"):
        sources.fetch(["a.csv"])


def test_a_changed_download_is_not_kept(server, tmp_path):
    (tmp_path / "served/remote.csv").write_bytes(b"something else")
    with pytest.raises(InputError, match="did not match its checksum"):
        sources.fetch(["a.csv"])
    assert not (tmp_path / "cache/a.csv").exists()


def test_with_no_network_one_message_says_what_to_put_where(server, tmp_path):
    stop(server)
    with pytest.raises(InputError) as refusal:
        sources.fetch(["a.csv", "b.csv"])
    for part in ("a.csv", "b.csv", "remote.csv", "REPORTKIT_DATA", str(tmp_path / "cache")):
        assert part in str(refusal.value)


def test_a_download_that_is_gone_gives_its_status_hash_and_publisher(server, monkeypatch):
    gone = sources.SourceFile("the Ministry", "ab" * 32, "moved.csv")
    monkeypatch.setitem(sources.SOURCES, "a.csv", gone)
    with pytest.raises(InputError) as refusal:
        sources.fetch(["a.csv", "b.csv"])
    for part in ("a.csv is gone", "404", "the Ministry", "ab" * 32):
        assert part in str(refusal.value)
    assert gone.url not in str(refusal.value) and "b.csv" not in str(refusal.value)


def test_the_pins_are_the_agreed_ones(shared):
    with (shared / "data/sources.csv").open() as file:
        agreed = {row["file"]: (row["sha256"], row["url"]) for row in csv.DictReader(file)}
    assert {name: (s.sha256, s.url) for name, s in sources.SOURCES.items()} == agreed
