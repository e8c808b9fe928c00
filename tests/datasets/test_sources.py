"""Folders, downloads and checksums. Downloads go to a server that the test starts on the loopback address."""

import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from fairbound._reproduce.loading import load_tables
from fairbound.datasets import load_celeba, load_german
from fairbound.datasets._sources import PublishedFile

CONTENT = b"1,2,3\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture(autouse=True)
def no_named_folder(monkeypatch):
    monkeypatch.delenv("FAIRBOUND_DATA", raising=False)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRBOUND_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200 if self.path == "/table.csv" else 404)
            self.end_headers()
            self.wfile.write(CONTENT)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}", requests
        httpd.shutdown()


def test_downloads_once_and_again_if_the_cache_is_damaged(server, tmp_path):
    address, requests = server
    source = PublishedFile("table.csv", SHA256, f"{address}/table.csv")
    assert source.read(None) == source.read(None) == CONTENT
    assert len(requests) == 1
    (tmp_path / "table.csv").write_bytes(b"damaged")
    assert source.read(None) == CONTENT
    assert len(requests) == 2


def test_a_wrong_checksum_is_refused_and_not_kept(server, tmp_path):
    with pytest.raises(ValueError, match="wrong checksum"):
        PublishedFile("table.csv", "0" * 64, f"{server[0]}/table.csv").read(None)
    assert not list(tmp_path.iterdir())


def test_a_failed_download_says_what_to_do(server):
    with pytest.raises(OSError, match="Could not download table.csv.*pass the folder"):
        PublishedFile("table.csv", SHA256, f"{server[0]}/gone").read(None)


def test_a_folder_is_read_plain_or_gzipped_without_any_request(server, tmp_path):
    address, requests = server
    (tmp_path / "a.csv").write_bytes(CONTENT)
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(CONTENT))
    (tmp_path / "c.csv.gz").write_bytes(gzip.compress(CONTENT)[:-6])
    assert PublishedFile("a.csv", SHA256, address).read(tmp_path) == CONTENT
    assert PublishedFile("b.csv", SHA256, address).read(tmp_path) == CONTENT
    with pytest.warns(UserWarning, match="not the published file"):
        PublishedFile("a.csv", "0" * 64, address).read(tmp_path)
    with pytest.raises(ValueError, match="damaged"):
        PublishedFile("c.csv", SHA256, address).read(tmp_path)
    assert not requests


def test_a_missing_file_says_where_to_get_it(tmp_path):
    with pytest.raises(FileNotFoundError, match="no german.data.*archive.ics.uci.edu"):
        load_german(tmp_path)
    with pytest.raises(FileNotFoundError, match="cannot be downloaded.*CelebA.html"):
        load_celeba()


def test_the_environment_names_a_folder_and_a_given_one_wins(server, tmp_path, monkeypatch):
    address, requests = server
    (named := tmp_path / "named").mkdir()
    (named / "a.csv").write_bytes(CONTENT)
    monkeypatch.setenv("FAIRBOUND_DATA", str(named))
    assert PublishedFile("a.csv", SHA256, address).read(None) == CONTENT
    with pytest.raises(FileNotFoundError, match="no a.csv"):
        PublishedFile("a.csv", SHA256, address).read(tmp_path)
    for given, used in (None, named), (tmp_path, tmp_path):
        request = SimpleNamespace(own=None, folder=given, tables=())
        assert load_tables(request, {"a": lambda folder: folder}) == ({"a": used}, [])
    monkeypatch.setenv("FAIRBOUND_DATA", str(tmp_path / "gone"))
    with pytest.raises(FileNotFoundError, match="FAIRBOUND_DATA names"):
        PublishedFile("a.csv", SHA256, address).read(None)
    assert not requests
