"""Runs a real server, and talks to it."""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager

from segue.schemas.decode import encode_event
from tests.speech import newscast

FAST = ("--model", "fast", "--longest", "60")


@contextmanager
def serving(*arguments, **env):
    command = [sys.executable, "-m", "segue", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | env) as process:
        try:
            line = process.stderr.readline()
            assert "http://" in line, line + process.stderr.read()
            yield line.split()[-1].rstrip("/")
        finally:
            process.terminate()
        assert (process.stderr.read(), process.wait()) == ("", 0)


def request(url, data=None, **headers):
    """The status, and the body: parsed if it is JSON."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(urllib.request.Request(url, data, headers))
    except urllib.error.HTTPError as error:
        response = error
    with response:
        text = response.read().decode()
        return response.status, json.loads(
            text
        ) if response.headers.get_content_type() == "application/json" else text


def news_lines():
    return [encode_event(event).decode() for event in newscast(name="").events() if hasattr(event, "text")]
