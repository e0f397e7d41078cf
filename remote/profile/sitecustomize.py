"""Python runs this as it starts, since a profiled trial has its folder first in PYTHONPATH."""

import os
import sys

try:
    import sweep_window

    sweep_window.install()
except Exception as error:  # such as the SyntaxError of a Python before 3.7
    with open(os.environ.get("SWEEP_PROFILE_FOLDER", "") + "/notes", "a") as notes:
        notes.write("unfit " + sys.version.split()[0] + " " + type(error).__name__ + "\n")

# This module hides any other of its name, so that one gets its turn now.
sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
_this_module = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this_module)
