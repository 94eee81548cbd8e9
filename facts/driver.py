"""The driver's three parts, which drift apart: the loaded module, the module on disk, the libraries."""

import re

from tfgpu.facts.probe import Answer, Probe
from tfgpu.facts.system import gcc_of
from tfgpu.observation import KernelModule, Library


def _version(text: str) -> str | None:
    match = re.search(r"(?<!\d)\d{3}(?:\.\d+){1,2}(?!\d)", text)
    return match[0] if match else None


def parse_banner(text: str) -> KernelModule:
    """/proc/driver/nvidia/version."""
    first, _, rest = text.partition("\n")
    return KernelModule(_version(first), "open" if "Open Kernel Module" in first else "proprietary", gcc_of(rest))


class LoadedModule(Probe[KernelModule]):
    """The nvidia module in the running kernel: its version, and whether it is open or proprietary."""

    script = "loaded_module"

    def parse(self, answer: Answer) -> KernelModule:
        if banner := answer.text("banner"):
            return parse_banner(banner)
        module = KernelModule(_version(answer.text("version")))
        if module.version is None and any(s.status not in ("0", "absent") for s in answer.sections):
            raise ValueError("the module's version is there, and cannot be read")
        return module


class ModuleOnDisk(Probe[KernelModule]):
    """The nvidia module that the running kernel would load now."""

    script = "disk_module"

    def parse(self, answer: Answer) -> KernelModule:
        info = dict(re.findall(r"^(\w+): *(.*)$", answer.text("module"), re.MULTILINE))
        if not info:
            return KernelModule()
        flavour = "open" if "GPL" in info.get("license", "") else "proprietary"
        return KernelModule(_version(info.get("version", "")), flavour, path=info.get("filename"))


class DriverLibraries(Probe[tuple[Library, ...]]):
    """The libcuda and libnvidia-ml that the loader finds. Under WSL their names carry no version."""

    script = "libraries"

    def parse(self, answer: Answer) -> tuple[Library, ...]:
        return tuple(
            Library(
                section.key,
                section.subject,
                _version(section.subject.rpartition("/")[2]),
                section.text.strip(),
                cached=answer.first("uncached", section.subject) is None,
            )
            for section in answer.sections
            if section.key.startswith("lib")
        )
