"""The step behind `cuda.verified`: nvcc in a login shell, and check.cu compiled and run."""

import re

from tfgpu import catalog, planner, scripts
from tfgpu.facts.cuda import parse_nvcc
from tfgpu.findings import Failure, Finding
from tfgpu.layout import cxx_of
from tfgpu.operations import _verification
from tfgpu.operations._system import Site
from tfgpu.planner import environment, gcc, toolkit, verification
from tfgpu.report import now
from tfgpu.runtime import jobs
from tfgpu.versions import major, minor, parse


class ToolkitCheck:
    def __init__(self, site: Site, version: str) -> None:
        seen, settings = site.seen, site.settings
        self.site, self.version = site, version
        self.location = toolkit.locate(seen, version)
        self.cards = planner.usable_cards(seen, settings)
        self.gcc = gcc.choose(seen, settings.gcc, catalog.toolkits()[version])
        self.check = verification.check_for(seen, self.cards, settings.verify)
        self.login = settings.profile.replace("auto", "system" if seen.accounts.is_root else "user")
        self.key = verification.toolkit_key(seen, self.cards, self.location.prefix, self.gcc.path, self.login != "none")

    def receipt(self) -> verification.Verification | None:
        seen = self.site.seen
        return verification.reusable(seen, seen.installed.receipts.get(self.version), self.key, self.check)

    def _flags(self) -> list[str]:
        """Native code for each card; for one that is newer than the toolkit, code that its driver compiles."""
        newest = catalog.toolkits()[self.version].max_capability
        targets = sorted({min(card.capability, newest, key=parse).replace(".", "") for card in self.cards})
        flags = [f"-gencode=arch=compute_{n},code={kind}_{n}" for n in targets for kind in ("sm", "compute")]
        if self.location.is_distro or not gcc.is_default(self.site.seen, self.gcc):
            flags.append(f"-ccbin={cxx_of(self.gcc.path)}")
        return [*flags, f"-DWANTED_GCC={major(self.gcc.version)}"]

    def _judge_login(self, output: str) -> None:
        user, found = self.site.seen.accounts.user, parse_nvcc(output)
        if found is None:
            raise Failure(
                "verification-failed",
                f"A login shell of {user} does not find nvcc, which is in {self.location.prefix}/bin.",
                "Look for a profile line that sets PATH anew. With tfgpu_profile set to none, this is not checked.",
            )
        if minor(found) != self.version:
            path = "".join(re.findall(r"^tfgpu nvcc (.*)$", output, re.MULTILINE)[-1:])
            message = f"A login shell of {user} finds {path}, of CUDA {minor(found)}, before that of {self.version}."
            finding = Finding("nvcc-shadowed", "warning", message, "Remove the profile line that puts it on PATH.")
            self.site.session.report.findings.append(finding)

    def run(self) -> None:
        site, check, user = self.site, self.check, self.site.seen.accounts.user
        environment.check_runnable(site.seen)
        idle = [index for index in range(check.gpus) if index not in check.busy and check.level == "compute"]
        variables = {
            "version": self.version,
            "prefix": self.location.prefix,
            "user": user,
            "login": self.login,
            "flags": " ".join(self._flags()),
            "gpus": " ".join(map(str, idle)),
        }
        files = {"check.cu": scripts.read("check.cu")}
        result = jobs.run(site.session, site.place, site.seen, scripts.read("check_toolkit.sh"), variables, files)
        if result.status != "ok":
            raise Failure(
                "verification-failed",
                f"Verification of CUDA {self.version} as {user} failed at {result.status} a small program "
                f"with gcc {self.gcc.version}:\n{result.last_words(4)}",
                f"The toolkit stays in place, unverified. Its output is in {result.log_path} on the host.",
            )
        if self.login != "none":
            self._judge_login(result.files.get("out.login", ""))
        passed = verification.Verification("devices" if check.busy else check.level, check.gpus, now())
        _verification.store(site.session, site.place, site.seen, f"+cuda-{self.version}", self.key, passed)
        site.session.forget()
