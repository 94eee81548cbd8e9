"""The observation of a stock install, for planning with no host."""

from collections.abc import Sequence

from tfgpu import catalog
from tfgpu.catalog import cards
from tfgpu.driver_records import DriverInstall, DriverPackage, KernelModule
from tfgpu.layout import SYSTEM_ROOT, Place
from tfgpu.observation import (
    Accounts,
    Compiler,
    Environment,
    Gpu,
    Library,
    Observation,
    PackageManager,
    Profiles,
    Python,
    Smi,
    System,
)


def _known_systems() -> str:
    windows = [f"windows:{version}" for version in catalog.table("systems")["windows"]]
    return ", ".join([*catalog.stocks(), *windows]) + "; rocky and almalinux as rhel"


def observe(os: str, pci_ids: Sequence[str], place: Place, wsl: bool = False, driver: str | None = None) -> Observation:
    """A fresh `os` (ID:VERSION) with root. Raises ValueError for a system that is not supported."""
    name, _, version = os.lower().partition(":")
    windows = name == "windows" and version in catalog.table("systems")["windows"]
    stock = catalog.stock_of(System("linux", name, version))
    if not windows and stock is None:
        raise ValueError(f"unknown system {os!r}. Known: {_known_systems()}.")
    if windows and wsl:
        raise ValueError("--wsl goes with the distribution inside it, such as --os ubuntu:24.04.")
    gpus = tuple(Gpu(f"0000:{bus:02x}:00.0", pci_id, cards.name_of(pci_id)) for bus, pci_id in enumerate(pci_ids, 1))
    root = place.root or ("C:\\ProgramData\\tfgpu" if windows else SYSTEM_ROOT)
    # A driver that is installed is taken to work, with whichever module the cards need.
    module = KernelModule(driver if stock and not wsl else None)
    return Observation(
        system=System(
            "windows" if windows else "linux",
            name,
            version,
            glibc=stock.glibc if stock else None,
            wsl=2 if wsl else None,
        ),
        accounts=Accounts("root", is_root=True, user="user"),
        environment=Environment(root, ("\\" if windows else "/").join((root, "envs", place.name))),
        pci=gpus,
        smi=Smi(driver=driver, gpus=gpus) if driver and gpus else Smi(error="absent"),
        loaded_module=module,
        disk_module=module,
        libraries=(Library("libcuda.so.1", "libcuda.so.1", driver),) if module.version else (),
        compilers=(Compiler("/usr/bin/gcc", stock.gcc, cxx=False),) if stock else (),
        pythons=(Python("/usr/bin/python3", stock.python, "system"),) if stock else (),
        # It is taken to be the distribution's.
        package_manager=PackageManager(driver_packages=("nvidia-driver",) if module.version else ()),
        driver=DriverInstall((DriverPackage("libcuda1", driver),) if module.version else (), shielded=True),
        profiles=Profiles("~/.profile", user_rc="~/.bashrc"),
    )
