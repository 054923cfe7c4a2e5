"""Settings are checked at start, and a failure is one line."""

import subprocess

import pytest

from deploy.local_kafka import HOST, free_port
from segue.cli.serve import serve
from tests.stream.rig import SEGUE


def test_flags_override_variables_which_override_the_file(tmp_path, monkeypatch):
    path = tmp_path / "segue.toml"
    lines = [
        'group = "file"',
        'input = "file"',
        'profile = "news"',
        "",
        'quiet-after = "off"',
        "max_streams = 7",
        "tls = true",
        'from = "aws"',
    ]
    path.write_bytes(b"\xef\xbb\xbf" + "\r\n".join(lines).encode())
    monkeypatch.setenv("SEGUE_CONFIG", str(path))
    monkeypatch.setenv("SEGUE_GROUP", "variable")
    monkeypatch.setenv("SEGUE_INPUT", "variable")
    given = serve.make_context("serve", ["--input", "flag"]).params
    expected = {
        "input": "flag",
        "group": "variable",
        "profile": "news",
        "quiet_after": None,
        "max_streams": 7,
    }
    assert given.items() >= (expected | {"tls": True, "source_format": "aws"}).items()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("", "cannot connect to Kafka"),
        ('model = "./no/such/model"', "model"),
        ('grop = "x"', "`grop` is not a setting"),
        ("group = ", "not TOML"),
        ("quiet-after = -1", "quiet-after"),
        ("max-streams = 1.5", "--max-streams"),
        ('boundaries = "asr.events"', "two roles"),
        ('group = "a b"', "no topic name"),
        ('from = "morse"', "morse"),
        ('sasl-password = "hunter2"', "sasl-mechanism"),
    ],
)
def test_a_bad_start_gives_one_line_that_names_the_cause(tmp_path, settings, cause):
    path = tmp_path / "segue.toml"
    path.write_text(
        f'bootstrap = "{HOST}:{free_port()}"\n{settings}\n'
        + ("" if "model" in settings else 'model = "fast"')
    )
    result = subprocess.run([*SEGUE, "serve", "--config", path], capture_output=True, text=True, timeout=60)
    [line] = [line for line in result.stderr.splitlines() if line and not line.startswith(("Usage:", "Try "))]
    assert result.returncode and cause in line and "hunter2" not in line
