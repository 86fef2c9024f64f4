"""`cellmotion review` in a process of its own."""

import json
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager


class Server:
    def __init__(self, process):
        self.process, self.address = process, process.stdout.readline().split()[-1]

    def ask(self, path, body=None, **headers):
        """The status and the content."""
        request = urllib.request.Request(self.address + path, body and json.dumps(body).encode(), headers)
        try:
            response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            content = response.read()
        return response.status, json.loads(content) if "json" in response.headers["Content-Type"] else content


@contextmanager
def served(folder):
    command = [sys.executable, "-m", "cellmotion", "review", str(folder), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process)
        finally:
            process.kill()
