"""A file that the user hands to the page. It lies in a temporary folder for as long as the page holds it."""

import tempfile
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any, cast

import solara

from tipwatch.visualization.app.widgets import UploadWidget

LARGEST_BYTES = 100_000_000


class Upload:
    """The file at `path`, which has the `name` that the user knows it by, or the `refusal` to keep it."""

    def __init__(self, name: str, size: int) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="tipwatch-")
        # A Windows path splits at both kinds of slash, so no name can lead out of the folder.
        self.name = PureWindowsPath(name).name
        self.path = Path(self._folder.name) / self.name
        too_large = f"{self.name} is over {LARGEST_BYTES // 10**6} MB; save only the part that you need."
        self.refusal = too_large if size > LARGEST_BYTES else ""

    def append(self, piece: bytes) -> None:
        """Add the file's next bytes."""
        try:
            with self.path.open("ab") as file:
                file.write(piece)
        except OSError as error:
            self.refusal = f"{self.name} cannot be stored ({error.strerror}); rename it, or free some space."


@solara.component
def Uploader(name: str, *, on_upload: Callable[[Upload], None]) -> solara.Element:
    """A file chooser that shows `name`, and calls `on_upload` once a file has arrived whole or has been refused."""
    received, arriving = solara.use_reactive(0), solara.use_ref(cast(Upload | None, None))

    def take(about: dict[str, Any], buffers: tuple[bytes, ...] = (b"",)) -> None:
        if about["start"] == 0:
            arriving.current = Upload(about["name"], about["size"])
        if upload := arriving.current:
            upload.append(buffers[0])
            if upload.refusal or about["start"] + len(buffers[0]) >= about["size"]:
                arriving.current = None
                on_upload(upload)
        received.value += 1

    return UploadWidget(received=received.value, name=name, largest=LARGEST_BYTES, event_piece=take)
