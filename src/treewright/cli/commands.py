"""The commands that train a model and print it."""

from typing import Annotated, Literal

from cyclopts import Parameter

from treewright.atomic import check_output
from treewright.cli.app import Data, Language, ModelFile, Output, Reading, Training, app, deliver, given
from treewright.cli.terminal import ProgressBar, announcing_compilation, note
from treewright.options import Options


@app.command(sort_key=1)
def train(
    data: Data,
    /,
    *,
    target: str | None = None,
    output: Output = None,
    test: str | None = None,
    estimate: Annotated[bool, Parameter(negative="--no-estimate")] = True,
    lang: Language = "en",
    options: Training = None,
    reading: Reading = None,
) -> None:
    """Fit a tree, and print it with an estimate of its accuracy.

    Parameters
    ----------
    target
        The column to predict. An example knows its own.
    output
        Save the model in this JSON file.
    test
        Measure accuracy on this file, and not by refitting.
    estimate
        Repeat the fit without some rows, to estimate the accuracy on new ones.
    """
    from treewright import grading
    from treewright.algorithms import check_options
    from treewright.cli import summary
    from treewright.data.table import Table
    from treewright.training import fit, open_job

    checked = check_options(Options.of((options or Options()).given()))
    if output is not None:
        check_output(output, [data, test or data])
    table = Table.of(data, **given(reading))
    test_table = None if test is None else Table.of(test, **given(reading))
    with announcing_compilation(), ProgressBar() as bar, open_job(table, target, checked, progress=bar) as job:
        model = fit(job)
        held_out = None
        if test_table is not None:
            held_out = grading.grade_on_table(model, test_table)
        elif estimate:
            held_out = grading.grade_by_refitting(job, model)
        grades = [grade for grade in (held_out, grading.grade_on_training_rows(job, model)) if grade]
    if output is not None:
        model.save(output)
    parts = (
        summary.describe_data(model, table.notes),
        summary.describe_tree(model, lang),
        summary.describe_fit(model, grades),
    )
    print(*parts, sep="\n\n", flush=True)
    if output is not None:
        note(f"Saved {output}")


@app.command(sort_key=2)
def show(model: ModelFile, /, *, lang: Language = "en", max_depth: int | None = None) -> None:
    """Print a saved tree.

    Parameters
    ----------
    max_depth
        Fold the tree below this depth.
    """
    from treewright.model.model import load

    print(load(model).text(lang, max_depth))


@app.command(sort_key=3)
def rules(
    model: ModelFile,
    /,
    *,
    lang: Language = "en",
    format: Literal["text", "markdown", "csv", "json"] = "text",
    output: Output = None,
) -> None:
    """Print a saved tree's If-Then rules.

    Parameters
    ----------
    format
        The form of the rules.
    output
        Write them to this file.
    """
    from treewright.data.writing import write_table
    from treewright.model.model import load

    if output is not None:
        check_output(output, [model])
    found = load(model).rules(lang)
    if format == "csv":
        write_table(found.to_table(), output)
        if notes := found.notes_text():
            note(notes)
        return
    deliver({"text": found.__str__, "markdown": found.to_markdown, "json": found.to_json}[format](), output)
