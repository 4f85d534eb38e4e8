"""A real `gtcw serve` on a free loopback port."""

import os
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


@contextmanager
def running_server(*arguments, program=("-m", "gtcw"), **environment):
    environment = os.environ | {"GTCW_TOKEN": ""} | environment
    command = [sys.executable, *map(str, (*program, "serve", "--port", "0", *arguments))]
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
