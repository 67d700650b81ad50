"""Published trees whose data may not be shipped. TREEWRIGHT_PUBLISHED names the folder that holds the data."""

import os
from pathlib import Path

import pytest

import treewright as tw

pytestmark = pytest.mark.skipif("TREEWRIGHT_PUBLISHED" not in os.environ, reason="TREEWRIGHT_PUBLISHED is not set")
FOLDER = Path(os.environ.get("TREEWRIGHT_PUBLISHED", ""))


def test_id3_on_zhou_s_watermelons():
    model = tw.train(FOLDER / "watermelon.csv", "好瓜", algorithm="id3")
    assert list(model.record.set_aside) == ["编号"]
    assert dict(model.rules().to_table().select("if", "prediction").iter_rows()) == {
        "纹理 = 模糊": "否",
        "纹理 = 清晰 and 密度 <= 0.3815": "否",
        "纹理 = 清晰 and 密度 > 0.3815": "是",
        "纹理 = 稍糊 and 触感 = 硬滑": "否",
        "纹理 = 稍糊 and 触感 = 软粘": "是",
    }
