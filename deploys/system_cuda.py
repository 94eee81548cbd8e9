"""The phases of the deploy for a stack whose CUDA is on the system."""

import functools
from collections.abc import Generator
from typing import Any

from pyinfra.api import operation

from tfgpu.operations import _toolkit, cuda, cudnn, gcc, profile
from tfgpu.operations._environment import Converger, leaving_nothing_if_refused
from tfgpu.operations._system import Site
from tfgpu.planner.system_cuda import SystemCuda
from tfgpu.runtime import jobs
from tfgpu.runtime.session import Session, steps
from tfgpu.settings import Settings


def _gather(session: Session, settings: Settings) -> bool:
    seen, plan = session.plan(settings.place, settings)
    site = Site(session, settings, settings.place, seen)
    with leaving_nothing_if_refused(session, settings.place, seen):
        Converger(session, settings.place, settings).resolve(seen, plan)
        if stack := plan.system_cuda:
            for artifact in stack.artifacts:
                site.deliver(artifact)
            _toolkit.receive(site, stack.toolkit)
            cudnn.receive(site, stack.cudnn)
    return True


@operation()
def _gathered(settings: Settings) -> Generator[Any]:
    """Whatever can refuse the host, such as a wrong checksum or too little room, comes before the first change."""
    yield from steps(lambda session: lambda: jobs.until_done(functools.partial(_gather, session, settings)))


def _supplied(settings: Settings, kind: str) -> dict[str, str] | None:
    artifact = settings.artifact(kind)
    return artifact.as_setting() if artifact else None


def _cudnn(name: str, settings: Settings, stack: SystemCuda, exclusive: bool) -> None:
    cudnn.library(
        name=name,
        version=stack.cudnn.version,
        cuda=stack.toolkit.location.version,
        artifact=_supplied(settings, "cudnn"),
        exclusive=exclusive,
        download=settings.download,
        root=settings.root or None,
    )


def install(settings: Settings, stack: SystemCuda) -> None:
    version, root = stack.toolkit.location.version, settings.root or None
    if stack.changes:
        _gathered(name="Downloads", settings=settings)
    cuda.toolkit(
        name="CUDA",
        version=version,
        source=stack.toolkit.source,
        default=stack.toolkit.link.owned,
        artifact=_supplied(settings, "cuda"),
        download=settings.download,
        root=root,
    )
    gcc.alternative(name="gcc", version=stack.gcc.version, cuda=version, default=settings.gcc_default, root=root)
    _cudnn("cuDNN", settings, stack, exclusive=False)
    profile.entry(
        name="CUDA profile",
        label=stack.entry.label,
        path=stack.entry.path,
        library_path=stack.entry.library_path,
        variables=stack.entry.variables,
        interactive=True,
        scope=settings.profile,
        user=settings.user,
    )


def finish(settings: Settings, stack: SystemCuda) -> None:
    """The previous environment needs its cuDNN until the new one is in use."""
    if stack.cudnn.stale:
        _cudnn("Old cuDNN", settings, stack, exclusive=True)
    cuda.verified(
        name="CUDA verification",
        version=stack.toolkit.location.version,
        level=settings.verify,
        gcc=stack.gcc.version,
        profile=settings.profile,
        user=settings.user,
        reverify=settings.reverify,
        root=settings.root or None,
    )
