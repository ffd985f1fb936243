"""A snapshot as the file really was. A failure that redaction could have caused proves nothing."""

import re
from codecs import BOM_UTF8

from review.stage.copying import MAX_FILE_BYTES as MAX_COPIED_BYTES
from review.stage.copying import StageError
from review.subject import NOWHERE, Patch, Subject
from shared import git
from shared.files import read_inside
from shared.skips import MAX_FILE_BYTES, MAX_SCANNED_BYTES
from shared.snapshots import Snapshot, capture

_ALTERED = re.compile("«REDACTED:|\ufffd")


def original(subject: Subject, path: str, snapshot: Snapshot) -> bytes:
    root = subject.root
    on_disk = read_inside(root, path, MAX_FILE_BYTES + 1) or b""
    if capture(path, on_disk) == snapshot:
        return on_disk
    revisions = filter(None, (subject.revision, subject.base, git.INDEX, "HEAD", "HEAD^"))
    names = [f"{revision}:{path}" for revision in revisions if root != NOWHERE]
    stored = git.blobs(root, names, MAX_FILE_BYTES)
    # Each redacted line is looked up in the versions that still exist.
    plain: dict[str, bytes] = {}
    for data in (on_disk, *stored.values()):
        version = capture(path, data)
        if version == snapshot:
            return data
        rows = data.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n").split(b"\n")
        plain = dict(zip(version.lines, rows, strict=False)) | plain
    lines = snapshot.text.split("\n")
    lost = any(_ALTERED.search(line) for line in lines if line not in plain)
    rebuilt = b"\n".join(plain.get(line, line.encode()) if line else b"" for line in lines)
    if lost or capture(path, rebuilt) != snapshot:
        raise StageError(f"only a redacted version of {path} is left")
    return rebuilt


def skipped_original(subject: Subject, patch: Patch) -> bytes | None:
    """Find in git what a file was whose snapshot has no text. None means that there was no file."""
    revisions = [subject.base] if subject.base else [git.INDEX, "HEAD", "HEAD^"]
    names = [f"{revision}:{patch.path}" for revision in revisions]
    stored = git.blobs(subject.root, names, MAX_COPIED_BYTES).values()
    # An ignored file has no earlier snapshot in a review on demand.
    if patch.before is None:
        return next(iter(stored), None) if subject.base else None
    for data in stored:
        if capture(patch.path, data[: MAX_SCANNED_BYTES + 1], patch.before.skipped) == patch.before:
            return data
    raise StageError(f"the old version of {patch.path} is not known")
