"""A Jupyter server of the test's own, on loopback."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import requests


class Server:
    def __init__(self, info):
        self.info = info
        self.session = requests.Session()
        self.session.trust_env = False  # no proxies
        self.session.headers["Authorization"] = f"token {info['token']}"

    def get(self, path):
        return self._request("GET", path)

    def put(self, path, data):
        return self._request("PUT", path, json=data)

    def _request(self, method, path, **options):
        response = self.session.request(method, self.info["url"] + path, timeout=60, **options)
        response.raise_for_status()
        return response


@contextmanager
def jupyter_server(command, cwd):
    with tempfile.TemporaryDirectory() as runtime, tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            [*map(str, command), "--no-browser", "--port=0"],
            cwd=cwd,
            env=os.environ | {"JUPYTER_RUNTIME_DIR": runtime},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        try:
            yield _wait_for(process, Path(runtime), log)
        finally:
            process.terminate()
            process.wait(60)


def _wait_for(process, runtime, log):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        for path in runtime.glob("jpserver-*.json"):
            try:
                server = Server(json.loads(path.read_text()))
                server.get("api/status")
            except (ValueError, requests.ConnectionError):
                continue
            return server
        time.sleep(0.2)
    log.seek(0)
    raise AssertionError(f"The server did not start:\n{log.read()}")
