"""The lab's lock, as a deploy obeys it."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from tfgpu.findings import Finding, Refusal
from tfgpu.runtime import fleet
from tfgpu.runtime.session import Session
from tfgpu.settings import Settings

if TYPE_CHECKING:  # a lab without a lock does not pay for loading them
    from tfgpu.pins import Files, Pins

# A Python or a gcc that we bring belongs to the host, and to none of its environments.
_CONDA: WeakKeyDictionary[Session, dict[str, "Files"]] = WeakKeyDictionary()


def beside(inventory: Path) -> Path:
    return inventory.with_name(f"{inventory.name}.lock")


def in_cache(inventory: Path | None) -> Path:
    """Where `tfgpu fetch` keeps what it resolved for an inventory that has no lock."""
    from tfgpu.runtime import cache

    return cache.folder() / "resolved" / f"{hashlib.sha256(os.fsencode(inventory or '')).hexdigest()}.lock"


def is_offline(session: Session) -> bool:
    """Also for a lone operation, which is given no such setting."""
    return Settings.read({"offline": session.host.data.get("tfgpu_offline")}).offline


def conda_files(session: Session, specs: Sequence[str]) -> "Files | None":
    return _CONDA.get(session, {}).get(" ".join(specs))


def _choose(session: Session, settings: Settings, stacks: Sequence["Pins"], path: Path) -> Settings:
    from tfgpu.planner import pinning

    label, wanted = pinning.label(session.host.name, settings), pinning.asked(settings)
    platform = "windows" if session.windows else "linux"
    for stack in stacks:
        if label in stack.hosts and (stack.asked, stack.platform) == (wanted, platform):
            return pinning.under(settings, stack)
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
    given = "; ".join(f"{key} {value}" for key, value in wanted.items()) or "the default settings"
    message = f"{path} has no stack for this host with {given}, which comes to TensorFlow {free.stack.tensorflow}.{why}"
    raise Refusal("not-locked", message, pinning.RELOCK)


def _obey(session: Session, settings: Settings, path: Path) -> Settings:
    from tfgpu.runtime import lockfile

    held = _choose(session, settings, lockfile.read(path), path)
    stack = held.pins
    assert stack
    known = _CONDA.setdefault(session, {})
    known.update({**stack.conda, **known})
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


def apply(session: Session, settings: Settings) -> Settings:
    inventory = fleet.inventory_path(session.host.state)
    if settings.offline:
        settings = replace(settings, download="controller")
    if inventory and os.path.lexists(beside(inventory)):
        return _obey(session, settings, beside(inventory))
    if settings.offline and (fetched := in_cache(inventory)).exists():
        try:
            return replace(_obey(session, settings, fetched), remarks=settings.remarks)
        except Refusal:
            pass  # if the host needs any file, it is told to run `tfgpu fetch`
    return settings
