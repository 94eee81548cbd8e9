"""Our entries in login profiles."""

import re

from tfgpu.facts.probe import Answer, UserProbe
from tfgpu.observation import ProfileEntry, Profiles


def _blocks(path: str, text: str) -> list[ProfileEntry]:
    """By entry, all from its first marker to its last: a doubled or broken block differs from a sound one."""
    spans: dict[str, tuple[int, int]] = {}
    for marker in re.finditer(r"^# (?:BEGIN|END) tfgpu (\S+).*\n?", text, re.MULTILINE):
        spans[marker[1]] = (spans.get(marker[1], marker.span())[0], marker.end())
    return [ProfileEntry(name, "user", path, text[start:end]) for name, (start, end) in spans.items()]


class ProfileEntries(UserProbe[Profiles]):
    """Our files in /etc/profile.d, and our marked blocks in the profiles of `user`."""

    script = "profiles"

    def parse(self, answer: Answer) -> Profiles:
        entries = [
            ProfileEntry(
                section.subject.rpartition("/tfgpu-")[2].removesuffix(".sh"),
                "system",
                section.subject,
                section.text,
                readable=answer.first("unreadable", section.subject) is None,
            )
            for section in answer.all("system")
        ]
        for section in answer.all("user"):
            entries += _blocks(section.subject, section.text)
        return Profiles(answer.subject("login"), tuple(entries))
