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


def parsed(*arguments):
    return serve.make_context("serve", list(map(str, arguments))).params


@pytest.mark.parametrize(
    "text",
    [
        "Budget for 2027\nRoof repairs, part 2\nCafé",
        "\ufeffAGENDA\r\n\r\nBudget for 2027 \r\n\tRoof repairs, part 2\r\nCafé\r\n\r\n",
        "Library board\n4 January, 7 pm\n\n1. Budget for 2027\n2) Roof repairs, part 2\n2.1 Café\n",
        "# Board meeting\n\n- [ ] Budget for 2027\n* Roof repairs, part 2\n• Café\n",
        'Agenda;\n"Budget for 2027";\n"Roof repairs, part 2";\n;\nCafé;\n',
        "Agenda\n======\nI. Budget for 2027\nII. Roof repairs, part 2\n(a) Café\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_agenda_is_read_as_people_save_it(tmp_path, text, encoding):
    (path := tmp_path / "agenda.txt").write_bytes(text.encode(encoding))
    assert parsed("--agenda", path)["agenda"] == ["Budget for 2027", "Roof repairs, part 2", "Café"]


def test_a_glossary_is_a_file_a_list_or_a_toml_array(tmp_path):
    (path := tmp_path / "names.txt").write_text("J. Smith\nA. Jones\n3M\n")
    (config := tmp_path / "segue.toml").write_text('glossary = ["J. Smith", "A. Jones", "3M"]\nhints = true')
    for arguments in (("--glossary", path), ("--glossary", "J. Smith, A. Jones,3M"), ("--config", config)):
        assert parsed(*arguments)["glossary"] == ["J. Smith", "A. Jones", "3M"]
    assert [
        parsed(*flags)["hints"] for flags in ((), ("--hints",), ("--hints", "early"), ("--config", config))
    ] == [None, "topic.hints", "early", "topic.hints"]
