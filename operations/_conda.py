"""What building a conda prefix adds to the steps of an environment."""

from tfgpu import scripts
from tfgpu.findings import HostError, Refusal
from tfgpu.layout import Place
from tfgpu.observation import Observation
from tfgpu.planner.conda import Contents
from tfgpu.runtime import jobs, locks, offline, shell, tools
from tfgpu.runtime.session import Session


def hosts_own(session: Session, seen: Observation) -> str:
    """The host's conda or mamba, or nothing."""
    programs = seen.conda.programs
    if not programs or locks.is_offline(session):
        return ""
    lines = shell.run(session.host, shell.compose({"programs": "\n".join(programs)}, "conda_choose.sh"), seconds=300)
    usable = [line.removeprefix("tfgpu usable ") for line in lines if line.startswith("tfgpu usable ")]
    if not usable:
        session.say(f"an ordinary user can change {programs[0]}, so root does not run it")
    return next(iter(usable), "")


def failure(result: jobs.Result, channel: str, what: str) -> HostError:
    return jobs.disk_full(result, "The conda packages could not be installed") or Refusal(
        "conda-unavailable",
        f"The channel {channel} did not provide {what}:\n{result.last_words()}",
        "Check tfgpu_conda_channel, and the host's network, proxy and .condarc.",
    )


def rehearse(session: Session, place: Place, seen: Observation, contents: Contents) -> None:
    """Refuse now what would fail after the driver was changed."""
    if locks.is_offline(session):
        return  # the cache was seen to have them
    tools.provide(session, place, "micromamba")
    files = offline.conda_job(session, place, seen, contents.specs)
    variables = {"channel": contents.channel, "specs": " ".join(contents.specs)}
    result = jobs.run(session, place, seen, scripts.join("proxy.sh", "conda.sh", "conda_rehearse.sh"), variables, files)
    if result.status != "ok":
        raise failure(result, contents.channel, ", ".join(contents.specs))
