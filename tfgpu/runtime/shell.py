"""Running one of our scripts on a host, so that any trouble fails that host alone."""

import base64
import itertools
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol
from weakref import WeakKeyDictionary

import gevent
from paramiko import SSHException
from pyinfra.api import Host
from pyinfra.api.exceptions import PyinfraError

from tfgpu import scripts
from tfgpu.findings import Failure
from tfgpu.runtime import pyinfra_internals
from tfgpu.runtime.pyinfra_internals import CommandOutput

_RUN_AGAIN = "Run again. An install that had started goes on by itself, and the next run takes it up."


class Dialect(Protocol):
    """This module, or powershell.py."""

    def join(self, *names: str) -> str: ...
    def compose(self, variables: Mapping[str, object], *names: str) -> str: ...
    def run(self, host: Host, script: str, seconds: int = ...) -> list[str]: ...
    def run_with_input(
        self, host: Host, script: str, lines: Callable[[], Iterable[str]], seconds: int
    ) -> list[str]: ...


class Route(Protocol):
    """A way from the host's own shell to the Linux that our sh scripts are for."""

    @property
    def command(self) -> str: ...
    def wrap(self, command: str, stdin: Sequence[str]) -> Sequence[str]: ...
    def unwrap(self, output: CommandOutput) -> CommandOutput: ...
    def hold(self, host: Host, lock: str) -> None: ...


routes: WeakKeyDictionary[Host, Route] = WeakKeyDictionary()
join = scripts.join


def compose(variables: Mapping[str, object], *names: str) -> str:
    return scripts.assignments(variables) + scripts.join("common.sh", *names)


def execute(host: Host, command: str, stdin: Sequence[str], seconds: int, bare: bool = False) -> list[str]:
    """A `bare` command goes to sshd's own shell as it is, with no sudo."""
    check_interruption()
    route = None if bare else routes.get(host)
    if route:
        command, stdin, bare = route.command, route.wrap(command, stdin), True
    arguments = {} if bare else pyinfra_internals.connector_arguments(host)
    arguments.update(_stdin=stdin, _timeout=None, _get_pty=False, _success_exit_codes=None)
    arguments["_shell_executable"] = None if bare else "sh"
    try:
        # pyinfra's own _timeout does not cover opening a channel on a frozen link.
        with gevent.Timeout(seconds, TimeoutError(f"no answer in {seconds} s")):
            ok, output = host.run_shell_command(command, print_input=host.state.print_input, **arguments)
    except EOFError as error:
        # paramiko raises the same for a link that is cut.
        if any("getpass" in frame.name for frame in traceback.extract_tb(error.__traceback__)):
            raise Failure(
                "sudo-failed",
                "sudo wants a password, and there is no terminal to ask on.",
                "Set _sudo_password in the inventory, or allow sudo without one.",
            ) from error
        raise _lost(host, "it was closed") from error
    except (OSError, SSHException, PyinfraError) as error:
        raise _lost(host, str(error) or type(error).__name__) from error
    if not ok and not pyinfra_internals.is_connected(host):
        raise _lost(host, "it was closed")
    if route:
        output = route.unwrap(output)
    if ok:
        return list(output.stdout_lines)
    said = " ".join(output.stderr_lines[-4:] or output.stdout_lines[-4:])[-600:] or "it printed nothing"
    if said.startswith("sudo") or "sudoers" in said:
        raise Failure("sudo-failed", f"sudo failed: {said}", "Check the SSH user's sudo rights and password.")
    if "No space left" in said or "quota exceeded" in said:
        raise Failure("disk-full", f"The host's disk is full: {said}", "Free some space, and run again.")
    raise Failure("command-failed", f"A command failed on the host: {said}", "Mend that, and run again.")


def _lost(host: Host, why: str) -> Failure:
    pyinfra_internals.drop_connection(host)
    if pyinfra_internals.interruption().is_set():
        return interrupted()
    return Failure("connection-lost", f"The connection to the host was lost: {why}.", _RUN_AGAIN)


def interrupted() -> Failure:
    return Failure("interrupted", "The run was stopped before this host was done.", _RUN_AGAIN)


def check_interruption() -> None:
    if pyinfra_internals.interruption().is_set():
        raise interrupted()


def run(host: Host, script: str, seconds: int = 60) -> list[str]:
    """The script's output. It goes on stdin, which keeps it out of `ps`, sudo's log and a csh's way."""
    # In braces, so that the shell has all of it before it runs any.
    return execute(host, "sh -s", [f"{{\n{script}\n}} </dev/null\n"], seconds)


def run_with_input(host: Host, script: str, lines: Callable[[], Iterable[str]], seconds: int) -> list[str]:
    """As `run`, for a script that reads `lines` from stdin. The first line carries the script itself."""
    command = """read -r script && eval "$(printf %s "$script" | base64 -d)" """
    first = base64.b64encode(script.encode()).decode()
    return execute(host, command, pyinfra_internals.Streamed(lambda: itertools.chain([first], lines())), seconds)
