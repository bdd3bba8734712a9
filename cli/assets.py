"""The JavaScript, styles and fonts of Solara's pages, fetched ahead of time for use without a network."""

import importlib.resources
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from tipwatch.core.errors import InputError

# Solara's page, and the grid in which Mesa's SolaraViz lays out its components.
SOURCES = ("server/templates/solara.html.j2", "widgets/vue/gridlayout.vue")


def packages() -> list[str]:
    """The npm packages that the installed Solara's pages ask for, as NAME@VERSION."""
    from solara.server import settings

    solara = importlib.resources.files("solara")
    text = "".join(solara.joinpath(name).read_text("utf-8") for name in SOURCES) + settings.assets.fontawesome_path
    named = re.findall(r"/((?:@[\w-]+/)?[\w-]+@\d[\w.-]+)/", text)
    # There is also a branch for Vue 3, which our cap on ipyvue rules out.
    return sorted({name for name in named if "vuetify3" not in name})


def solaras_folder() -> Path:
    """Where Solara keeps what it has downloaded. SOLARA_ASSETS_PROXY_CACHE_DIR moves it."""
    from solara.server import settings

    return Path(settings.assets.proxy_cache_dir)


def fetch(folder: Path) -> None:
    """Unpack into `folder` each package that it lacks, laid out as Solara's cache is."""
    for package in packages():
        # Solara's own downloads are single files, so only a whole package has this one.
        if (folder / package / "package.json").exists():
            continue
        npm = shutil.which("npm")
        if npm is None:
            raise InputError("Fetching the app's JavaScript takes npm, which is not on the PATH; install Node.js.")
        with tempfile.TemporaryDirectory() as scratch:
            packing = subprocess.run(
                [npm, "pack", "--loglevel=error", package], cwd=scratch, capture_output=True, text=True
            )
            if packing.returncode:
                raise InputError(f"npm cannot fetch {package}; check the connection. It says: {packing.stderr[:300]}")
            with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
                archive.extractall(scratch, filter="data")
            unpacked = Path(scratch, "package")
            # The marker comes last, so that a copy which is cut short is made again.
            shutil.copytree(
                unpacked, folder / package, ignore=shutil.ignore_patterns("package.json"), dirs_exist_ok=True
            )
            shutil.copy(unpacked / "package.json", folder / package)
