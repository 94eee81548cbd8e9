"""The simulated driver, packaged under the real names of Ubuntu and of NVIDIA. Real DKMS builds its small module."""

import functools
import shutil
import subprocess

from tests.lab import TOOLS
from tests.nvidia import packages
from tests.nvidia.downloads import LIBS, once
from tests.nvidia.packages import deb
from tests.nvidia.trees import write

RUNNING, NEWER = "6.8.0-45-generic", "6.8.0-51-generic"
EL_RUNNING, EL_NEWER = "5.14.0-427.el9.x86_64", "5.14.0-503.el9.x86_64"
BROKEN = "570.86.15"  # its module does not compile
SYNC = "ldconfig; /usr/local/sbin/simgpu-sync"
HELPER = "#!/bin/sh\n[ ! -e /sys/module/nvidia_uvm ] || touch /dev/nvidia-uvm\n"

MODULE = """#if __GNUC__ != KERNEL_GCC / 10000
#error unrecognized command-line option -ftrivial-auto-var-init=zero
#endif
__attribute__((section(".modinfo"), used)) static const char info[] = "version={}\\0license={}\\0name=nvidia";
"""
DKMS_CONF = """PACKAGE_NAME=nvidia
PACKAGE_VERSION={}
BUILT_MODULE_NAME[0]=nvidia
DEST_MODULE_LOCATION[0]=/updates
MAKE[0]="'sh' build $kernel_source_dir"
CLEAN=true
AUTOINSTALL=yes
"""
BUILD = '. "$1/.config"; gcc "-DKERNEL_GCC=$CONFIG_GCC_VERSION" -c nvidia.c -o nvidia.ko\n'
REGISTER = """for build in /lib/modules/*/build; do
    kernel=${{build%/build}}
    [ ! -d "$build" ] || dkms install --force -m nvidia -v {0} -k "${{kernel##*/}}"
done"""
UNREGISTER = "dkms remove -m nvidia -v {0} --all || true"


def _licence(flavour):
    return "Dual MIT/GPL" if flavour == "open" else "NVIDIA"


