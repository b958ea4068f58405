from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

import click

from harness.cli.compare import margin_option
from harness.cli.options import PATH, unscored_option
from harness.cli.output import private_files
from harness.errors import HarnessError, InputError

FORMAT_HELP = (
    "entry, bundle, atif, csv, labels, markdown, latex, svg, pdf, png,"
    " or the run's benchmark (atm, ama) for its own evaluator."
)


@click.command()
@click.argument("runs", nargs=-1, required=True, type=PATH, metavar="RUN...")
@click.option("--format", "name", type=str.lower, required=True, metavar="FORMAT", help=FORMAT_HELP)
@click.option("--out", type=PATH, required=True, metavar="DIR", help="The folder to write into.")
@click.option("--columns", default="", metavar="C[,C]", help="The columns of the arms table, such as agent,qs,cost.")
@click.option("--baseline", metavar="ARM", help="In the table of pairs, set each other arm against this one.")
@click.option("--include-private", is_flag=True, help="Make a bundle although its replies quote your own archive.")
@margin_option
@click.option("--sample", type=click.IntRange(min=1), metavar="N", help="The answers in a sheet of labels. [100]")
@unscored_option
def export(
    runs: tuple[Path, ...],
    name: str,
    out: Path,
    columns: str,
    baseline: str | None,
    include_private: bool,
    margin: float | None,
    sample: int | None,
    unscored: str | None,
) -> None:
    """Write runs as entries, bundles for review, submissions, trajectories, tables or charts.

    Only entries, tables and charts hold no answer or archive content. Only you can read the other files, but for a
    bundle of public data.
    """
    from harness.console import warn
    from harness.publish.exports import export_files, submission_warnings
    from harness.publish.output import write_files
    from harness.publish.paper import PAPER_FORMATS, read_claim
    from harness.replay.bundle.write import bundles_files
    from harness.results.load import load_results

    _refuse_stray_flags(name, columns, sample)
    paths = {run.resolve(): run for run in runs}.values()
    loaded = [load_results(run).lower_bound() if unscored else load_results(run) for run in paths]
    claim = read_claim(loaded, name, margin, baseline)
    is_bundle = name == "bundle"
    files: Mapping[str, str | bytes]
    if is_bundle:
        files, refusals = bundles_files(loaded, include_private)
        is_public = not include_private
    else:
        files, refusals = export_files(loaded, name, columns.lower().replace(",", " ").split(), claim, sample)
        is_public = name in ("entry", *PAPER_FORMATS)
    for refusal in refusals:
        warn(f"Left out: {refusal}")
    if not files:
        raise HarnessError(f"{', '.join(map(str, paths))} has nothing to export as {name}, so nothing was written.")
    for results in loaded:
        for warning in submission_warnings(results, name):
            warn(warning)
    with nullcontext() if is_public else private_files():
        write_files(out, files, "bundle" if is_bundle else "export", prune=is_bundle)
    for written in dict.fromkeys(path.partition("/")[0] for path in files):
        print(out / written)
    raise SystemExit(1 if refusals else 0)


def _refuse_stray_flags(name: str, columns: str, sample: int | None) -> None:
    from harness.publish.labels import LABELS
    from harness.publish.paper import TABLE_FORMATS

    if columns and name not in TABLE_FORMATS:
        raise InputError("--columns chooses the columns of a table. Use it with --format markdown or --format latex.")
    if sample and name != LABELS:
        raise InputError("--sample sizes a sheet of labels. Use it with --format labels.")
