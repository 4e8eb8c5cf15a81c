"""Makes the tarball and the wheel in dist/. It is also the backend for `pip install`."""

import base64
import hashlib
import os
import platform
import re
import shutil
import subprocess
import tarfile
import tomllib
import zipfile
from pathlib import Path

import bundling
from bundling import ROOT

BUILD = ROOT / "build/release"
PROGRAM, MODULE = BUILD / "bin/tallystick", BUILD / "python/tallystick/_engine.abi3.so"
STAGE, DIST = ROOT / "build/package", ROOT / "dist"
(VERSION,) = re.findall(r'kOwnVersion = "(.+)"', (ROOT / "src/base/version.h").read_text())
NAME = f"tallystick-{VERSION}"


def stage_program(folder: Path) -> dict[str, Path]:
    libraries = bundling.libraries_of(PROGRAM) | bundling.libraries_of(MODULE)
    for name, file in libraries.items():
        bundling.copy(file, folder / "lib" / bundling.own_name(name), "$ORIGIN", libraries)
    bundling.copy(PROGRAM, folder / "bin/tallystick", "$ORIGIN/../lib", libraries)
    bundling.copy_licences(libraries, folder / "licences")
    for name in ("docs", "examples"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.py*"))
    shutil.copy(ROOT / "README.md", folder)
    return libraries


def metadata() -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = [
        "Metadata-Version: 2.4",
        f"Name: {project['name']}",
        f"Version: {VERSION}",
        f"Summary: {project['description']}",
        f"License-Expression: {project['license']}",
        f"Requires-Python: {project['requires-python']}",
    ]
    for extra, needs in project["optional-dependencies"].items():
        lines.append(f"Provides-Extra: {extra}")
        lines += [f'Requires-Dist: {need}; extra == "{extra}"' for need in needs]
    return "\n".join(lines) + "\n"


def write_wheel(program: Path, libraries: dict[str, Path]) -> None:
    folder = STAGE / "wheel"
    package, info = folder / "tallystick", folder / f"{NAME}.dist-info"
    shutil.copytree(
        ROOT / "python/tallystick", package, ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copy(ROOT / "python/_tallystick_program.py", folder)
    for name in ("bin", "lib"):
        shutil.copytree(program / name, package / name)
    bundling.copy(MODULE, package / MODULE.name, "$ORIGIN/lib", libraries)
    shutil.copytree(program / "licences", info / "licenses")

    tag = f"cp312-abi3-manylinux_2_{bundling.oldest_glibc(package)}_{platform.machine()}"
    (info / "METADATA").write_text(metadata())
    (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
    (info / "entry_points.txt").write_text(
        "[console_scripts]\ntallystick = _tallystick_program:main\n"
    )
    record = [f"{info.name}/RECORD,,\n"]
    path = DIST / f"{NAME}-{tag}.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as wheel:
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_bytes()).digest())
            name = str(file.relative_to(folder))
            record.append(f"{name},sha256={digest.decode().rstrip('=')},{file.stat().st_size}\n")
            wheel.write(file, name)
        wheel.writestr(f"{info.name}/RECORD", "".join(record))


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main() -> None:
    for folder in (STAGE, DIST):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    libraries = stage_program(STAGE / NAME)
    with tarfile.open(
        DIST / f"{NAME}-linux-{platform.machine()}.tar.gz", "w:gz", compresslevel=6
    ) as tar:
        tar.add(STAGE / NAME, NAME, filter=without_owner)
    write_wheel(STAGE / NAME, libraries)
    print(*sorted(DIST.iterdir()), sep="\n")


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip's own path for modules would hide those of the toolchain's Python.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(["make", "package"], cwd=ROOT, env=environment, check=True)
    (wheel,) = DIST.glob("*.whl")
    shutil.copy(wheel, wheel_directory)
    return wheel.name


if __name__ == "__main__":
    main()
