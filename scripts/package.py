"""Packs a built binary for this system, with its icon, its shell completions and the licences. Prints the archive's path.

Linux gets a tree to unpack into ~/.local, macOS a bundle, and Windows a launcher, which needs rustc and llvm-rc.
"""

import plistlib
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image

from common import output_of, parser_for
from pairs import REPOSITORY

DESKTOP = REPOSITORY / "assets/desktop"
DOCUMENTS = ["README.md", "CHANGELOG.md", "LICENSE-*", "docs/**/*.*", "models/**/README.md", "assets/README.md", "assets/**/*-LICENSE.txt"]
# Where each shell looks, under `share`.
COMPLETIONS = {
    "bash": "bash-completion/completions/headscope",
    "zsh": "zsh/site-functions/_headscope",
    "fish": "fish/vendor_completions.d/headscope.fish",
}


def made_room_for(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def add_documents(folder: Path) -> None:
    for pattern in DOCUMENTS:
        for file in REPOSITORY.glob(pattern):
            shutil.copy(file, made_room_for(folder / file.relative_to(REPOSITORY)))


def add_completions(binary: Path, share: Path, files: dict[str, str]) -> None:
    for shell, file in files.items():
        made_room_for(share / file).write_text(output_of(binary, "--completions", shell), encoding="utf-8")


def for_linux(binary: Path, root: Path) -> None:
    share = root / "share"
    shutil.copy(binary, made_room_for(root / "bin/headscope"))
    shutil.copy(DESKTOP / "headscope.desktop", made_room_for(share / "applications/headscope.desktop"))
    shutil.copy(DESKTOP / "headscope.svg", made_room_for(share / "icons/hicolor/scalable/apps/headscope.svg"))
    shutil.copy(DESKTOP / "headscope.png", made_room_for(share / "icons/hicolor/512x512/apps/headscope.png"))
    add_completions(binary, share, COMPLETIONS)
    add_documents(share / "doc/headscope")


def for_macos(binary: Path, root: Path, version: str) -> None:
    contents = root / "Headscope.app/Contents"
    shutil.copy(binary, made_room_for(contents / "MacOS/headscope"))
    Image.open(DESKTOP / "headscope.png").save(made_room_for(contents / "Resources/headscope.icns"))
    about = {
        "CFBundleName": "Headscope",
        "CFBundleIdentifier": "app.headscope",
        "CFBundleExecutable": "headscope",
        "CFBundleIconFile": "headscope.icns",
        "CFBundlePackageType": "APPL",
        "CFBundleShortVersionString": version,
        "CFBundleVersion": version,
        "NSHighResolutionCapable": True,
    }
    (contents / "Info.plist").write_bytes(plistlib.dumps(about))
    # Apple silicon runs nothing unsigned. This signature is ad hoc, and names nobody.
    output_of("codesign", "--force", "--sign", "-", contents.parent)
    made_room_for(root / "bin/headscope").symlink_to("../Headscope.app/Contents/MacOS/headscope")
    add_completions(binary, root / "share", COMPLETIONS)
    add_documents(root / "share/doc/headscope")


def for_windows(binary: Path, root: Path, scratch: Path) -> None:
    shutil.copy(binary, made_room_for(root / "headscope.exe"))
    Image.open(DESKTOP / "headscope.png").save(scratch / "headscope.ico")
    (scratch / "icon.rc").write_text('1 ICON "headscope.ico"\n')
    output_of("llvm-rc", scratch / "icon.rc")
    flags = ["--edition=2024", "-O", "-Ctarget-feature=+crt-static", f"-Clink-arg={scratch / 'icon.res'}"]
    output_of("rustc", *flags, DESKTOP / "launcher.rs", "-o", scratch / "launcher.exe")
    shutil.copy(scratch / "launcher.exe", root / "headscope-window.exe")
    add_completions(binary, root, {"powershell": "completions.ps1"})
    add_documents(root / "doc")


def main() -> None:
    parser = parser_for(__doc__, "binary")
    parser.add_argument("system", help="for the archive's name, such as linux-x86_64")
    parser.add_argument("--out", default="dist", help="the folder for the archive")
    args = parser.parse_args()
    binary = Path(args.binary).resolve()
    version = output_of(binary, "--version").split()[-1]
    name = f"headscope-{version}-{args.system}"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, name)
        if sys.platform == "win32":
            for_windows(binary, root, Path(scratch))
        elif sys.platform == "darwin":
            for_macos(binary, root, version)
        else:
            for_linux(binary, root)
        kind = "zip" if sys.platform == "win32" else "gztar"
        print(shutil.make_archive(str(Path(args.out, name).resolve()), kind, scratch, name))


if __name__ == "__main__":
    main()
