"""The commands that judge a model: evaluate and report."""

from typing import Annotated

from cyclopts import Parameter

from treewright.cli.app import Data, Json, Language, ModelFile, Reading, app, given
from treewright.cli.terminal import announcing_compilation

Positive = Annotated[
    str | None, Parameter(help="The class that gains and lift are about. By default, the rarest in training.")
]


@app.command(sort_key=5)
def evaluate(
    model: ModelFile,
    data: Data,
    /,
    *,
    positive: Positive = None,
    frequency: str | None = None,
    weight: str | None = None,
    lang: Language = "en",
    json: Json = False,
    reading: Reading = None,
) -> None:
    """Measure a saved model on rows whose target is known: errors, gains and stability.

    Parameters
    ----------
    frequency
        The column that says how many rows each row stands for. By default the model's own, if the table has it.
    weight
        The column of relative weights. By default the model's own, if the table has it.
    """
    from treewright import evaluation
    from treewright.model.model import load

    with announcing_compilation():
        result = evaluation.evaluate(
            load(model), data, positive=positive, lang=lang, weight=weight, frequency=frequency, **given(reading)
        )
    print(result.to_json() if json else result)
