"""The download, against a server on loopback, and the caches. The recordings here are tones."""

import hashlib
import io
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import soundfile
import torch

from attnlab.errors import UserError
from attnlab.speech import fsdd_archive
from attnlab.speech.features import cached_features
from attnlab.speech.recordings import load_recordings, recordings_if_available

REAL_ARCHIVE = os.environ.get("ATTNLAB_FSDD")


def wav(hertz):
    content = io.BytesIO()
    soundfile.write(content, 0.1 * np.sin(np.arange(2000) * hertz / 1273), 8000, format="WAV")
    return content.getvalue()


FILES = {"0_ann_10.wav": wav(300), "0_ann_4.wav": wav(400), "7_bo_5.wav": wav(500)}


def archive(files=FILES, folder="fsdd-26eb9aa/recordings/", compression=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression) as zipped:
        for name, data in reversed(files.items()):
            zipped.writestr(folder + name, data)
            zipped.writestr(f"__MACOSX/{folder}._{name}", b"litter")
    return content.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        status, body, promised = self.server.reply
        self.send_response(status)
        if promised:
            self.send_header("Content-Length", str(promised))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ATTNLAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def server(cache, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.requests, http.reply = 0, (200, archive(), None)  # GitHub gives no length
        monkeypatch.delenv("ATTNLAB_FSDD", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(fsdd_archive, "URL", f"http://127.0.0.1:{http.server_port}/fsdd.zip")
        monkeypatch.setattr(fsdd_archive, "NAMES", list(FILES))
        digest = hashlib.sha256(b"".join(FILES.values())).hexdigest()
        monkeypatch.setattr(fsdd_archive, "SHA256", digest)
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield http
        http.shutdown()


def test_the_recordings_download_once_with_a_progress_bar(server, capsys):
    server.reply = (200, archive(), len(archive()))
    recordings = load_recordings()
    assert "100%" in capsys.readouterr().err
    facts = [(r.word, r.speaker, r.split) for r in recordings]
    assert facts == [
        ("zero", "ann", "train"),
        ("zero", "ann", "test"),
        ("seven", "bo", "validation"),
    ]
    assert torch.equal(load_recordings()[2].wave, recordings[2].wave)
    assert server.requests == 1 and capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, archive()[:900], len(archive())), "IncompleteRead"),
        ((200, archive()[:900], None), "whole zip"),
        ((200, b"<html>Sign in to this network</html>", None), "whole zip"),
        ((200, archive()[:100] + bytes(50) + archive()[150:], None), "whole zip"),
        ((200, archive(FILES | {"7_bo_5.wav": wav(501)}), None), "SHA-256 differs"),
        ((200, archive({"0_ann_4.wav": wav(400)}), None), "lacks 2 of the recordings"),
        ((404, b"", None), "404"),
    ],
    ids=["dropped", "cut short", "a portal", "damaged", "changed", "incomplete", "gone"],
)
def test_a_bad_download_is_never_used_or_kept(server, cache, reply, cause):
    good, server.reply = server.reply, reply
    with pytest.raises(UserError, match=f"{cause}.*ATTNLAB_FSDD"):
        load_recordings()
    assert list(cache.iterdir()) == []
    server.reply = good
    assert len(load_recordings()) == 3


def test_an_interrupted_download_leaves_nothing(server, cache, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("tqdm.tqdm.update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        load_recordings()
    assert list(cache.iterdir()) == []


def test_a_cached_archive_that_went_bad_is_downloaded_again(server, cache):
    load_recordings()
    (cache / "fsdd.zip").write_bytes(archive()[:-30])
    assert len(load_recordings()) == 3 and server.requests == 2


@pytest.mark.parametrize("form", ["zipped again", "zipped on Windows", "unpacked"])
def test_a_named_copy_is_used_with_no_download(server, tmp_path, monkeypatch, form):
    path = tmp_path / "my copy"
    if form == "unpacked":
        zipfile.ZipFile(io.BytesIO(archive())).extractall(path)
    else:
        folder = "" if form == "zipped again" else "fsdd\\recordings\\"
        path.write_bytes(archive(folder=folder, compression=zipfile.ZIP_STORED))
    monkeypatch.setenv("ATTNLAB_FSDD", str(path))
    assert len(load_recordings()) == 3 and server.requests == 0


@pytest.mark.parametrize(
    "content",
    [None, b"", archive(FILES | {"0_ann_4.wav": wav(1)})],
    ids=["missing", "empty", "changed"],
)
def test_a_bad_named_copy_is_reported_and_left_alone(
    server, tmp_path, monkeypatch, capsys, content
):
    path = tmp_path / "fsdd.zip"
    if content is not None:
        path.write_bytes(content)
    monkeypatch.setenv("ATTNLAB_FSDD", str(path))
    assert recordings_if_available() == []
    assert f"not available. ATTNLAB_FSDD names {path}, but" in capsys.readouterr().out
    assert server.requests == 0 and path.exists() == (content is not None)


@pytest.mark.skipif(not REAL_ARCHIVE, reason="ATTNLAB_FSDD names no archive")
def test_the_real_archive_has_its_official_test_set():
    test = [recording for recording in load_recordings() if recording.split == "test"]
    assert len({(r.digit, r.speaker, r.take) for r in test}) == 300
    assert {recording.take for recording in test} == set(range(5))


class Encoder:
    def __init__(self, gain=1):
        self.gain, self.waves_seen = gain, 0

    def __call__(self, waves):
        self.waves_seen += len(waves)
        return self.gain * waves.reshape(len(waves), -1, 2)


WAVES = [torch.arange(2.0 + 2 * (i % 3)) + i for i in range(240)]


def assert_features(encoder, waves=WAVES):
    for features, wave in zip(cached_features(encoder, waves, "toy"), waves, strict=True):
        assert torch.equal(features.flatten(), encoder.gain * wave)
    return encoder.waves_seen


def test_features_are_computed_once_and_never_stale(cache):
    assert assert_features(Encoder()) == 240
    assert assert_features(Encoder()) == 12
    assert assert_features(Encoder(gain=2)) > 240  # as when a student mends `log_mel`
    assert assert_features(Encoder(gain=2), [*WAVES[:-1], WAVES[0]]) == 240


@pytest.mark.parametrize(
    "spoil", [lambda b: b[:-99], lambda b: b[:999] + b"?!" + b[1001:], bytes.upper]
)
def test_spoiled_features_are_computed_again(cache, spoil):
    assert_features(Encoder())
    (path,) = cache.iterdir()
    path.write_bytes(spoil(path.read_bytes()))
    assert assert_features(Encoder()) == 240


def test_features_need_no_cache_that_can_be_written(cache, capsys):
    cache.write_text("a file, where the folder should be")
    assert assert_features(Encoder()) == 240
    assert "could not be kept" in capsys.readouterr().out
