"""`python -m reflector.report REPO`, the same as `codecouncil report`."""

import os
import sys

if __name__ == "__main__" and not sys.flags.isolated:  # or the repo's own shared/ would be imported
    os.execv(sys.executable, [sys.executable, "-I", *sys.orig_argv[1:]])

from pathlib import Path

import click

from shared.command import Command


@click.command(cls=Command)
@click.argument("repo", default=".", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def report(repo: Path, as_json: bool) -> None:
    """Show the results of turns, acceptance, misses, time to delivery and cost."""
    from reflector import figures, history, tables
    from review import heuristics, knowledge
    from shared import output
    from shared.state import find_repo

    found = find_repo(repo)
    for problem in filter(None, (knowledge.problem(found), heuristics.problem(found))):
        click.echo(output.plain(problem).plain, err=True)
    measured = figures.measure(found, history.follow(found).recall())
    if as_json:
        output.print_json(measured)
    else:
        output.terminal().print(tables.describe(measured))


if __name__ == "__main__":
    report(prog_name="python -m reflector.report")
