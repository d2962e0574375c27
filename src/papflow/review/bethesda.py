"""The Bethesda System's words for a model's classes, and the categories that it lacks."""

from papflow.data.grades import standard_grade

TERMS = {
    "NILM": "negative for intraepithelial lesion or malignancy",
    "ASC-US": "atypical squamous cells of undetermined significance",
    "LSIL": "low-grade squamous intraepithelial lesion",
    "ASC-H": "atypical squamous cells, cannot exclude HSIL",
    "HSIL": "high-grade squamous intraepithelial lesion",
    "SCC": "squamous cell carcinoma",
    "AGC": "atypical glandular cells",
    "AIS": "endocervical adenocarcinoma in situ",
    "Adenocarcinoma": "endocervical, endometrial or other",
}


def labels(classes: list[str]) -> list[dict[str, object]]:
    """All that a reader can call a cell: the model's classes, then the other categories."""
    by_grade = {standard_grade(short): short for short in TERMS}
    grades = [standard_grade(name) for name in classes]
    # Two kinds of normal cell must keep their own names.
    own = [
        (name, by_grade.get(grade, name) if grades.count(grade) == 1 else name)
        for name, grade in zip(classes, grades, strict=True)
    ]
    unseen = [(short, short) for grade, short in by_grade.items() if grade and grade not in grades]
    return [
        {"name": name, "short": short, "term": TERMS.get(short, ""), "known": name in classes}
        for name, short in own + unseen
    ]
