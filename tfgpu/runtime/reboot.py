"""One reboot, confirmed by the boot id."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from gevent import sleep

from tfgpu.findings import Failure
from tfgpu.runtime import pyinfra_internals, shell
from tfgpu.runtime.session import Session
from tfgpu.settings import Settings

_BOOT_ID = "/proc/sys/kernel/random/boot_id"
_MINUTES = 20
_DOWN: list[int] = []  # the tfgpu_reboot_batch of each host that is being rebooted


def _others(session: Session, start: bool) -> str | None:
    lines = session.dialect.run(session.host, session.dialect.compose({"start": start}, "reboot.sh"), seconds=600)
    return ", ".join(line.removeprefix("tfgpu other ") for line in lines if line.startswith("tfgpu other ")) or None


def _is_controller(session: Session, boot_id: str) -> bool:
    with contextlib.suppress(OSError):  # not Linux
        if Path(_BOOT_ID).read_text().strip() == boot_id:
            return True
    return session.host.name.startswith("@local")


def _has_rebooted(session: Session, boot_id: str) -> bool:
    if session.windows:
        session.forget()
        return session.observe(None).system.boot_id != boot_id
    return f"tfgpu boot {boot_id}" not in shell.run(session.host, f'echo; echo "tfgpu boot $(cat {_BOOT_ID})"')


@contextlib.contextmanager
def _in_batch(session: Session) -> Iterator[None]:
    """Where hosts differ in their setting, the smallest among those that would be down together holds."""
    batch = Settings.read({"reboot_batch": session.host.data.get("tfgpu_reboot_batch")}).reboot_batch

    def is_full() -> bool:
        return len(_DOWN) >= min([batch, *_DOWN])

    if is_full():
        session.say("waiting for its turn to reboot")
    while is_full():
        sleep(0.5)
        shell.check_interruption()
    _DOWN.append(batch)
    try:
        yield
    finally:
        _DOWN.remove(batch)


def attempt(session: Session, boot_id: str | None) -> str | None:
    """Reboots and reconnects, or says why it must not."""
    if session.rebooted:
        return "this run has already rebooted it once"
    if boot_id is None:
        return "it has no boot id to confirm a reboot by"
    with _in_batch(session):
        return _reboot(session, boot_id)


def _reboot(session: Session, boot_id: str) -> str | None:
    """Who is at work is asked only now, when its turn has come."""
    is_controller = _is_controller(session, boot_id)
    if others := _others(session, start=not is_controller):
        return others
    if is_controller:
        return "this run is on that machine"
    session.say("rebooting")
    session.rebooted = session.acted = True
    deadline = time.monotonic() + 60 * _MINUTES
    while time.monotonic() < deadline:
        pyinfra_internals.drop_connection(session.host)
        sleep(5)
        shell.check_interruption()
        with contextlib.suppress(Failure):
            if pyinfra_internals.reconnect(session.host) and _has_rebooted(session, boot_id):
                session.forget()
                return None
    message = f"The host was told to reboot, and has not come back with a new boot id in {_MINUTES} minutes."
    raise Failure("reboot-failed", message, "Look at its console, and run again.")
