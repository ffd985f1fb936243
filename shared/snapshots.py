"""A file's content, redacted, and the store that keeps each version under its digest."""

import os
import re
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from shared import skips
from shared.files import decode, digest, open_unlinked, read_inside, write_whole
from shared.redaction import Removed, marker, scrub


class Credential(msgspec.Struct, frozen=True):
    line: int
    kind: str
    fingerprint: str
    """Tells a new credential from one that was there before, and reveals neither."""


class Snapshot(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str = ""
    """Of a skipped file, only the marks where its credentials stood."""
    credentials: tuple[Credential, ...] = ()
    skipped: str = ""
    version: str = ""
    """Tells the versions of a skipped file apart."""

    @property
    def id(self) -> str:
        return digest(self.text, self.credentials, self.skipped, self.version)

    @property
    def lines(self) -> list[str]:
        """Split as git and editors do, which `splitlines` does not."""
        return self.text.removesuffix("\n").split("\n") if self.text else []


def capture(path: str, data: bytes, skipped: str = "") -> Snapshot:
    """The only way in for file content: nothing downstream sees it unredacted."""
    skipped = skipped or skips.by_name(path)
    unreadable = skips.by_bytes(data)
    if unreadable or skipped in (skips.VENDORED, skips.IGNORED):
        return Snapshot(skipped=skipped or unreadable, version=f"{zlib.crc32(data):x}")
    plain = decode(data)
    text, removed = scrub(plain, bare_values=skips.is_config(path))
    skipped = skipped or skips.by_text(plain)
    # In a credential file, a secret's name is evidence enough.
    found = [item for item in removed if item.sure or skipped == skips.CREDENTIALS]
    lines = text.split("\n") if found else []
    credentials = tuple(Credential(r.line, r.kind, _fingerprint(r, lines)) for r in found)
    if not skipped:
        return Snapshot(text, credentials)
    marks = {item.line: marker(item.kind) for item in found}
    outline = "\n".join(marks.get(line, "") for line in range(1, max(marks, default=0) + 1))
    return Snapshot(
        outline, credentials, skipped, "" if skipped == skips.CREDENTIALS else digest(text)
    )


def _fingerprint(removed: Removed, lines: list[str]) -> str:
    # A guessable password could be found again from its digest, so its place stands in for it.
    return digest(removed.value if removed.sure else lines[removed.line - 1])[:10]


def capture_file(tree: Path, path: str, skipped: str = "") -> Snapshot | None:
    """A working file as it is now; None if there is none."""
    try:
        if (tree / path).is_symlink():
            return Snapshot(skipped="link")
        data = read_inside(tree, path, skips.MAX_FILE_BYTES + 1)
    except OSError:
        return Snapshot(skipped=skips.UNREADABLE)
    return None if data is None else capture(path, data, skipped)


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, snapshot: Snapshot | None) -> str:
        if snapshot is None:
            return ""
        name = snapshot.id
        try:
            os.utime(self._folder / name, follow_symlinks=False)  # in use again: not to be pruned
        except FileNotFoundError:
            write_whole(self._folder / name, zlib.compress(msgspec.json.encode(snapshot)))
        return name

    def get(self, name: str) -> Snapshot:
        """The empty id, which stands for no file, gives an empty snapshot."""
        if not name:
            return Snapshot()
        with suppress(FileNotFoundError, zlib.error, msgspec.DecodeError):
            if re.fullmatch(r"[0-9a-f]+", name):
                with open(f"{self._folder}/{name}", "rb", opener=open_unlinked) as file:
                    return msgspec.json.decode(zlib.decompress(file.read()), type=Snapshot)
        return Snapshot(skipped="its snapshot is lost")
