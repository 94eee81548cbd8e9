"""A host's environments, planned together: one driver, one system toolkit, and one disk."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tfgpu import planner
from tfgpu.findings import HostError, Refusal
from tfgpu.observation import Observation
from tfgpu.planner import Plan, environment
from tfgpu.planner import driver as drivers
from tfgpu.settings import Settings
from tfgpu.versions import parse


class Planned(NamedTuple):
    settings: Settings
    seen: Observation
    plan: Plan

    @property
    def driver_floor(self) -> str:
        cuda = self.plan.solution.cuda
        return str(cuda.toolkit.floor[drivers.platform_of(self.seen)]) if cuda else "0"

    @property
    def system_toolkit(self) -> str | None:
        stack, parts = self.plan.stack, self.plan.parts
        if self.plan.system_cuda:
            return f"CUDA {stack.cuda} with cuDNN {stack.cudnn} and gcc {stack.gcc}"
        return f"CUDA {stack.cuda} with cuDNN {stack.cudnn}" if parts and parts.libraries else None


@contextmanager
def naming(settings: Settings, first: Settings) -> Iterator[None]:
    """An error about any environment but the first says which."""
    try:
        yield
    except HostError as error:
        if settings.environment == first.environment:
            raise
        raise error.about(settings.environment) from error


def leader(everything: Sequence[Planned]) -> Planned:
    """The one that needs the newest driver, which then runs the others too."""
    return max(everything, key=lambda each: parse(each.driver_floor))


def _only_one(everything: Sequence[Planned], has: Callable[[Settings], bool], what: str, fix: str) -> None:
    names = [each.settings.environment for each in everything if has(each.settings)]
    if len(names) > 1:
        raise Refusal("environments-conflict", f"{' and '.join(names)} cannot both {what}.", fix)


def _check(everything: Sequence[Planned]) -> None:
    _only_one(everything, lambda s: s.activate, "be first on PATH", "Set activate for one of them.")
    _only_one(everything, lambda s: "spyder" in s.kernels, "be Spyder's interpreter", "Keep spyder in one's kernels.")
    _only_one(everything, lambda s: s.gcc_default, "choose the system's gcc", "Set gcc_default for one of them.")
    toolkits = {each.system_toolkit: each.settings.environment for each in everything if each.system_toolkit}
    if len(toolkits) > 1:
        needs = ", and ".join(f"{name} needs {toolkit}" for toolkit, name in toolkits.items())
        fix = "Give them the same versions, or set cuda_source to wheels or conda for all but one."
        raise Refusal("environments-conflict", f"tfgpu keeps one toolkit on a system: {needs}.", fix)
    if working := [each for each in everything if each.plan.work]:
        environment.check_writable(working[0].seen, sum(each.plan.work.size_mib for each in working if each.plan.work))


def together(everything: Sequence[Planned]) -> list[Planned]:
    """From plans that were made apart. Raises Refusal."""
    if len(everything) == 1:
        return list(everything)
    driver, joined = leader(everything).plan.driver, []
    for each in everything:
        with naming(each.settings, everything[0].settings):
            differs = each.plan.cards and each.plan.driver != driver
            joined.append(each._replace(plan=planner.plan(each.seen, each.settings, driver)) if differs else each)
    _check(joined)
    return joined
