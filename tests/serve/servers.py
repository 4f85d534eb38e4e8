"""A real `gtcw serve` on a free loopback port."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import urllib3
from prometheus_client.parser import text_string_to_metric_families


class Server(NamedTuple):
    url: str
    process: subprocess.Popen
    log: Path
    token: str | None

    @property
    def address(self):
        return "127.0.0.1", int(self.url.rpartition(":")[2])

    def request(self, method, path, **settings):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        settings = {"headers": headers, "retries": False, "timeout": 300} | settings
        return urllib3.request(method, self.url + path, **settings)

    def post(self, path, body, **settings):
        return self.request("POST", path, json=body, **settings)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.request("GET", "/metrics").data.decode())
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def begin_request(server, path, body):
    """A connection that has sent its request, and that the caller may close at any time."""
    data = json.dumps(body).encode()
    connection = socket.create_connection(server.address)
    connection.sendall(
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data
    )
    return connection


@contextmanager
def running_server(*arguments, **environment):
    environment = os.environ | {"GTCW_TOKEN": ""} | environment
    command = [sys.executable, *map(str, ("-m", "gtcw", "serve", "--port", "0", *arguments))]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, env=environment) as process,
    ):
        try:
            announced = process.stdout.readline()
            assert announced, Path(log.name).read_text()
            yield Server(announced.split()[-1], process, Path(log.name), environment["GTCW_TOKEN"])
        finally:
            process.terminate()


@contextmanager
def running_llama_server(program, model):
    """llama.cpp's own server; yields the address of its API."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "-m", model, "--host", "127.0.0.1", "--port", port, "--parallel", 8, "--kv-unified"]
    command += ["--ctx-size", 4096, "--threads", 1, "--poll", 0, "--cache-ram", 0, "--offline", "--no-warmup"]
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            patience = urllib3.Retry(600, status_forcelist=[503], backoff_factor=0.1, backoff_max=0.5)
            urllib3.request("GET", f"http://127.0.0.1:{port}/health", retries=patience, timeout=60)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()
