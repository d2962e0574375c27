from papflow.io.tables import write_csv
from tests.helpers import rows_of


def test_text_never_becomes_a_formula(tmp_path):
    rows = [["=a.png", "=1+1", -0.5], ["-b.png", '@x,"y"', float("nan")]]
    write_csv(tmp_path / "t.csv", ["path", "label", "mcc"], rows)
    assert rows_of(tmp_path / "t.csv") == [
        {"path": "./=a.png", "label": "'=1+1", "mcc": "-0.5"},
        {"path": "./-b.png", "label": '\'@x,"y"', "mcc": ""},
    ]
