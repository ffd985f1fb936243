"""Reading and writing files without following links out or leaving half a file behind."""

import codecs
import errno
import hashlib
import os
import stat
import tempfile
from pathlib import Path
from typing import NamedTuple

# UTF-32's mark begins with UTF-16's, so it comes first.
_WIDE_ENCODINGS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


class Stamp(NamedTuple):
    changed_at: int
    size: int
    inode: int


def stamp(path: str) -> Stamp | None:
    """Return what differs once a file or a folder has changed, or None if it is not there."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return Stamp(status.st_ctime_ns, status.st_size, status.st_ino)


def digest(*parts: object) -> str:
    """A stable id for the given values."""
    joined = "\0".join(map(str, parts))
    return hashlib.sha256(joined.encode(errors="replace")).hexdigest()[:20]


def decode(data: bytes) -> str:
    """Text with LF line ends and no BOM, so that how a file was saved is never a change."""
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def wide_encoding(data: bytes) -> str:
    """Return UTF-16 or UTF-32 if a byte-order mark states it, or else nothing."""
    return next((name for name, marks in _WIDE_ENCODINGS.items() if data.startswith(marks)), "")


def decode_marked(data: bytes) -> str:
    """Decode as `decode` does, but in the encoding that a byte-order mark states."""
    encoding = wide_encoding(data) or "utf-8-sig"
    return data.decode(encoding, errors="replace").replace("\r\n", "\n")


def write_whole(path: Path, data: bytes, *, mode: int = 0o600, durable: bool = False) -> None:
    """Replace `path` in one step: readers see the old content or the new."""
    handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(handle, "wb") as file:
            os.fchmod(handle, mode)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(handle)
        os.replace(temporary, path)
    except OSError:
        os.unlink(temporary)
        raise


def open_unlinked(path: str, flags: int) -> int:
    """An `opener` for `open` that refuses a link, never blocks on a pipe and creates privately."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)


def read_inside(root: Path, name: str, limit: int) -> bytes | None:
    """Up to `limit` bytes of a regular file. None if it is missing or a link leads outside."""
    path = Path(os.path.realpath(root / name))
    if not path.is_relative_to(root):
        return None
    try:
        with open(path, "rb", opener=open_unlinked) as file:
            return file.read(limit) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else None
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def is_full(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
