"""Shows the functions and classes most like the change or the question, for `--pre-context`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from review.context import chunks, embeddings, search_terms
from review.context.chunks import Chunk
from review.context.excerpts import numbered
from review.sources import PromptSection, Source
from review.subject import Subject
from shared.errors import CouncilError
from shared.results.review import ReportLine
from shared.text import one_line, pluralise

_SECTION_CHARACTERS = 9000
_FEWEST_CHARACTERS = 300
_RANK_OFFSET = 5
_LEGEND = "Found by likeness, the closest first, and quoted as data. It is not under review."


def source(top_k: int, embedding_model: str) -> Source:
    """Return a source that shows the `top_k` closest chunks.

    It ranks by full-text search, and also by embeddings if a model is named.
    """

    def related(subject: Subject) -> Iterator[PromptSection | ReportLine]:
        changes = search_terms.changed_text(subject)
        asked = search_terms.terms([subject.question])
        changed = search_terms.terms(changes)
        if top_k < 1 or not (asked or changed):
            return
        candidates, unread = chunks.collect(subject, [*asked, *changed])
        if unread:
            yield ReportLine(
                "remarks", f"Pre-context left out the {pluralise(unread, 'least likely file')}."
            )
        ranked = chunks.by_words(candidates, asked, changed)
        if embedding_model and candidates:
            queries = [subject.question] if asked else sorted(changes, key=len, reverse=True)
            try:
                similar, unembedded = embeddings.by_meaning(
                    [*ranked, *candidates], queries, embedding_model
                )
            except CouncilError as error:
                yield ReportLine("warnings", f"Pre-context used full-text search, because {error}")
            else:
                ranked = _fuse(similar, ranked)
                if unembedded:
                    later = f"{pluralise(unembedded, 'function')} to embed in later runs"
                    yield ReportLine("remarks", f"Pre-context has {later}.")
        if ranked:
            yield PromptSection("Related code", _render(ranked[:top_k]), share=0.12)

    return related


def _fuse(*rankings: Sequence[Chunk]) -> list[Chunk]:
    """Merge rankings by reciprocal rank, because embeddings alone miss an exact name."""
    scores = defaultdict[Chunk, float](float)
    for ranking in rankings:
        for rank, chunk in enumerate(ranking):
            scores[chunk] += 1 / (rank + _RANK_OFFSET)
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _render(best: Sequence[Chunk]) -> str:
    """Quote the chunks. What a short chunk leaves of its share goes to those after it."""
    parts = [_LEGEND]
    budget = _SECTION_CHARACTERS
    for rank, chunk in enumerate(best):
        if budget < _FEWEST_CHARACTERS:
            break
        share = max(budget // (len(best) - rank), _FEWEST_CHARACTERS)
        body = numbered(chunk.lines, chunk.span[:200])
        if len(body) > share:
            body = body[:share].rpartition("\n")[0] + "\n> […]"
        where = f"{one_line(chunk.path, 200)}:{chunk.span.start + 1}"
        parts.append(f"{where} {chunk.name[:100]}\n{body}")
        budget -= len(parts[-1])
    return "\n".join(parts)
