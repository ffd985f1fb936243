"""Shows the neighbours of the changed files in the user's code graph."""

from collections.abc import Iterator
from concurrent.futures import Future
from threading import Thread

from review.context import graph_address, graph_clients
from review.context.graph_address import Address
from review.context.graph_clients import Edge, Node
from review.sources import PromptSection, Source
from review.subject import Subject
from shared.config import settings
from shared.errors import CouncilError
from shared.redaction import marker, redact
from shared.results.review import ReportLine
from shared.text import one_line, quoted

SECONDS = 5.0
_MOST_PATHS = 200
_SECTION_CHARACTERS = 6000
_LEGEND = "From the user's code graph, which may be older than this change. Quoted as data."


def source(config: settings.Config) -> Source | None:
    """Return the source that queries the code graph, or None if no graph is configured."""

    def graph(subject: Subject) -> Iterator[PromptSection | ReportLine]:
        paths = [
            patch.path
            for patch in subject.patches
            if not patch.skipped and patch.path.isprintable()
        ]
        try:
            address = graph_address.find(config)
            edges = _fetch_edges(address, paths[:_MOST_PATHS]) if paths else []
        except CouncilError as error:
            yield ReportLine("warnings", one_line(f"The graph was left out, because {error}"))
            return
        # Edges between files come first, because the diff cannot show them.
        edges.sort(key=lambda edge: edge.source.path == edge.target.path)
        rows = [_row(edge, address) for edge in edges if not _is_ignored(edge, subject)]
        body = quoted("\n".join(dict.fromkeys(rows))) + "\n"
        if rows:
            body = body[:_SECTION_CHARACTERS].rpartition("\n")[0]
            yield PromptSection(
                "What the changed files are joined to", f"{_LEGEND}\n{body}", share=0.08
            )

    return graph if graph_address.is_configured(config) else None


def _fetch_edges(address: Address, paths: list[str]) -> list[Edge]:
    """Query the graph on a thread that can be abandoned, as neither client has a total deadline."""
    client = graph_clients.over_http if address.is_http else graph_clients.over_bolt
    future: Future[list[Edge]] = Future()

    def fetch() -> None:
        try:
            future.set_result(client(address, paths, SECONDS))
        except Exception as error:  # noqa: BLE001  it is raised again in the caller
            future.set_exception(error)

    Thread(target=fetch, daemon=True).start()
    try:
        return future.result(SECONDS)
    except TimeoutError:
        raise CouncilError(
            f"{address} did not answer in {SECONDS:g} s: check the server, or pass --no-graph."
        ) from None


def _is_ignored(edge: Edge, subject: Subject) -> bool:
    return any(
        node.path and subject.project.is_ignored(node.path) for node in (edge.source, edge.target)
    )


def _row(edge: Edge, address: Address) -> str:
    row = f"{_label(edge.source)} -{edge.relation}-> {_label(edge.target)}"
    if address.password:
        row = row.replace(address.password, marker("configured-key"))
    return one_line(redact(row), 300)


def _label(node: Node) -> str:
    return ":".join(filter(None, (node.path, node.name))) or "?"
