"""The files under deploy/ name only what exists, and the image's user can read its models."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from prometheus_client import generate_latest

from segue.cli.serve import serve
from segue.cli.web import web
from segue.cli.write import write

DEPLOY = Path(__file__).parents[2] / "deploy"
# Root's Python may be out of that user's reach, so all the code is loaded first.
AS_THE_IMAGE_S_USER = """
import os, segue
from segue.models import encoder
encoder.shared_encoder(*encoder.MINILM)
os.setgroups([]); os.setgid(10001); os.setuid(10001)
assert encoder.Encoder(*encoder.MINILM).embed(["Good evening."]).any()
"""


def mentioned(pattern):
    paths = [DEPLOY / "Dockerfile", *DEPLOY.rglob("*.yaml"), *DEPLOY.rglob("*.json")]
    return {name for path in paths for name in re.findall(pattern, path.read_text())}


def test_every_metric_exists():
    exported = set(re.findall(r"# TYPE (\w+)", generate_latest().decode()))
    assert set() < {name.removesuffix("_bucket") for name in mentioned(r"\bsegue_\w+")} <= exported


def test_every_variable_is_a_setting():
    known = {option.envvar for option in (*serve.params, *web.params, *write.params)} | {
        "SEGUE_WRITER_KEY",
        "SEGUE_DATA",
    }
    assert set() < mentioned(r"\bSEGUE_[A-Z_]+") <= known


def test_the_image_s_user_can_load_the_models_that_root_built_in():
    """Runs the Dockerfile's steps that fill the cache, less those for French and the writer."""
    steps = re.findall(
        r"^RUN (.*(?:segue\.Engine|XDG_CACHE_HOME).*)", (DEPLOY / "Dockerfile").read_text(), re.M
    )
    hub = os.environ.get(
        "HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "huggingface"))
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        cache = Path(folder, "cache")
        env = {**os.environ, "XDG_CACHE_HOME": str(cache), "HF_HOME": hub, "LANGUAGES": "en"}
        # The image has Segue installed, which is why it can isolate Python.
        script = " && ".join(steps).replace("python -I", shlex.quote(sys.executable))
        subprocess.run(["sh", "-c", f"umask 077 && {script}"], env=env, check=True)
        assert all(path.stat().st_mode & 0o004 for path in [cache, *cache.rglob("*")])
        if os.geteuid() == 0:
            env |= {"HF_HOME": str(Path(folder, "no-hub")), "HF_HUB_OFFLINE": "1"}
            subprocess.run([sys.executable, "-c", AS_THE_IMAGE_S_USER], env=env, check=True)
