"""One run of verify.py on a host: what it is given, and what its output means."""

import json
import re
import signal
from dataclasses import replace
from typing import TYPE_CHECKING

from tfgpu import catalog, scripts
from tfgpu.findings import Failure
from tfgpu.layout import Place, python_of
from tfgpu.observation import Observation
from tfgpu.planner import verification
from tfgpu.planner.hardware import Card
from tfgpu.report import now
from tfgpu.runtime import jobs
from tfgpu.runtime.session import Session
from tfgpu.settings import Settings

if TYPE_CHECKING:
    from tfgpu.planner.docker import Container


def _said(output: str, word: str) -> str | None:
    found = re.findall(rf"^tfgpu {word} ?(.*)$", output, re.MULTILINE)
    return str(found[-1]) if found else None


def explain(output: str) -> str | None:
    """Why the check failed, or None if it passed."""
    status = int(_said(output, "exit") or 1)
    if status == 0 and _said(output, "passed") is not None:
        return None
    cause = _said(output, "error")
    if cause is None:
        cause = f"Python ended with status {status}"
        if status == 124:
            cause = "it ran out of time"
        elif status - 128 in signal.valid_signals():
            cause = f"Python was killed by {signal.Signals(status - 128).name}"
    # TensorFlow names the real cause only in its log.
    logged = re.findall(r"^(?:[EFW]\d{4} .*?\] |[\d :.-]+ [EFW] .*?\] |tfgpu: )(.*)$", output, re.MULTILINE)
    logged = [*re.findall(r"Could not load dynamic library 'libcu.*", output), *logged]
    clues = [line for line in logged if re.search("(?i)cuda|cudnn|dlopen|ptx|librar|check failed", line)]
    clues = [line for line in clues if not re.search("Unable to register|TensorRT|libnvinfer", line)]
    stage = _said(output, "stage")
    if stage is None:
        clues = [line for line in output.splitlines() if line.strip() and not line.startswith("tfgpu ")][-2:]
    return "\n".join([f"{stage or 'starting Python'}: {cause}", *(line[:300] for line in clues[:2])])


class Run:
    def __init__(
        self, seen: Observation, cards: tuple[Card, ...], level: str, release: str, directml: bool = False
    ) -> None:
        self.cards = cards
        check = verification.check_for(seen, cards, level)
        # The plugin serves any vendor's card, which only it can list.
        self.check = check = replace(check, gpus=1) if directml else check
        self.user = seen.accounts.user
        rules = {
            "xla": catalog.rule("xla_check", release) and not directml,
            "ptxas": catalog.rule("needs_ptxas", release),
        }
        argument = json.dumps({"level": level, "gpus": check.gpus, "busy": check.busy, **rules, "ours": not directml})
        self.variables = {"user": self.user, "level": level, "check": argument}
        self.files = {"verify.py": scripts.read("verify.py")}

    def conclude(self, session: Session, place: Place, settings: Settings, result: jobs.Result, outcome: str) -> None:
        """Store a receipt, or raise Failure. `outcome` says where a failure leaves the host."""
        check = self.check
        if check.level == "off":
            return
        if cause := explain(result.files.get("out.verify", "")):
            raise Failure(
                "verification-failed",
                f"Verification as {self.user} failed at {cause}",
                f"{outcome} Its output is in {result.log_path} on the host."
                + " Check that nvidia-smi works for that user." * bool(self.cards),
            )
        passed = verification.Verification("devices" if check.busy else check.level, check.gpus, now())
        seen = session.observe(place, settings.user)
        session.verified[seen.environment.path] = passed
        store(session, place, seen, place.name, verification.environment_key(seen, self.cards), passed)


def settled(
    session: Session,
    seen: Observation,
    cards: tuple[Card, ...],
    settings: Settings,
    container: "Container | None" = None,
) -> str | None:
    """Why no check of the environment, or of a container's launcher, is needed now."""
    check = verification.check_for(seen, cards, settings.verify)
    on_record = container.verification if container else verification.of_environment
    path = container.stack.python_path if container else seen.environment.path
    receipt = seen.docker.launcher.receipt if container and seen.docker else seen.environment.receipt
    if path in session.verified.keys() - session.doubted and receipt is None:  # a later step has voided it
        session.doubted.add(path)
        del session.verified[path]
    passed = session.verified.get(path)
    if passed and not check.busy and passed.level != check.level:
        passed = None
    if passed is None and not settings.reverify:
        passed = on_record(seen, cards, check)
    session.report.of(
        container.stack.python_path if container else python_of(seen.environment.path)
    ).verification = passed
    if passed is None:
        return None
    if check.warning and passed.level != check.level:
        session.report.findings.append(check.warning)
    return f"verified at {passed.at}, and nothing has changed since"


def store(
    session: Session, place: Place, seen: Observation, subject: str, key: str, passed: verification.Verification
) -> None:
    receipt = json.dumps(verification.receipt(key, passed))
    variables = {**place.variables, "subject": subject, "receipt": receipt, "revision": seen.environment.revision}
    session.dialect.run(session.host, session.dialect.compose(variables, "receipt.sh"))
