"""Fetch a Python from conda-forge into a folder, without root: fetch_python.py VERSION FOLDER [--glibc LEAST]

TFX's wheels need a newer C library than Debian 12, Ubuntu 22.04 and RHEL 9 have. There, `--glibc` fetches that too and
links this one interpreter to it. pip and uv then accept those wheels, and no other program is touched.
"""

import argparse
import asyncio
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import rattler

# The interpreter loads these itself, so that no extension module finds the machine's older ones first.
PRELOADED = (
    "libm.so.6",
    "libdl.so.2",
    "librt.so.1",
    "libpthread.so.0",
    "libresolv.so.2",
    "libutil.so.1",
    "libstdc++.so.6",
    "libgcc_s.so.1",
)


def glibc_is_older_than(least: str) -> bool:
    library, version = platform.libc_ver()
    return library == "glibc" and rattler.Version(version) < rattler.Version(least)


async def install(packages: list[str], folder: Path) -> None:
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


def link_to_fetched_glibc(interpreter: Path, folder: Path) -> None:
    (libraries,) = folder.glob("*-conda-linux-gnu/sysroot/lib64")
    (loader,) = libraries.glob("ld-linux-*.so.*")
    # The installed file may be a hard link into the package cache, which must stay as it is.
    copy = Path(shutil.copy(interpreter, interpreter.with_name("python.patched")))
    for change in (
        ["--set-interpreter", loader],
        *(["--add-needed", library] for library in PRELOADED),
        ["--force-rpath", "--set-rpath", f"{libraries}:{folder / 'lib'}"],
    ):
        subprocess.run([Path(sys.executable).with_name("patchelf"), *change, copy], check=True)
    copy.replace(interpreter)


def fetch(version: str, folder: Path, glibc: str | None) -> None:
    needs_glibc = glibc is not None and glibc_is_older_than(glibc)
    packages = [f"python={version}", f"python_abi * *_cp{version.replace('.', '')}"]  # Not the free-threaded build.
    if needs_glibc:
        packages += [f"sysroot_{rattler.Subdir.current()}={glibc}", "libstdcxx"]
    asyncio.run(install(packages, folder))
    interpreter = folder / "bin" / f"python{version}"
    if needs_glibc:
        link_to_fetched_glibc(interpreter, folder)
    subprocess.run([interpreter, "-c", "import ssl, sqlite3"], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", help="such as 3.13")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--glibc", metavar="LEAST", help="the oldest C library that will do, such as 2.39")
    arguments = parser.parse_args()
    try:
        fetch(arguments.version, arguments.folder.resolve(), arguments.glibc)
    except Exception as error:
        sys.exit(
            f"Could not set up Python {arguments.version} in {arguments.folder}: {error}\n"
            "Check that this machine reaches conda-forge and has 1 GB free, delete that folder, and run make again."
        )
