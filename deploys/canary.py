"""Hosts with tfgpu_canary go first, and the others change only if every one of them is well."""

import functools
from collections.abc import Callable, Generator
from typing import Any

from pyinfra.api import Host, State, operation

from tfgpu.findings import Refusal, Waiting
from tfgpu.runtime import pyinfra_internals
from tfgpu.runtime.session import Session, sessions_of, steps
from tfgpu.settings import Settings


def _is_canary(host: Host) -> bool:
    try:
        return Settings.read({"canary": host.data.get("tfgpu_canary")}).canary
    except Refusal:  # it is refused for that, and was surely meant to be one
        return True


@functools.cache
def _canaries(state: State) -> dict[Host, bool]:
    """Those of this run, and whether each connected."""
    return {host: up for host, up in pyinfra_internals.hosts_of_run(state).items() if _is_canary(host)}


def _is_held(session: Session) -> bool:
    return any(finding.code == "held" for finding in session.report.findings)


def _trouble(canary: Host, connected: bool, follower: Session) -> str | None:
    session = sessions_of(canary.state).get(canary)
    if not connected:
        return "is unreachable"
    if session and session.waiting:
        return "waits for a reboot" if session.waiting[0].status == "reboot_required" else "waits for a job"
    if pyinfra_internals.has_failed(canary):
        return "was refused" if session and session.report.status == "refused" else "failed"
    if session and _is_held(session) and not _is_held(follower):  # one that is held too gets only repairs
        return "was rolled back"
    return None if session and session.finished else "has not had its turn"


def _decide(session: Session) -> str:
    state = session.host.state
    canaries = _canaries(state)
    may_change = session.report.changes or Settings.from_host_data(session.host.data.dict()).driver_update
    if session.host in canaries or not may_change or not pyinfra_internals.is_executing(state):
        return "nothing waits for the canaries"
    ill = {host.name: trouble for host, up in canaries.items() if (trouble := _trouble(host, up, session))}
    if not ill:
        return "every canary is well"
    message = "Nothing was changed, because " + " and ".join(f"the canary {name} {why}" for name, why in ill.items())
    fix = "Mend that, or leave it out with --limit, and run again."
    if set(ill.values()) == {"has not had its turn"}:
        fix = "Run without --serial and --no-wait."
    if set(ill.values()) == {"was rolled back"}:
        fix = "Set the version back, or to another. To try the same upgrade again, deploy with --data tfgpu_hold=false."
    raise Waiting("deferred", "canary-failed", f"{message}.", fix)


@operation()
def _gate() -> Generator[Any]:
    yield from steps(_decide)


def in_turn(session: Session, declare: Callable[[], None]) -> None:
    """pyinfra knows an operation by the lines that call it, and starts one when those before it have ended."""
    canaries = _canaries(session.host.state)
    if session.host in canaries:
        declare()
    if canaries:
        _gate(name="Canaries")
    if session.host not in canaries:
        declare()
