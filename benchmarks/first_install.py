"""A first install with verify=off against a bare, cold `uv pip install --compile-bytecode` of the same packages."""

import os
import re
import tempfile
from pathlib import Path

from uv import find_uv_bin

from benchmarks.measure import compare, seconds
from tests.lab import ENV, RTX_4090, Controller, LabHost


def ours(pins: list[str]) -> float:
    """On a fresh host, from a controller that has not fetched uv yet. Leaves what it locked in `pins`."""
    with LabHost(RTX_4090) as host, tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        os.sync()
        took = seconds(lambda: Controller(folder).deploy(host, verify="off").expect("changed"))
        pins[:] = re.findall(r"^\S+==\S+", host.sh(f"cat {ENV}/requirements.lock"), re.MULTILINE)
    return took


def bare(pins: list[str]) -> float:
    with LabHost(RTX_4090) as host:
        host.write("/usr/local/bin/uv", Path(find_uv_bin()).read_bytes(), 0o755)
        host.sh("uv venv --quiet --python /usr/bin/python3 /opt/bare")
        os.sync()
        install = "uv pip install --quiet --system-certs --compile-bytecode --python /opt/bare"
        return seconds(lambda: host.sh(f"{install} {' '.join(pins)}"))


def main() -> None:
    pins: list[str] = []
    ours(pins)  # not counted: it warms the index's own cache for both sides
    compare(3, 1.5, bare_uv=lambda: bare(pins), tfgpu=lambda: ours(pins))


if __name__ == "__main__":
    main()
