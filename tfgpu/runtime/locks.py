"""The lab's lock, as a deploy obeys it."""

import contextlib
import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from tfgpu import planner
from tfgpu.findings import Finding, Refusal
from tfgpu.planner.environment import Build
from tfgpu.runtime import fleet, holds
from tfgpu.runtime.session import Session
from tfgpu.settings import Settings

if TYPE_CHECKING:  # a lab without a lock does not pay for loading them
    from tfgpu.pins import Files, Pins

# A Python or a gcc that we bring belongs to the host, and to none of its environments.
_CONDA: WeakKeyDictionary[Session, dict[str, "Files"]] = WeakKeyDictionary()


def beside(inventory: Path) -> Path:
    return inventory.with_name(f"{inventory.name}.lock")


def inventory_of(session: Session) -> Path | None:
    """The file that the lock lies beside, or would. None if the hosts came from no file."""
    files = fleet.inventory_files(session.host.state)
    locked = [file for file in files if os.path.lexists(beside(file))]
    if len(locked) > 1:
        message = f"The inventory has more than one lock: {' and '.join(str(beside(file)) for file in locked)}."
        raise Refusal("bad-lock", message, "Keep one and run `tfgpu lock`, or deploy each file's hosts on their own.")
    return next(iter(locked or files), None)


def in_cache(inventory: Path | None) -> Path:
    """Where `tfgpu fetch` keeps what it resolved for an inventory that has no lock."""
    from tfgpu.runtime import cache

    return cache.folder() / "resolved" / f"{hashlib.sha256(os.fsencode(inventory or '')).hexdigest()}.lock"


def is_offline(session: Session) -> bool:
    """Also for a lone operation, which is given no such setting."""
    return Settings.read({"offline": session.host.data.get("tfgpu_offline")}).offline


def conda_files(session: Session, specs: Sequence[str], settings: Settings | None = None) -> "Files | None":
    """`settings` are those of the environment whose own prefix it is."""
    key, own = " ".join(specs), settings.pins.conda if settings and settings.pins else {}
    return own.get(key) or _CONDA.get(session, {}).get(key)


def warn_if_unlocked(session: Session, specs: Sequence[str]) -> None:
    if session in _CONDA and conda_files(session, specs) is None:
        message = f"The lock has no conda packages for {', '.join(specs)}, so this host got the channel's newest."
        session.report.findings.append(Finding("not-locked", "warning", message, "Run `tfgpu lock` to add them."))


def _named(session: Session, settings: Settings, stacks: Sequence["Pins"]) -> "Pins | None":
    from tfgpu.planner import pinning

    label = pinning.label(session.host.name, settings)
    wanted = (pinning.asked(settings), "windows" if session.windows else "linux")
    return next((stack for stack in stacks if label in stack.hosts and (stack.asked, stack.platform) == wanted), None)


def _choose(session: Session, settings: Settings, stacks: Sequence["Pins"], path: Path) -> Settings:
    from tfgpu.planner import pinning

    if named := _named(session, settings, stacks):
        return pinning.under(settings, named)
    seen, why = session.look(settings.place, settings, brief=True), ""
    for stack in pinning.candidates(stacks, seen, settings):
        held = pinning.under(settings, stack)
        try:
            if not pinning.runs(seen, stack):
                session.plan(settings.place, held)
            return held
        except Refusal as refusal:
            why = why or f" {refusal.finding.message}"
    _, free = session.plan(settings.place, settings)  # a refusal of its own comes first
    given = "; ".join(f"{key} {value}" for key, value in pinning.asked(settings).items()) or "the default settings"
    message = f"{path} has no stack for this host with {given}, which comes to TensorFlow {free.stack.tensorflow}.{why}"
    raise Refusal("not-locked", message, pinning.RELOCK)


def _note_conda(session: Session, conda: Mapping[str, "Files"]) -> None:
    _CONDA[session] = {**conda, **_CONDA.get(session, {})}


def _obey(session: Session, settings: Settings, stacks: Sequence["Pins"], path: Path) -> Settings:
    held = _choose(session, settings, stacks, path)
    stack = held.pins
    assert stack
    _note_conda(session, stack.conda)
    if stack.commit:
        from tfgpu.planner import source
        from tfgpu.runtime import sources

        sources.hold(source.named(settings, stack.tensorflow), stack.commit)
    if (stack.image if settings.method == "docker" else stack.wheels) is None:
        lacks = "the image's digest" if settings.method == "docker" else "the packages that the build needs"
        message = f"{path.name} was written before the first install, so it lacks {lacks}."
        remark = Finding("not-locked", "warning", message, "Run `tfgpu lock` again after the install.")
        return replace(held, remarks=(*held.remarks, remark))
    return held


def _is_held(session: Session, settings: Settings, stacks: Sequence["Pins"] = ()) -> bool:
    """By a rollback from before the lock. Being locked is no change of the version that is wanted."""
    with contextlib.suppress(Refusal):
        if holds.apply(session, settings) is not settings:
            from tfgpu.planner import hold

            stack = _named(session, settings, stacks)
            return not stack or hold.outlasts(session.look(settings.place, settings, brief=True), settings, stack)
    return False


def _needs_build(session: Session, settings: Settings) -> bool:
    try:
        plan = planner.plan(session.look(settings.place, settings, brief=True), settings)
    except Refusal:
        plan = session.plan(settings.place, settings)[1]
    return isinstance(plan.work, Build)


def _as_fetched(session: Session, settings: Settings, path: Path) -> Settings:
    """With no lock, what was fetched decides what a new environment gets, and is no reason for one."""
    from tfgpu.planner import pinning
    from tfgpu.runtime import lockfile

    stacks, label = lockfile.read(path), pinning.label(session.host.name, settings)
    if not _needs_build(session, settings):
        _note_conda(session, next((stack.conda for stack in stacks if label in stack.hosts), {}))
        return settings
    stacks = tuple(pinning.candidates(stacks, session.look(settings.place, settings, brief=True), settings))
    return replace(_obey(session, settings, stacks, path), remarks=settings.remarks)


def apply(session: Session, settings: Settings) -> Settings:
    inventory = inventory_of(session)
    if settings.offline:
        settings = replace(settings, download="controller")
    if inventory and os.path.lexists(path := beside(inventory)):
        from tfgpu.runtime import lockfile

        stacks = lockfile.read(path)
        return settings if _is_held(session, settings, stacks) else _obey(session, settings, stacks, path)
    if settings.offline and (path := in_cache(inventory)).exists() and not _is_held(session, settings):
        with contextlib.suppress(Refusal):  # if the host needs any file, it is told to run `tfgpu fetch`
            return _as_fetched(session, settings, path)
    return settings
