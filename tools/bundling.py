"""Copies programs out of the build, with the libraries that they need and the licences of those."""

import json
import platform
import re
import shutil
import struct
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLCHAIN = ROOT / ".toolchain/build"
BINUTILS = TOOLCHAIN / f"bin/{platform.machine()}-conda-linux-gnu"
PATCHELF = ROOT / ".toolchain/package/bin/patchelf"
# Their code is compiled into ours.
HEADERS_ONLY = (
    "cli11 fast_float libboost-headers nanobind nlohmann_json tomlplusplus xxhash".split()
)


def libraries_of(program: Path) -> dict[str, Path]:
    """By the names that it asks for. The rest are the C library's."""
    found = re.findall(r"(\S+) => (/.*) \(0x", subprocess.check_output(["ldd", program], text=True))
    files = {name: Path(path).resolve() for name, path in found}
    return {name: file for name, file in files.items() if file.is_relative_to(TOOLCHAIN.resolve())}


def own_name(library: str) -> str:
    """A process loads one library of a name, and Python's may have the machine's already."""
    return library.replace(".so", "-tallystick.so", 1)


def unshare_symbols(file: Path) -> None:
    """A GNU "unique" symbol is one for the whole process, even for two versions of a library."""
    dynamic_symbols, unique, weak = 11, 10, 2
    image = bytearray(file.read_bytes())
    (sections,), (count,) = struct.unpack_from("Q", image, 40), struct.unpack_from("H", image, 60)
    for section in range(sections, sections + 64 * count, 64):
        _, kind, _, _, start, size = struct.unpack_from("2I4Q", image, section)
        for info in range(start + 4, start + size, 24) if kind == dynamic_symbols else ():
            if image[info] >> 4 == unique:
                image[info] = weak << 4 | image[info] & 15
    file.write_bytes(image)


def copy(source: Path, target: Path, search_path: str, libraries: dict[str, Path]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([f"{BINUTILS}-strip", "--strip-debug", "-o", target, source], check=True)
    unshare_symbols(target)
    needed = subprocess.check_output([PATCHELF, "--print-needed", target], text=True).split()
    renamed = [name for name in needed if name in libraries]
    changes = [
        [word for name in renamed for word in ("--replace-needed", name, own_name(name))],
        ["--force-rpath", "--set-rpath", search_path],
        ["--set-soname", target.name] if "-tallystick.so" in target.name else [],
    ]
    for change in filter(None, changes):
        subprocess.run([PATCHELF, *change, target], check=True)
    target.chmod(0o755)


def copy_licences(libraries: dict[str, Path], folder: Path) -> None:
    files = {str(file.relative_to(TOOLCHAIN.resolve())) for file in libraries.values()}
    lines = []
    for record in sorted((TOOLCHAIN / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if package["name"] in HEADERS_ONLY or files.intersection(package["files"]):
            lines.append(f"{package['name']} {package['version']}: {package['license']}\n")
            # SQLite, which is in the public domain, has none.
            if (texts := Path(package["extracted_package_dir"], "info/licenses")).exists():
                shutil.copytree(texts, folder / package["name"])
    console = json.loads((ROOT / "web/package.json").read_text())
    names = list(console["dependencies"])
    for name in names:
        module = ROOT / "web/node_modules" / name
        package = json.loads((module / "package.json").read_text())
        names += [more for more in package.get("dependencies", {}) if more not in names]
        lines.append(f"{name} {package['version']}: {package['license']}\n")
        (folder / name).mkdir(parents=True)
        shutil.copy(module / "LICENSE", folder / name)
    shutil.copy(ROOT / "LICENSE", folder)
    (folder / "README").write_text(
        "LICENSE is Tallystick's own. It comes with:\n\n" + "".join(lines)
    )


def oldest_glibc(folder: Path) -> int:
    """The x of the 2.x that all binaries in it can run on."""
    binaries = [file for file in folder.rglob("*") if file.is_file() and file.stat().st_mode & 1]
    text = subprocess.check_output([f"{BINUTILS}-readelf", "--version-info", *binaries], text=True)
    return max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", text)))
