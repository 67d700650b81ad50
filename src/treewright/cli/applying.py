"""The commands that apply a model."""

from treewright.cli.app import Data, ModelFile, Output, Reading, app, given
from treewright.options import Spellings


@app.command(sort_key=4)
def predict(
    model: ModelFile,
    data: Data,
    /,
    *,
    output: Output = None,
    spellings: Spellings | None = None,
    reading: Reading = None,
) -> None:
    """Score rows: keep their columns, and add prediction, probability_<class> and node.

    Parameters
    ----------
    output
        A .csv, .tsv, .xlsx or .parquet file. By default CSV goes to standard output.
    spellings
        Whether a level that differs from a known one only in letter case, width or spaces is merged with it.
    """
    from treewright.cli.scoring import score_file

    score_file(model, data, output, spellings, given(reading))
