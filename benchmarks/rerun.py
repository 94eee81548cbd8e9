"""A converged rerun, file check included, against a deploy of one fact on the same host."""

import compileall
import tempfile
from pathlib import Path

from benchmarks.measure import compare, seconds
from tests.lab import REPO, RTX_4090, Controller, LabHost

ONE_FACT = "from pyinfra import host\nfrom pyinfra.facts.server import Hostname\n\nhost.get_fact(Hostname)\n"


def main() -> None:
    for package in ("tfgpu", "facts", "operations", "deploys"):
        compileall.compile_dir(REPO / package, quiet=1)  # as an install does
    with LabHost(RTX_4090) as host, tempfile.TemporaryDirectory() as folder:
        controller = Controller(folder)
        floor = Path(folder) / "floor.py"
        floor.write_text(ONE_FACT)
        controller.deploy(host, verify="devices").expect("changed")

        def one_fact() -> None:
            assert controller.run([host.entry()], floor, "-y").status == 0

        compare(
            15,
            1.75,
            one_fact=lambda: seconds(one_fact),
            tfgpu=lambda: seconds(lambda: controller.deploy(host, verify="devices").expect("ok")),
        )


if __name__ == "__main__":
    main()
