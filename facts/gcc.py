"""C and C++ compilers."""

from tfgpu.facts.probe import Answer, Probe
from tfgpu.observation import Compiler
from tfgpu.versions import is_version


class Compilers(Probe[tuple[Compiler, ...]]):
    """Every gcc of the system, the default one first, and whether its g++ is there."""

    script = "compilers"

    def parse(self, answer: Answer) -> tuple[Compiler, ...]:
        return tuple(
            Compiler(section.subject, section.text.strip(), answer.first("cxx", section.subject) is not None)
            for section in answer.all("gcc")
            if section.ok and is_version(section.text.strip())
        )
