"""A host compiler for nvcc. Running a wheel needs none."""

from dataclasses import dataclass

from tfgpu import catalog
from tfgpu.catalog.records import Toolkit
from tfgpu.findings import Change, Refusal
from tfgpu.observation import Observation
from tfgpu.planner.hardware import require
from tfgpu.versions import major, minor, newest_first, starts_with


@dataclass(frozen=True)
class Gcc:
    version: str
    change: Change | None = None


def _name(version: str) -> str:
    """As packages name it: 4.9, but 12."""
    return minor(version) if major(version) < 5 else str(major(version))


def choose(seen: Observation, pin: str, toolkit: Toolkit | None) -> Gcc:
    """The newest that the toolkit accepts: installed, else the distribution's, else conda-forge's."""
    require(seen, "compilers")
    stock = catalog.stock_of(seen.system)
    installed = newest_first({_name(compiler.version) for compiler in seen.compilers if compiler.cxx})
    packaged = newest_first(stock.gccs if stock else ())
    known = [*installed, *packaged, *newest_first(catalog.table("systems")["conda_gccs"])]
    limit = major((toolkit.gcc if pin == "auto" else toolkit.gcc_max) if toolkit else newest_first(known)[0])
    accepted = list(dict.fromkeys(version for version in known if major(version) <= limit))
    version = next((v for v in accepted if pin == "auto" or starts_with(v, pin)), None)
    rule = f"CUDA {toolkit.version} takes gcc {limit} or older" if toolkit else "tfgpu_gcc asks for it"
    if version is None and accepted:
        problem = rule if major(pin) > limit else f"{seen.system.id} {seen.system.version} has no such gcc"
        raise Refusal(
            "gcc-conflict", f"tfgpu_gcc is {pin}, but {problem}.", f"Set it to auto or one of {', '.join(accepted)}."
        )
    if version is None:
        raise Refusal(
            "gcc-unavailable",
            f"{rule}; the oldest for {seen.system.id} {seen.system.version} is {newest_first(known)[-1]}.",
            f"Install gcc-{limit} and g++-{limit} yourself, or use an older distribution.",
        )
    if version in installed:
        return Gcc(version)
    origin = "the distribution" if version in packaged else "conda-forge"
    return Gcc(version, Change("gcc", ", ".join(installed) or "none", f"{version} from {origin}", rule))
