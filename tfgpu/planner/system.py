"""The changes outside the environment, and which of a plan's steps cannot be run yet."""

from tfgpu import catalog
from tfgpu.findings import Change, Refusal, not_built
from tfgpu.observation import Observation
from tfgpu.planner import cuda as cudas
from tfgpu.planner.driver import Driver
from tfgpu.planner.solver import Solution
from tfgpu.settings import Settings
from tfgpu.versions import parse

_OLDEST_PYTHON_FOR_UV = "3.6"


def check_method(seen: Observation, settings: Settings) -> None:
    windows = seen.system.platform == "windows"
    if settings.method == "directml" and not (windows or seen.system.wsl):
        raise Refusal("method-conflict", "DirectML runs on Windows and WSL2 only.", "Set tfgpu_method to wheel.")
    if settings.method == "docker" and windows:
        raise Refusal("method-conflict", "The docker method needs Linux or WSL2.", "Set tfgpu_method to wheel.")


def changes(seen: Observation, settings: Settings, solution: Solution, driver: Driver) -> list[Change]:
    """In the order they are made: driver, gcc, CUDA, cuDNN."""
    found = [driver.change, solution.gcc.change if solution.gcc else None]
    cuda, release = solution.cuda, solution.release
    if settings.method == "docker":
        found.append(
            Change("docker", "unknown", f"the image of TensorFlow {release.version}", "tfgpu_method is docker")
        )
    elif cuda and cuda.source != "wheels":
        toolkits, version = cudas.installed_toolkits(seen, cuda.source), cuda.toolkit.version
        if version not in toolkits:
            reason = f"TensorFlow {release.version} is built with CUDA {release.cuda}"
            found.append(Change("cuda", ", ".join(toolkits) or "none", f"{version} from {cuda.source}", reason))
        if not cudas.installed_cudnn(seen, cuda.source, cuda.cudnn):
            others = ", ".join(sorted({c.version for c in seen.cudnns if c.version})) or "none"
            reason = f"TensorFlow {release.version} needs cuDNN {release.cudnn_min}, with code for every card"
            found.append(Change("cudnn", others, cuda.cudnn, reason))
    planned = [change for change in found if change]
    if planned and seen.system.platform == "linux" and driver.change and catalog.stock_of(seen.system) is None:
        raise Refusal(
            "unsupported-system",
            f"The driver needs work ({driver.change.observed}), and tfgpu leaves the system of "
            f"{seen.system.id} {seen.system.version} alone.",
            f"Install driver {driver.change.wanted} with the system's own tools, and run again.",
        )
    return planned


def unbuilt(seen: Observation, settings: Settings, solution: Solution, driver: Driver) -> Refusal | None:
    """The first step of a sound plan for which there is no operation."""
    if seen.system.platform == "windows":
        return windows_not_built()
    if settings.method != "wheel":
        return not_built(f"the {settings.method} method", "Set tfgpu_method to wheel.")
    if driver.change:
        return not_built(
            f"installing or repairing the NVIDIA driver ({driver.change.observed})",
            f"Get driver {driver.change.wanted} working with the system's own tools, and run again.",
        )
    if solution.cuda and solution.cuda.source != "wheels":
        return not_built(
            f"CUDA {solution.cuda.toolkit.version} and cuDNN {solution.cuda.cudnn} from {solution.cuda.source}",
            "Use TensorFlow 2.5 or later, with tfgpu_cuda_source and tfgpu_cuda at auto.",
        )
    if solution.gcc and solution.gcc.change:
        return not_built(
            f"installing gcc {solution.gcc.version}", "Set tfgpu_gcc to auto: the wheels need no compiler."
        )
    if parse(solution.python.version) < parse(_OLDEST_PYTHON_FOR_UV):
        return not_built(f"installing into Python {solution.python.version}", "Set tfgpu_python to a later version.")
    ignored = ("driver_update", "gcc_default", "cuda_default", "artifacts", "conda_channel", "kernels", "source")
    for key in (*ignored, "tcc", "wsl_distro", "environments", "canary", "offline"):
        if getattr(settings, key):
            return not_built(f"tfgpu_{key}", f"Leave tfgpu_{key} out.")
    return None


def windows_not_built() -> Refusal:
    return not_built("setting up a Windows host", "Run the deploy inside WSL2, as a Linux host.")
