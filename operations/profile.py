"""Entries in login profiles."""

import re
from collections.abc import Callable, Generator, Sequence
from typing import Any

from pyinfra.api import operation

from tfgpu import scripts
from tfgpu.findings import Failure, Refusal
from tfgpu.layout import check_path
from tfgpu.planner import profile, verification
from tfgpu.runtime import shell
from tfgpu.runtime.session import Session, steps
from tfgpu.settings import Settings


@operation()
def entry(
    label: str, path: Sequence[str] = (), scope: str = "auto", user: str | None = None, present: bool = True
) -> Generator[Any]:
    """Keep folders first on PATH in login shells. A user's own lines are left as they are.

    + label: names the entry: /etc/profile.d/tfgpu-LABEL.sh, or a marked block in the user's profile
    + path: the folders, as absolute paths
    + scope: `system`, `user`, `none`, or `auto` for `system` as root and `user` otherwise
    + user: whose profile; by default the SSH user's
    + present: whether the entry should exist

    **Example:**

        profile.entry(label="tf", path=["/opt/tf/bin"])
    """

    def decide(session: Session) -> Callable[[], None] | str:
        settings = Settings.read({"profile": scope, "user": user})
        folders = [check_path(folder) for folder in ([path] if isinstance(path, str) else path)] if present else []
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", str(label)) or any(
            folder.startswith("~") for folder in folders
        ):
            raise Refusal(
                "bad-setting",
                f"{label!r} with {folders} is not a profile entry.",
                "Give a label of letters, digits, '.', '_' and '-', and folders that start with /.",
            )

        def edits() -> list[profile.Edit]:
            seen = session.observe(None, settings.user)
            verification.check_user(seen)
            return profile.plan(seen, label, folders, settings.profile)

        def converge() -> None:
            for edit in edits():
                given = {"entry": label, "scope": edit.scope, "file": edit.path, "text": edit.text}
                variables = {**given, "user": settings.user or "", "editor": scripts.read("profile.awk")}
                shell.run(session.host, shell.compose(variables, "profile.sh"))
                session.acted = True
            session.forget()
            for edit in edits():
                raise Failure(
                    "profile-failed", f"{edit.path} is still not as it should be.", "Remove our block from it."
                )

        return converge if edits() else f"the profile entry {label} is as it should be"

    yield from steps(decide)
