"""The driver: keep one that works, else choose a branch and a module for all the cards."""

from dataclasses import dataclass

from tfgpu import catalog
from tfgpu.catalog.records import Branch, Toolkit
from tfgpu.findings import Change, Refusal
from tfgpu.observation import Observation
from tfgpu.planner.hardware import Card, require
from tfgpu.settings import Settings
from tfgpu.versions import major, parse


@dataclass(frozen=True)
class Driver:
    version: str | None  # a branch until it is installed; None where Windows provides it unseen
    flavour: str | None = None
    change: Change | None = None


def platform_of(seen: Observation) -> str:
    """Whose version numbers the driver has: WSL runs on the driver of Windows."""
    return "windows" if seen.system.wsl else seen.system.platform


def _oldest_for(card: Card, platform: str) -> str:
    late = catalog.table("drivers")["late_cards"].get((card.pci_id or "")[-4:]) if platform == "linux" else None
    return late or catalog.architecture(card.capability).first_branch or "0"


def _unserved(version: str, flavour: str | None, cards: tuple[Card, ...], platform: str) -> str | None:
    """Why a driver cannot run one of the cards."""
    for card in cards:
        architecture = catalog.architecture(card.capability)
        if architecture.last_branch and major(version) > major(architecture.last_branch):
            # Windows numbers run a little ahead within a branch: 582.78 belongs to 580.
            later = [b.name for b in catalog.branches() if parse(b.name) > parse(architecture.last_branch)]
            if platform == "linux" or major(version) >= major(later[0]):
                return f"{card} is dropped after branch {architecture.last_branch}"
        if parse(version) < parse(_oldest_for(card, platform)):
            return f"{card} needs driver {_oldest_for(card, platform)} or later"
        if flavour and flavour not in architecture.modules:
            return f"{card} needs the {architecture.modules[0]} kernel module, not the {flavour} one"
    return None


def _library_version(seen: Observation) -> str | None:
    return next((lib.version for lib in seen.libraries if lib.name == "libcuda.so.1"), None)


def _fault(seen: Observation, cards: tuple[Card, ...]) -> tuple[str, str] | None:
    """The code and the description of what keeps the installed driver from working."""
    loaded, on_disk, library = seen.loaded_module, seen.disk_module, _library_version(seen)
    version = seen.smi.driver or loaded.version or on_disk.version or library
    if version is None:
        return "driver-missing", "no NVIDIA driver is installed"
    platform = platform_of(seen)
    if unserved := _unserved(version, loaded.flavour or on_disk.flavour, cards, platform):
        return "driver-wrong-for-gpu", f"driver {version} is installed, but {unserved}"
    if platform == "windows":
        return None
    if loaded.version and library and loaded.version != library:
        return (
            "driver-library-mismatch",
            f"the loaded module is {loaded.version} and the libraries are {library}, so a reboot is due",
        )
    if not loaded.version and seen.smi.error:  # nvidia-smi loads the module when it can
        return "driver-not-loaded", f"driver {version} is installed, but its kernel module is not loaded"
    if not any(lib.name == "libcuda.so.1" for lib in seen.libraries):
        return ("driver-library-missing", f"the module of driver {version} is loaded, but libcuda.so.1 is missing")
    if seen.smi.error not in (None, "absent"):
        return "driver-not-working", f"driver {version} is loaded, but nvidia-smi fails: {seen.smi.message}"
    if seen.smi.gpus is not None and len(seen.smi.gpus) < len(cards):
        return "driver-not-working", f"driver {version} runs {len(seen.smi.gpus)} of the {len(cards)} cards"
    return None


def _flavour(branch: Branch, cards: tuple[Card, ...]) -> str | None:
    shared = [
        module
        for module in branch.modules
        if all(module in catalog.architecture(card.capability).modules for card in cards)
    ]
    if "open" in shared and parse(branch.name) >= parse(catalog.table("drivers")["open_default_from"]):
        return "open"
    return shared[-1] if shared else None


def _newest(branch: Branch, platform: str) -> str:
    return branch.newest.get(platform, branch.name)


