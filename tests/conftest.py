import os

pytest_plugins = ["tests.broker"]

# The embedded writer is slow, so the tests that want it ask for it.
os.environ["SEGUE_WRITER"] = "none"
