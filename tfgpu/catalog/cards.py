"""NVIDIA cards by PCI id and by name."""

import difflib
import re
from functools import cache

from tfgpu.catalog import DATA, table

VENDOR = "10de"
_FILLER = {"nvidia", "geforce", "tesla", "quadro", "generation", "gpu"}


@cache
def _names() -> dict[str, str]:
    lines = (DATA / "cards.txt").read_text(encoding="utf-8").splitlines()
    return {f"{VENDOR}:{line[:4]}": line[5:] for line in lines if not line.startswith("#")}


def name_of(pci_id: str) -> str | None:
    return _names().get(pci_id)


def capability_of(pci_id: str) -> str | None:
    vendor, _, device = pci_id.partition(":")
    # Ids are four lower-case hex digits, so they sort as text.
    rows = table("pci")["ranges"] if vendor == VENDOR else ()
    return next((capability for first, last, capability in rows if first <= device <= last), None)


def _words(name: str) -> list[str]:
    return [word for word in re.findall(r"[a-z]+|\d+", name.lower()) if word not in _FILLER]


def _contains(words: list[str], part: list[str]) -> bool:
    return any(words[start : start + len(part)] == part for start in range(len(words)))


def find(text: str) -> str:
    """The PCI id for an id or a name, such as `10de:2684`, `RTX 4090` or `rtx4090`.

    Raises ValueError for a name that is unknown, or that means cards of different capabilities.
    """
    as_id = re.fullmatch(r"(?:0x)?([0-9a-f]{4}):(?:0x)?([0-9a-f]{4})", text.strip().lower())
    if as_id:
        return ":".join(as_id.groups())
    wanted = _words(text)
    hits = {i: name for i, name in _names().items() if wanted and _contains(_words(name), wanted)}
    hits = {i: name for i, name in hits.items() if _words(name) == wanted} or hits
    if not hits:
        near = difflib.get_close_matches(text, sorted(set(_names().values())), n=3, cutoff=0.5)
        hint = f" Nearest: {', '.join(near)}." if near else ""
        raise ValueError(f"no NVIDIA card is named {text!r}.{hint} An id such as 10de:2684 works too.")
    kinds = {capability_of(i): f"{name} ({i})" for i, name in hits.items()}
    if len(kinds) > 1:
        raise ValueError(f"{text!r} names unlike cards, such as {' and '.join(kinds.values())}. Give the id.")
    # "A100" is nearer to "A100 PCIe" than to "A100X".
    return min(hits, key=lambda i: (text.lower().split()[-1] not in hits[i].lower().split(), len(hits[i])))