def _serving(cards: tuple[Card, ...], platform: str) -> list[Branch]:
    """The branches that run every card, best first: released, long-term, new."""
    fit = [
        branch
        for branch in catalog.branches()
        if not _unserved(_newest(branch, platform), None, cards, platform)
        and (platform == "windows" or _flavour(branch, cards))
    ]
    return sorted(fit, key=lambda b: (platform in b.newest, b.long_term, parse(b.name)), reverse=True)


def _branch_of(version: str, platform: str) -> str:
    if platform == "linux":
        return str(major(version))
    return next((b.name for b in reversed(catalog.branches()) if major(b.name) <= major(version)), version)


def _install(cards: tuple[Card, ...], platform: str, wanted: str, observed: str) -> Driver:
    serving = _serving(cards, platform)
    names = " and ".join(dict.fromkeys(map(str, cards)))
    if not serving:
        raise Refusal(
            "gpus-share-no-driver",
            f"No driver branch and kernel module runs {names} together.",
            "Move the oldest card to another machine.",
        )
    branch = serving[0] if wanted == "auto" else next((b for b in serving if b.name == wanted), None)
    if branch is None:
        (asked,) = (b for b in catalog.branches() if b.name == wanted)
        why = _unserved(_newest(asked, platform), None, cards, platform) or f"it has no module for {names}"
        raise Refusal(
            "driver-wrong-for-gpu",
            f"tfgpu_driver is {wanted}, but {why}.",
            f'Set tfgpu_driver to "{serving[0].name}" or to auto.',
        )
    flavour = _flavour(branch, cards) if platform == "linux" else None
    reason = f"the newest long-term branch for {names}" if wanted == "auto" else "tfgpu_driver asks for it"
    label = f"{branch.name} ({flavour} module)" if flavour else branch.name
    return Driver(branch.name, flavour, Change("driver", observed, label, reason))


def choose(seen: Observation, settings: Settings, cards: tuple[Card, ...]) -> Driver:
    platform = platform_of(seen)
    if seen.system.wsl:
        if seen.smi.driver and (fault := _fault(seen, cards)):
            raise Refusal(fault[0], f"In Windows, {fault[1]}.", "Change the driver in Windows.")
        return Driver(seen.smi.driver)
    require(seen, "loaded_module", "disk_module", "libraries")
    fault = _fault(seen, cards)
    if fault is None:
        version = seen.smi.driver or seen.loaded_module.version or ""
        if settings.driver in ("auto", "keep", _branch_of(version, platform)):
            return Driver(version, seen.loaded_module.flavour or seen.disk_module.flavour)
        return _install(cards, platform, settings.driver, version)
    code, observed = fault
    if settings.driver == "keep":
        best = _install(cards, platform, "auto", observed)
        raise Refusal(
            code,
            f"The {cards[0].name} cannot be used: {observed}. tfgpu_driver is keep.",
            f"Get nvidia-smi to list every card; branch {best.version} fits them.",
        )
    installed = seen.disk_module.version or _library_version(seen)
    if installed and settings.driver == "auto" and code != "driver-wrong-for-gpu":
        change = Change("driver", observed, f"{installed}, working", "an installed driver is repaired")
        return Driver(installed, seen.disk_module.flavour, change)
    return _install(cards, platform, settings.driver, observed)


def check(seen: Observation, driver: Driver, cards: tuple[Card, ...], toolkit: Toolkit, user: str) -> None:
    """Refuse a driver that is too old for the toolkit that `user`, a TensorFlow release, runs on."""
    if driver.version is None:
        return
    platform = platform_of(seen)
    branch = next((b for b in catalog.branches() if b.name == driver.version), None)
    needed = toolkit.floor[platform]
    if parse(_newest(branch, platform) if branch else driver.version) >= parse(needed):
        return
    better = [b.name for b in _serving(cards, platform) if parse(_newest(b, platform)) >= parse(needed)]
    if not better:
        fix = f"No such driver runs {min(cards, key=lambda card: parse(card.capability))}."
    elif seen.system.wsl:
        fix = f"Update the driver in Windows to branch {better[0]}."
    else:
        fix = f"Install a driver of branch {better[0]}."
    raise Refusal(
        "driver-too-old",
        f"{user} runs on CUDA {toolkit.version}, which needs driver {needed} or later; the driver is {driver.version}.",
        fix,
    )
