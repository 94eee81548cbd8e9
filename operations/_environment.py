"""The steps behind `tensorflow.environment`: resolve, build, repair."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator

from tfgpu import scripts
from tfgpu.findings import Failure, Refusal
from tfgpu.layout import FORMAT, Place
from tfgpu.observation import Observation
from tfgpu.operations import _verification
from tfgpu.operations.python import bring
from tfgpu.planner import Plan, added
from tfgpu.planner.environment import Build, Repair
from tfgpu.runtime import jobs, shell, tools
from tfgpu.runtime.session import Session
from tfgpu.settings import Settings
from tfgpu.versions import parse

_UNREACHABLE = re.compile(r"Failed to (fetch|download)|Request failed|error sending request|could not be queried")


def _lines(items: tuple[str, ...]) -> str:
    return "".join(f"{item}\n" for item in items)


def _script(*names: str) -> str:
    return scripts.join("proxy.sh", "index.sh", *names)


def _unreachable(result: jobs.Result) -> Refusal | None:
    if not _UNREACHABLE.search(result.files["log"]) or "No space left" in result.files["log"]:
        return None
    return Refusal(
        "index-unreachable",
        f"The host cannot reach its package index:\n{result.last_words(6)}",
        "Check its network, its proxy and certificates, and the index in its pip.conf or uv.toml.",
    )


def _hook_files(plan: Plan) -> dict[str, str]:
    return scripts.hook_files(plan.system_cuda and plan.system_cuda.libraries)


@contextlib.contextmanager
def leaving_nothing_if_refused(session: Session, place: Place, seen: Observation) -> Iterator[None]:
    """Takes back a root that was made only to find out that the host must be refused."""
    acted = session.acted
    try:
        yield
    except Refusal:
        if not seen.environment.claimed and seen.disk:
            shell.run(session.host, shell.compose({**place.variables, "existing": seen.disk.path}, "discard.sh"))
            session.acted = acted  # a Python that was brought only to resolve with is gone again
        raise


class Converger:
    """Takes one step at a time, each planned from a fresh look at the host."""

    def __init__(self, session: Session, place: Place, settings: Settings) -> None:
        self.session, self.place, self.settings = session, place, settings
        self.repairs = 0

    def run(self) -> None:
        seen, _ = self.session.plan(self.place, self.settings)
        with leaving_nothing_if_refused(self.session, self.place, seen):
            jobs.until_done(self._step)

    def resolve(self, seen: Observation, plan: Plan) -> tuple[str, str] | None:
        """The lock of a new build, and that with the packages that a user added. None until uv has a Python."""
        work, python, resolved = plan.work, plan.solution.python, self.session.resolved
        if not isinstance(work, Build):
            return None
        key = (work, python.version)
        others = [p.path for p in seen.pythons if p.version and not p.problem and parse(p.version) >= parse("3.8")]
        resolver = next(iter(others), None) if python.bring else python.path
        if key not in resolved and resolver:
            resolved[key] = self._resolve(seen, plan, work, resolver)
        return resolved.get(key)

    def _step(self) -> bool:
        seen, plan = self.session.plan(self.place, self.settings)
        work, python = plan.work, plan.solution.python
        if work is None and python.bring is None:
            return True
        resolved = self.resolve(seen, plan)  # before any change
        if python.bring:
            bring(self.session, self.place, seen, python.bring)
        elif isinstance(work, Repair):
            self._repair(seen, plan, work)
        elif work and resolved:
            self._build(seen, plan, work, *resolved)
        return False

    def _resolve(self, seen: Observation, plan: Plan, work: Build, resolver: str) -> tuple[str, str]:
        tools.provide(self.session, self.place, "uv")
        files = {
            "requirements": _lines(work.requirements),
            "carried": _lines(tuple(package.name for package in work.carried)),
            "preferred": _lines(work.preferred),
        }
        variables = {"resolver": resolver, "python_version": plan.stack.python}
        result = jobs.run(self.session, self.place, seen, _script("resolve.sh"), variables, files)
        if result.status == "ok":
            everything = result.files.get("out.added", result.files["out.lock"])
            added.check_resolved(everything, (*self.settings.packages, *(p.name for p in work.carried)))
            return result.files["out.lock"], everything
        stack = f"TensorFlow {plan.stack.tensorflow} on Python {plan.stack.python}"
        if result.status == "conflict":
            said = result.last_words()
            named = [p for p in work.carried if re.search(rf"(?<![\w-]){re.escape(p.name)}(?![\w-])", said)]
            names = ", ".join(f"{p.name} {p.version}" for p in named or work.carried)
            raise _unreachable(result) or Refusal(
                "package-conflict",
                f"What was added to the environment ({names}) cannot be installed with {stack}:\n{said}",
                f"Remove it with `{plan.stack.python_path} -m pip uninstall`, or use another tfgpu_environment.",
            )
        raise _unreachable(result) or Refusal(
            "unresolvable",
            f"The host's package index cannot provide {', '.join([stack, *self.settings.packages])}:\n"
            f"{result.last_words()}",
            "Change tfgpu_packages or tfgpu_tensorflow, or check the index in the host's pip.conf.",
        )

    def _variables(self, plan: Plan) -> dict[str, object]:
        return {"python": plan.solution.python.path, "python_version": plan.stack.python}

    def _build(self, seen: Observation, plan: Plan, work: Build, lock: str, everything: str) -> None:
        record = {
            "format": FORMAT,
            "python": plan.stack.python,
            "packages": self.settings.packages,
            "lock": hashlib.sha256(lock.encode()).hexdigest(),
            "libraries": plan.system_cuda and plan.system_cuda.libraries,
        }
        level = self.settings.verify if self.session.can_verify else "off"
        check = _verification.Run(seen, plan.cards, level, plan.stack.tensorflow)
        replaces = seen.environment.generation is not None
        variables = {
            **self._variables(plan),
            **check.variables,
            "what": f"TensorFlow {plan.stack.tensorflow} (about {work.size_mib / 1024:.0f} GiB)",
            "release": plan.stack.tensorflow,
            "replaces": replaces,
        }
        files = {"lock": lock, "everything": everything, "record": json.dumps(record) + "\n"}
        script = _script("environment.sh", "verify.sh", "build.sh")
        result = jobs.run(
            self.session, self.place, seen, script, variables, {**files, **_hook_files(plan), **check.files}
        )
        self.session.forget()
        if result.status == "install-failed":
            raise _unreachable(result) or jobs.failure(result, "The packages could not be installed")
        self.session.acted = True
        outcome = "The previous environment stays in use." if replaces else "The install stays in place, unverified."
        check.conclude(self.session, self.place, self.settings, result, outcome)

    def _repair(self, seen: Observation, plan: Plan, work: Repair) -> None:
        # Reinstalling one package can take a shared file from another, so one round may not do.
        self.repairs += 1
        if self.repairs > 3:
            left = "; ".join(change.observed for change in plan.changes if change.component == "environment")
            raise Failure(
                "repair-failed",
                f"The environment is still damaged after three repairs: {left}.",
                f"Check the disk. To start afresh, remove {work.generation} and run again.",
            )
        tools.provide(self.session, self.place, "uv")
        variables = {
            **self._variables(plan),
            "generation": work.generation,
            "venv": work.venv,
            "bytecode": work.bytecode,
        }
        files = {"reinstall": _lines(work.reinstall), "remove": _lines(work.remove), "forget": _lines(work.forget)}
        script = _script("environment.sh", "repair.sh")
        result = jobs.run(self.session, self.place, seen, script, variables, {**files, **_hook_files(plan)})
        self.session.forget()
        self.session.acted = True
        self.session.verified.clear()
        if result.status != "ok":
            raise _unreachable(result) or jobs.failure(result, "The packages could not be reinstalled")
