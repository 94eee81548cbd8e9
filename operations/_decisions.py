"""What the deploy and the lone operations do about an environment: the work, or the reason why none is needed."""

from collections.abc import Callable

from tfgpu import planner, scripts
from tfgpu.findings import Refusal
from tfgpu.layout import Place
from tfgpu.observation import Observation
from tfgpu.operations import _container, _verification
from tfgpu.operations._environment import Converger, leaving_nothing_if_refused
from tfgpu.planner import engine, verification
from tfgpu.planner import environment as environments
from tfgpu.planner.hardware import Card
from tfgpu.runtime import jobs
from tfgpu.runtime.session import Session
from tfgpu.settings import Settings

Decision = Callable[[], None] | str


def environment(session: Session, settings: Settings, place: Place | None = None) -> Decision:
    place = place or settings.place
    seen, plan = session.plan(place, settings)
    if plan.system_cuda and (lacking := plan.system_cuda.toolkit.install or plan.system_cuda.cudnn.install):
        raise Refusal(
            "cuda-unavailable",
            f"TensorFlow {plan.stack.tensorflow} needs CUDA {plan.stack.cuda} and cuDNN {plan.stack.cudnn} "
            f"on the system; {lacking.component}: {lacking.observed}.",
            "Call cuda.toolkit and cudnn.library first.",
        )
    if plan.work is None and plan.solution.python.bring is None:
        return f"{seen.environment.path} has TensorFlow {plan.stack.tensorflow}, and every file is as installed"
    if isinstance(plan.work, environments.Build) and seen.environment.generation and not session.can_verify:
        return "the environment in use is replaced only by one that can be verified"
    return Converger(session, place, settings).run


class _Verifier:
    def __init__(self, session: Session, place: Place, settings: Settings) -> None:
        self.session, self.place, self.settings = session, place, settings

    def _look(self) -> tuple[Observation, tuple[Card, ...]]:
        seen = self.session.observe(self.place, self.settings.user)
        return seen, planner.usable_cards(seen, self.settings)

    def settled(self) -> str | None:
        """Why no check is needed now."""
        return _verification.settled(self.session, *self._look(), self.settings)

    def step(self) -> bool:
        if self.settled():
            return True
        seen, cards = self._look()
        if seen.environment.generation is None:
            raise Refusal("no-environment", f"{seen.environment.path} does not exist.", "Install it first.")
        # A job writes under the root, and as root it may run the environment's own Python.
        environments.check_runnable(seen)
        release = seen.environment.release or "0"
        run = _verification.Run(seen, cards, self.settings.verify, release, verification.has_directml(seen))
        script = scripts.read("verify.sh") + 'rm -f "$state/$name.receipt"; verify "$link" || true; finish ok\n'
        result = jobs.run(self.session, self.place, seen, script, run.variables, run.files)
        run.conclude(self.session, self.place, self.settings, result, "The environment stays in place, unverified.")
        return False


def verified(session: Session, settings: Settings, place: Place | None = None) -> Decision:
    if settings.verify == "off":
        session.report.findings.append(verification.OFF)
        return "verification is off"
    if not session.can_verify:
        return "the driver does not work yet"
    verifier = _Verifier(session, place or settings.place, settings)
    return verifier.settled() or (lambda: jobs.until_done(verifier.step))


def container(session: Session, settings: Settings) -> Decision:
    converger = _container.Converger(session, settings.place, settings)
    seen, _, container = converger.look()
    if container.engine_steps and not session.waiting:
        message = f"Docker cannot give a container the cards: {container.engine_steps[0].change.observed}."
        raise Refusal("docker-config", message, "Call docker.toolkit first.")
    if not (container.pull or container.cudnn or container.write):
        return f"{container.stack.python_path} runs {container.image}"
    if engine.check(seen).launcher.image not in (None, container.image) and not converger.can_verify(container):
        return "the image in use is replaced only by one that can be verified"

    def converge() -> None:
        with leaving_nothing_if_refused(session, settings.place, seen):
            jobs.until_done(converger.step)

    return converge


def container_verified(session: Session, settings: Settings) -> Decision:
    if settings.verify == "off":
        session.report.findings.append(verification.OFF)
        return "verification is off"
    converger = _container.Converger(session, settings.place, settings)
    return converger.settled() or (lambda: jobs.until_done(converger.verify))
