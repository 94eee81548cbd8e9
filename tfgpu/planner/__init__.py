"""Observation + settings + catalog -> a stack and its changes, or a Refusal. Pure: no pyinfra, no host."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tfgpu.artifacts import Artifact
from tfgpu.findings import Change, Finding, Refusal
from tfgpu.observation import Observation
from tfgpu.planner import driver as drivers
from tfgpu.planner import (
    driver_offers,
    driver_work,
    environment,
    hardware,
    profile,
    system,
    system_cuda,
    verification,
    wsl,
)
from tfgpu.planner.hardware import Card
from tfgpu.planner.solver import Solution, Solver
from tfgpu.planner.system_cuda import SystemCuda
from tfgpu.settings import Settings
from tfgpu.versions import major, parse


@dataclass(frozen=True)
class Stack:
    tensorflow: str
    python: str
    python_path: str
    cuda: str | None
    cuda_source: str | None
    cudnn: str | None
    gcc: str | None
    driver: str | None
    driver_flavour: str | None


@dataclass(frozen=True)
class Plan:
    stack: Stack
    changes: tuple[Change, ...]
    findings: tuple[Finding, ...]
    cards: tuple[Card, ...]
    driver: drivers.Driver
    solution: Solution
    work: environment.Build | environment.Repair | None
    system_cuda: SystemCuda | None
    artifacts: tuple[Artifact, ...]  # the files that the changes need
    blockers: tuple[Refusal, ...]  # why a real host must be refused all the same


def _warnings(seen: Observation, solution: Solution, cards: tuple[Card, ...], driver: drivers.Driver) -> list[Finding]:
    found = [environment.unsafe_finding(seen.environment)] if seen.environment.unsafe else []
    if solution.cuda is None:
        return found
    toolkit = solution.cuda.toolkit
    for card in dict.fromkeys(replace(card, uuid=None) for card in cards):
        if major(card.capability) >= 10:
            message = (
                f"TensorFlow {solution.release.version} has no native code for {card}. "
                "The driver compiles it on first use, which is slow and is not known to work."
            )
            found.append(Finding("gpu-unproven", "warning", message, "Keep tfgpu_verify at compute."))
        elif solution.cuda.source != "wheels" and parse(card.capability) > parse(toolkit.max_capability):
            message = f"CUDA {toolkit.version} is older than {card}, which runs code built for an earlier card."
            found.append(Finding("gpu-unproven", "warning", message, "Prefer a later TensorFlow."))
    if seen.system.wsl and driver.version is None:
        message = f"WSL2 uses the driver of Windows, which must be {toolkit.floor['windows']} or later."
        found.append(Finding("wsl-driver", "info", message, "Install it in Windows, never inside WSL."))
    return found


def _stack(seen: Observation, solution: Solution, driver: drivers.Driver, on_system: SystemCuda | None) -> Stack:
    cuda = solution.cuda
    executable = "\\Scripts\\python.exe" if seen.system.platform == "windows" else "/bin/python"
    return Stack(
        tensorflow=solution.release.version,
        python=solution.python.version,
        python_path=seen.environment.path + executable,
        cuda=cuda.toolkit.version if cuda else None,
        cuda_source=on_system.toolkit.source if on_system else cuda.source if cuda else None,
        cudnn=cuda.cudnn if cuda else None,
        gcc=solution.gcc.version if solution.gcc else None,
        driver=driver.version,
        driver_flavour=driver.flavour,
    )


def usable_cards(seen: Observation, settings: Settings) -> tuple[Card, ...]:
    """The cards, for a step that needs their driver to work and changes nothing."""
    hardware.check_system(seen.system)
    verification.check_user(seen)
    cards = hardware.find_cards(seen, settings, [])
    if cards:
        next(driver_work.Planner(seen, replace(settings, driver="keep"), cards).candidates())
    return cards


def _solve(
    seen: Observation, settings: Settings, cards: tuple[Card, ...], candidates: Iterable[drivers.Driver]
) -> tuple[drivers.Driver, Solution, list[Finding]]:
    """With the first driver that is new enough for the stack."""
    refusals = []
    for driver in candidates:
        environment.check_place(seen)
        verification.check_user(seen)
        findings = list(driver.findings)
        try:
            return driver, Solver(seen, settings, cards, driver).solve(findings), findings
        except Refusal as refusal:
            if refusal.finding.code != "driver-too-old":
                raise
            refusals.append(refusal)
    raise refusals[0]


def _driver_artifacts(seen: Observation, settings: Settings, driver: drivers.Driver) -> list[Artifact]:
    if driver.offer and driver.offer.source == "runfile":
        return [driver_offers.runfile(settings, driver.offer.version)]
    mending = driver_offers.mending(seen, settings) if any(s.kind == "repository" for s in driver.steps) else None
    return [mending.keyring] if mending and mending.keyring else []


def plan(seen: Observation, settings: Settings, expected: drivers.Driver | None = None) -> Plan:
    """Raises Refusal. The plan of a converged host has no changes.

    `expected` is the driver that the host will have after the reboot or the job that it waits for.
    """
    findings: list[Finding] = []
    settings = settings.with_artifact_names()
    hardware.check_system(seen.system)
    system.check_method(seen, settings)
    any_vendor = settings.method == "directml"
    cards = () if any_vendor else hardware.find_cards(seen, settings, findings)
    candidates: Iterable[drivers.Driver] = [expected or drivers.Driver(None)]
    if cards and not expected:
        candidates = driver_work.Planner(seen, settings, cards).candidates()
    driver, solution, remarks = _solve(seen, settings, cards, candidates)
    findings += remarks

    on_system = system_cuda.plan(seen, settings, solution)
    changes = [change for change in (*(step.change for step in driver.steps), wsl.loader_change(seen)) if change]
    changes += on_system.changes if on_system else system.changes(seen, settings, solution)
    findings += [*wsl.findings(seen), *(on_system.findings if on_system else ())]
    work = None
    if settings.method != "docker":
        libraries = on_system.libraries if on_system else None
        work, environment_changes = environment.plan(seen, settings, solution, bool(cards), libraries)
        changes += [solution.python.change] if solution.python.change else []
        changes += environment_changes
    if seen.system.platform == "linux":
        entry = profile.activation(seen.environment.path, settings.activate)
        changes += [edit.change for edit in profile.plan(seen, entry, settings.profile)]
    files = (*_driver_artifacts(seen, settings, driver), *(on_system.artifacts if on_system else ()))
    blockers = tuple(filter(None, (system.unbuilt(seen, settings, solution), *(file.missing() for file in files))))
    warnings = _warnings(seen, solution, cards, driver)
    stack = _stack(seen, solution, driver, on_system)
    return Plan(
        stack, tuple(changes), (*warnings, *findings), cards, driver, solution, work, on_system, files, blockers
    )