class Drivers:
    def __init__(self, downloads):
        self.folder, self.key = downloads.folder / "drivers", downloads.key()

    @once
    def libraries(self, version):
        tree = self.folder / f"libraries-{version}"
        tree.mkdir(parents=True)
        for name in ("libcuda", "libnvidia-ml"):
            options = ["-shared", "-fPIC", f'-DDRIVER="{version}"', f"-Wl,-soname,{name}.so.1"]
            subprocess.run(
                ["gcc", *options, "-o", tree / f"{name}.so.{version}", TOOLS / f"simgpu/{name}.c"], check=True
            )
            (tree / f"{name}.so.1").symlink_to(f"{name}.so.{version}")
        return tree

    @once
    def programs(self, name):
        tree = self.folder / name
        write(tree / name, HELPER if name == "nvidia-modprobe" else (TOOLS / "simgpu" / name).read_text(), 0o755)
        return tree

    @once
    def source(self, version, flavour):
        tree = self.folder / f"source-{version}-{flavour}"
        error = "int f(void) { return in_irq; }\n" * (version == BROKEN)
        write(tree / "nvidia.c", MODULE.format(version, _licence(flavour)) + error)
        write(tree / "dkms.conf", DKMS_CONF.format(version))
        write(tree / "build", BUILD)
        return tree

    def headers(self, release, gcc):
        tree = self.folder / f"headers-{release}"
        write(tree / ".config", f"CONFIG_GCC_VERSION={gcc}0200\n")
        write(tree / "include/version.h", "")
        return tree

    def _driver_debs(self, folder, version, flavours, **maker):
        branch, build = version.partition(".")[0], f"{version}-0ubuntu1"

        def part(name, role, files=None, **fields):
            """Only one branch of each can be installed."""
            fields.update(dict.fromkeys(("Provides", "Conflicts", "Replaces"), role), **maker)
            deb(folder, name, build, files, **fields)

        carrier = f"libnvidia-compute-{branch}"
        part(carrier, "libnvidia-compute", {LIBS: self.libraries(version)}, postinst=SYNC)
        part(f"nvidia-utils-{branch}", "nvidia-utils", {"usr/bin": self.programs("nvidia-smi")}, Depends=carrier)
        for flavour in flavours:
            variant = branch + "-open" * (flavour == "open")
            source = {f"usr/src/nvidia-{version}": self.source(version, flavour)}
            hooks = {"postinst": REGISTER.format(version), "prerm": UNREGISTER.format(version)}
            part(f"nvidia-dkms-{variant}", "nvidia-dkms-kernel", source, Depends="dkms", **hooks)
            needs = f"{carrier} (= {build}), nvidia-utils-{branch} (= {build}), nvidia-dkms-{variant} (= {build})"
            part(f"nvidia-driver-{variant}", "nvidia-driver-binary", Depends=needs)

    @once
    def module(self, version):
        """Enough for modinfo."""
        module = self.folder / f"module-{version}" / "nvidia.ko"
        module.parent.mkdir(parents=True)
        source = self.source(version, "open") / "nvidia.c"
        subprocess.run(["gcc", "-DKERNEL_GCC=(__GNUC__*10000)", "-c", source, "-o", module], check=True)
        return module

    def _signed(self, folder, version):
        stem = f"linux-modules-nvidia-{version.partition('.')[0]}-open"
        module = self.module(version)
        for release in (RUNNING, NEWER):
            files = {f"usr/lib/modules/{release}/kernel/nvidia": module.parent}
            deb(folder, f"{stem}-{release}", "6.8.0-45.45", files, postinst=f"depmod {release}")
        provides = f"nvidia-dkms-{version.partition('.')[0]}-open (= {version}-0ubuntu1)"
        deb(folder, f"{stem}-generic", "6.8.0-45.45", Depends=f"{stem}-{RUNNING}", Provides=provides)

    def _common_debs(self, folder):
        for release, gcc in ((RUNNING, 12), (NEWER, 11)):
            deb(
                folder,
                f"linux-headers-{release}",
                "1",
                {f"usr/lib/modules/{release}/build": self.headers(release, gcc)},
            )
        deb(folder, "linux-headers-generic", "1", Depends=f"linux-headers-{RUNNING}")
        helper = {"usr/bin": self.programs("nvidia-modprobe")}
        deb(folder, "nvidia-modprobe", "470.1-1", helper, postinst="chmod u+s /usr/bin/nvidia-modprobe")

    @once
    def ubuntu(self, version_580):
        """The archive at one time: it has one version of each package."""
        folder = self.folder / f"ubuntu-{version_580}"
        self._common_debs(folder)
        for version in ("535.183.01", BROKEN, version_580, "590.48.01"):
            self._driver_debs(folder, version, ("proprietary", "open"))
        deb(folder, "nvidia-driver-525", "525.147.05-0ubuntu2", Depends="nvidia-driver-535")
        if version_580 == "580.95.05":
            self._signed(folder, version_580)
        return packages.apt_repository(folder, self.key, "Ubuntu")

    @once
    def nvidia_apt(self):
        folder, maker = self.folder / "cuda-drivers", {"Maintainer": "cudatools <cudatools@example.org>"}
        self._common_debs(folder)
        for version in ("580.95.05", "590.48.01", "595.58.03"):
            self._driver_debs(folder, version, ("proprietary", "open"), **maker)
            branch = version.partition(".")[0]
            for name, variant in (("nvidia-open", "-open"), ("cuda-drivers", "")):
                name += f"-{branch}" * (branch == "580")
                deb(folder, name, f"{version}-1", Depends=f"nvidia-driver-{branch}{variant}", **maker)
            pin = f"Package: nvidia-open cuda-drivers\nPin: version {branch}*\nPin-Priority: 1000\n"
            deb(
                folder,
                f"nvidia-driver-pinning-{branch}",
                f"{branch}-1",
                {"etc/apt/preferences.d/nvidia-driver-pin": pin},
            )
        return packages.apt_repository(folder, self.key)

    @once
    def nvidia_rpm(self):
        """With a module stream for each branch and flavour, as for releases 8 and 9."""
        folder, streams = self.folder / "driver-rpms", {}
        folder.mkdir(parents=True)
        rpm = functools.partial(packages.rpm, folder)
        for release in (EL_RUNNING, EL_NEWER):
            version, _, rest = release.partition("-")
            rpm("kernel-devel", version, rest[:-7], {f"usr/lib/modules/{release}/build": self.headers(release, 12)})
        rpm(
            "nvidia-modprobe",
            "1",
            "1",
            {"usr/bin": self.programs("nvidia-modprobe")},
            post="chmod u+s /usr/bin/nvidia-modprobe",
        )
        for version in (BROKEN, "580.95.05", "590.48.01"):
            branch, shared = version.partition(".")[0], ["nvidia-driver-cuda-libs", "nvidia-driver-cuda"]
            rpm(shared[0], version, "1", {LIBS: self.libraries(version)}, post=SYNC)
            rpm(shared[1], version, "1", {"usr/bin": self.programs("nvidia-smi")})
            for flavour, meta, kmod, stream in (
                ("open", "nvidia-open", "kmod-nvidia-open-dkms", "open"),
                ("proprietary", "cuda-drivers", "kmod-nvidia-latest-dkms", "dkms"),
            ):
                hooks = {"post": REGISTER.format(version).replace("%", "%%"), "preun": UNREGISTER.format(version)}
                rpm(kmod, version, "1", {f"usr/src/nvidia-{version}": self.source(version, flavour)}, **hooks)
                rpm(meta, version, "1", requires=[f"{name} = {version}" for name in (*shared, kmod)])
                streams[f"{branch}-{stream}"] = [f"{name}-0:{version}-1.x86_64" for name in (*shared, kmod, meta)]
        return packages.dnf_repository(folder, self.key, streams)

    @once
    def runfile(self, version):
        tree, file = self.folder / f"runfile-{version}", self.folder / f"NVIDIA-Linux-x86_64-{version}.run"
        shutil.copytree(self.libraries(version), tree / "root" / LIBS, symlinks=True)
        for name in ("nvidia-smi", "nvidia-modprobe"):
            shutil.copytree(self.programs(name), tree / "root/usr/bin", dirs_exist_ok=True)
        for name in ("nvidia-installer", "nvidia-uninstall"):
            write(tree / "root/usr/bin" / name, f"#!/bin/sh\necho 'nvidia-installer:  version {version}'\n", 0o755)
        for flavour in ("open", "proprietary"):
            shutil.copytree(self.source(version, flavour), tree / flavour)
        file.write_text((TOOLS.parent / "nvidia/driver_runfile.sh").read_text().replace("@VERSION@", version))
        with file.open("ab") as output:
            subprocess.run(["tar", "-cC", tree, "."], stdout=output, check=True)
        return file
