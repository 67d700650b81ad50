"""The model file as text, which is how the command saves a single-path model."""

import tempfile
from pathlib import Path

from treewright.model.model import Model


def to_json(model: Model) -> str:
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.json"))
        return path.read_text("utf-8")
