"""Finds credentials that were added to a commit message, or to a file that git would commit."""

from collections.abc import Iterator

from review.anchoring import identity
from review.subject import Subject
from shared.code.snapshots import ALLOW_MARKER
from shared.file_kinds import CREDENTIALS
from shared.files import digest
from shared.findings import ABOUT_COMMIT_MESSAGE, Finding
from shared.redaction import marker
from shared.results.review import ALLOWED_CREDENTIAL, ReportLine


def check(subject: Subject) -> Iterator[Finding]:
    """Report each credential that the change adds, unless it is marked as a dummy."""
    for patch in subject.patches:
        if patch.after is None:
            continue
        known = set[str]()
        if patch.before:
            real_before = set(patch.before.credentials) - set(patch.before.allowed_credentials)
            known = {credential.fingerprint for credential in real_before}
        dummies = set(patch.after.allowed_credentials)
        added = [
            credential
            for credential in patch.after.credentials
            if credential not in dummies and credential.fingerprint not in known
        ]
        is_credential_file = patch.skipped == CREDENTIALS
        if is_credential_file:
            added = added[:1]
        for credential in added:
            if is_credential_file:
                issue = "This file holds credentials, and git would commit it."
                remedy = "Add it to .gitignore, and untrack it if it is tracked."
            else:
                issue = f"A credential ({credential.kind}) is in a file that git would commit."
                remedy = "Read it from the environment, or from a file that git ignores."
            yield Finding(
                id=identity(patch, credential.line - 1, credential.fingerprint),
                file=patch.path,
                line=credential.line,
                quote=marker(credential.kind),
                severity="high",
                issue=issue,
                rationale=f"{remedy} If it was ever pushed, replace it.",
                evidence="mechanical",
                source="credentials",
                # A rebuttal of one credential says nothing about the next in its place.
                about=credential.fingerprint,
                snapshot=patch.after.id,
            )


def newly_allowed(subject: Subject) -> Iterator[ReportLine]:
    """Tell the user about each new allow marker, because a marker silences the check."""
    for patch in subject.patches:
        if patch.after is None:
            continue
        allowed_before = patch.before.allowed_credentials if patch.before else ()
        known = {credential.fingerprint for credential in allowed_before}
        for credential in patch.after.allowed_credentials:
            if credential.fingerprint not in known:
                text = (
                    f"{patch.path}:{credential.line}: `{ALLOW_MARKER}` now lets a credential "
                    f"({credential.kind}) pass. Make sure that it is a dummy."
                )
                yield ReportLine("remarks", text, ALLOWED_CREDENTIAL, file=patch.path)


def in_description(subject: Subject) -> Iterator[Finding]:
    """Report credentials in the commit message, which is published with the code."""
    for kind in subject.described_credentials:
        yield Finding(
            id=digest(kind, *subject.requests)[:8],
            file="",
            line=0,
            quote=marker(kind),
            severity="high",
            issue=f"A credential ({kind}) is in the commit message.",
            rationale="Remove it, because the message is published with the commit.",
            evidence="mechanical",
            source="credentials",
            about=ABOUT_COMMIT_MESSAGE,
        )
