"""How far to verify, and whether a receipt already says so."""

import hashlib
from dataclasses import dataclass
from typing import Any

from tfgpu.findings import Finding, Refusal
from tfgpu.layout import FORMAT
from tfgpu.observation import Observation
from tfgpu.planner.hardware import Card


@dataclass(frozen=True)
class Verification:
    """A check that passed."""

    level: str
    gpus: int
    at: str
    reused: bool = False


@dataclass(frozen=True)
class Check:
    """A check to run."""

    level: str
    gpus: int  # how many TensorFlow must list
    busy: tuple[int, ...]  # in PCI order, the cards that are only listed
    warning: Finding | None = None


def check_user(seen: Observation) -> None:
    accounts = seen.accounts
    if not accounts.user_exists:
        raise Refusal("unknown-user", f"The host has no account {accounts.user}.", "Set tfgpu_user to one that it has.")
    if accounts.user != accounts.name and not accounts.is_root:
        raise Refusal(
            "needs-root",
            f"Acting as {accounts.user} needs root, and the commands run as {accounts.name}.",
            "Run with --sudo, or leave tfgpu_user out.",
        )


def check_for(seen: Observation, cards: tuple[Card, ...], level: str) -> Check:
    """Nothing is computed on a card that runs a job, or of which that is unknown."""
    # A process sees one slice of the cards that MIG has split.
    gpus = 1 if any(card.mig for card in cards) else len(cards)
    jobs = {job.gpu_uuid: job for job in seen.jobs}
    unknown = "jobs" in seen.unreadable
    busy = tuple(index for index, card in enumerate(cards) if unknown or card.uuid in jobs)
    if level != "compute" or not busy:
        return Check(level, gpus, ())
    running = ", ".join(f"{job.name} (pid {job.pid})" for job in seen.jobs) or "a job, for all we can tell"
    warning = Finding(
        "gpu-busy",
        "warning",
        f"The {cards[busy[0]].name} is running {running}, so it was listed and nothing was computed on it.",
        "Run again when the card is idle.",
    )
    return Check(level, gpus, busy, warning)


def _key(seen: Observation, cards: tuple[Card, ...]) -> str:
    """All that a passed check depends on. Our own repairs delete the receipt."""
    generation = seen.environment.generation
    inputs = (
        seen.system.boot_id,
        seen.accounts.user,
        seen.smi.driver or seen.loaded_module.version,
        [(library.path, library.stamp) for library in seen.libraries],
        [(card.uuid, card.pci_id, card.mig) for card in cards],
        generation,
        generation and [p.version for p in seen.pythons if p.real_path == generation.interpreter][:1],
    )
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def receipt(seen: Observation, cards: tuple[Card, ...], passed: Verification) -> dict[str, Any]:
    return {"format": FORMAT, "key": _key(seen, cards), "level": passed.level, "gpus": passed.gpus, "at": passed.at}


def reusable(seen: Observation, cards: tuple[Card, ...], check: Check) -> Verification | None:
    """The host's receipt, if it still holds and running `check` could prove no more."""
    stored = seen.environment.receipt
    if not stored or seen.system.boot_id is None:
        return None
    levels = ("compute",) if check.level == "compute" and not check.busy else ("compute", "devices")
    if stored.get("format") != FORMAT or stored.get("key") != _key(seen, cards) or stored.get("level") not in levels:
        return None
    gpus, at = stored.get("gpus"), stored.get("at")
    return (
        Verification(stored["level"], gpus, at, reused=True) if isinstance(gpus, int) and isinstance(at, str) else None
    )
