"""What .ci/wheel leaves in build/: glibc 2.28, and an installation of the wheel."""

import platform
from pathlib import Path

import harness
import pytest
from needs import require

BUILD = Path(__file__).parents[2] / "build"


@pytest.fixture
def sysroot():
    folder = BUILD / "glibc-2.28" / f"{platform.machine()}-conda-linux-gnu" / "sysroot"
    require("glibc 2.28, from .ci/wheel", folder.is_dir())
    return folder


@pytest.fixture
def for_old_glibc(sysroot):
    """Flags that make a compiler build as conda-forge's do."""
    libraries = sysroot.parents[1] / "lib"
    flags = [f"--sysroot={sysroot}", f"-B{sysroot}/usr/lib64", f"-L{sysroot}/lib64"]
    return [*flags, f"-L{libraries}", f"-Wl,-rpath-link,{sysroot}/lib64:{libraries}", "-ldl"]


@pytest.fixture
def on_old_glibc(sysroot, for_old_glibc):
    """Flags for a program that is also run by that glibc."""
    (loader,) = sysroot.glob("lib64/ld-linux*")
    folders = f"{sysroot}/lib64:{sysroot.parents[1]}/lib"
    return [*for_old_glibc, f"-Wl,--dynamic-linker,{loader},--disable-new-dtags,-rpath,{folders}"]


@pytest.fixture
def wheel(monkeypatch):
    """The test's `redzone` is the wheel's."""
    installation = BUILD / "wheel-user"
    require("the wheel, from .ci/wheel", (installation / "bin" / "redzone").exists())
    monkeypatch.setattr(harness, "REDZONE", installation / "bin" / "redzone")
    return installation
