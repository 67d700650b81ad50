"""The work of `train`: fit, grade, save, and say what was done."""

from dataclasses import replace
from typing import Any

from treewright import grading
from treewright.algorithms import check_options
from treewright.atomic import check_output, local_path
from treewright.cli import summary
from treewright.cli.terminal import ProgressBar, announcing_compilation, note
from treewright.data.table import Table
from treewright.errors import TreewrightError, option
from treewright.options import Options
from treewright.training import fit, open_job, with_rivals

_CELLS_FOR_RIVALS = 5_000_000


def train_and_tell(
    data: str,
    target: str | None,
    options: Options,
    reading: dict[str, Any],
    output: str | None,
    report: str | None,
    test: str | None,
    estimate: bool,
    lang: str,
) -> None:
    options, outputs = (
        check_options(Options.of(options.given())),
        [path for path in (output, report) if path is not None],
    )
    inputs = {"DATA": data, "--validation": options.validation}
    for path in outputs:
        check_output(path, filter(None, [*inputs.values(), test]))
    if len({local_path(path).resolve() for path in outputs}) < len(outputs):
        raise TreewrightError("The model and the report need different files.")
    for name, source in inputs.items():
        if test and source and "://" not in test and local_path(test).resolve() == local_path(source).resolve():
            raise TreewrightError(
                f"{option('test')} must not be the same file as {name}: rows that shaped a tree cannot grade it."
            )

    table, test_table = Table.of(data, **reading), None if test is None else Table.of(test, **reading)
    with announcing_compilation(), ProgressBar() as bar, open_job(table, target, options, None, bar, reading) as job:
        model, grades = fit(job), []
        if outputs:
            model = with_rivals(job, model, _CELLS_FOR_RIVALS)
        if test_table is not None:
            grades.append(grading.grade_on_table(model, test_table))
        elif estimate and (grade := grading.grade_by_refitting(job, model)):
            grades.append(grade)
        model = replace(
            model, record=replace(model.record, grades=[*grades, grading.grade_on_training_rows(job, model)])
        )
    if report is not None:
        from treewright.reports import report as write_report

        write_report(model, report, test_table, lang=lang)
    if output is not None:
        model.save(output)
    print(
        summary.describe_data(model, table.notes),
        summary.describe_tree(model, lang),
        summary.describe_fit(model),
        sep="\n\n",
        flush=True,
    )
    for path in outputs:
        note(f"Saved {path}")
