"""The files under deploy/ name only metrics and settings that exist."""

import re
from pathlib import Path

from prometheus_client import generate_latest

from segue.cli.serve import serve
from segue.cli.web import web

DEPLOY = Path(__file__).parents[2] / "deploy"


def mentioned(pattern):
    paths = [DEPLOY / "Dockerfile", *DEPLOY.rglob("*.yaml"), *DEPLOY.rglob("*.json")]
    return {name for path in paths for name in re.findall(pattern, path.read_text())}


def test_every_metric_exists():
    exported = set(re.findall(r"# TYPE (\w+)", generate_latest().decode()))
    assert set() < {name.removesuffix("_bucket") for name in mentioned(r"\bsegue_\w+")} <= exported


def test_every_variable_is_a_setting():
    assert set() < mentioned(r"\bSEGUE_[A-Z_]+") <= {option.envvar for option in (*serve.params, *web.params)}
