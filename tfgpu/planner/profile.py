"""Login profile entries: a file of our own for the system, a marked block for a user."""

import hashlib
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from tfgpu.findings import Change, Refusal
from tfgpu.layout import SYSTEM_ROOT
from tfgpu.observation import Observation
from tfgpu.planner.hardware import require


@dataclass(frozen=True)
class Edit:
    entry: str
    scope: str
    path: str
    text: str  # empty: remove the entry
    change: Change


def entry_for(environment: str) -> str:
    """The entry that activates an environment. A user's own install has another than the system's."""
    if environment.startswith(f"{SYSTEM_ROOT}/envs/"):
        return environment.rpartition("/")[2]
    return f"{environment.rpartition('/')[2]}-{hashlib.sha256(environment.encode()).hexdigest()[:8]}"


def render(entry: str, folders: Sequence[str]) -> str:
    """POSIX sh that adds nothing when it is sourced twice, and never leaves an empty element."""
    lines = [f"# BEGIN tfgpu {entry}", "# Managed by tfgpu, which undoes edits between these markers."]
    for folder in map(shlex.quote, reversed(folders)):
        lines.append(f'case ":${{PATH-}}:" in *:{folder}:*) ;; *) export PATH={folder}"${{PATH:+:$PATH}}" ;; esac')
    return "\n".join([*lines, f"# END tfgpu {entry}", ""])


def _target(seen: Observation, entry: str, scope: str) -> str:
    if scope == "user":
        if seen.profiles.user_file is None:
            raise Refusal(
                "no-home",
                f"{seen.accounts.user} has no home folder to hold a profile entry.",
                "Set tfgpu_user to an account with a home, or tfgpu_profile to system.",
            )
        return seen.profiles.user_file
    if not seen.accounts.is_root:
        raise Refusal(
            "needs-root",
            f"A profile entry in /etc/profile.d needs root, and the commands run as {seen.accounts.name}.",
            "Run with --sudo, or set tfgpu_profile to user.",
        )
    return f"/etc/profile.d/tfgpu-{entry}.sh"


def plan(seen: Observation, entry: str, folders: Sequence[str], scope: str) -> list[Edit]:
    """Put `folders` first on PATH where `scope` says and nowhere else. No folders: remove the entry."""
    if scope == "none":
        return []
    if folders:
        require(seen, "profiles")
    if scope == "auto":
        scope = "system" if seen.accounts.is_root else "user"
    target = _target(seen, entry, scope) if folders else None
    present = {
        found.path: found
        for found in seen.profiles.entries
        if found.name == entry and (found.scope == "user" or seen.accounts.is_root)
    }
    edits = [
        Edit(
            entry,
            found.scope,
            path,
            "",
            Change("profile", f"an entry in {path}", "remove it", "it is not wanted there"),
        )
        for path, found in present.items()
        if path != target
    ]
    if target is None:
        return edits
    text, found = render(entry, folders), present.get(target)
    if found and found.text == text and found.readable:
        return edits
    observed = f"the entry in {target} was changed" if found else f"no entry in {target}"
    change = Change("profile", observed, f"{':'.join(folders)} first on PATH", "login shells should find it")
    return [Edit(entry, scope, target, text, change), *edits]
