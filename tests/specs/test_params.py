import pytest
import yaml

from papflow.specs.errors import PapflowError
from papflow.specs.params import HOME, override, read, validate
from papflow.specs.records import plain


def settings(*assignments):
    return validate(override(read(HOME / "params.yaml"), assignments))


@pytest.mark.parametrize(
    ("assignment", "named"),
    [
        ("split.fold=4", "split.fold: no such key. Did you mean 'folds'?"),
        ("split.folds=2", "split.folds"),
        ("split.by=patient", "split.by"),
        ("split.runs=6", "split.runs"),
        ("dat.source=x", "dat: no such key"),
        ("run=[progresive]", "Did you mean 'progressive'?"),
        ("run=probe", "run:"),
        ("methods.progressive.finetune.epoch=3", "methods.progressive.finetune.epoch:"),
        ("methods.progressive.finetune.dropout=1", "methods.progressive.finetune.dropout"),
        ("methods.progressive.finetune=null", "freeze_through"),
        ("methods.progressive.networks.vgg16.frozen=x", "networks.vgg16.frozen"),
        ("methods.colour.measure=[]", "methods.colour"),
        ("data.group_pattern=(", "data.group_pattern"),
        ("data.group_pattern=abc", "data.group_pattern"),
        ("seed", "KEY=VALUE"),
        ("seed.x=1", "seed"),
    ],
)
def test_a_wrong_setting_is_named(assignment, named):
    with pytest.raises(PapflowError) as error:
        settings(assignment)
    assert named in str(error.value)


def test_all_wrong_settings_are_listed_at_once():
    with pytest.raises(PapflowError, match=r"(?s)seed.*split\.by"):
        settings("seed=-1", "split.by=x")


def test_values_are_read_as_dvc_writes_them():
    params = settings(
        "methods.progressive.finetune.learning_rate=1e-5",
        "data.classes.drop=[no, yes, 3]",
        "split.runs=null",
        "split.folds=4.0",
    )
    assert params.methods["progressive"].finetune.learning_rate == 0.00001
    assert params.data.classes.drop == ["no", "yes", 3]
    assert params.split.runs is None
    assert repr(params.split.folds) == "4"


def test_a_copied_method_that_kept_its_name_is_refused(tmp_path):
    (tmp_path / "params.yaml").write_text("methods:\n  a: {}\n  a: {}\n")
    with pytest.raises(PapflowError, match="'a' is set twice"):
        read(tmp_path / "params.yaml")


def test_methods_copied_by_anchor_can_be_changed_apart(tmp_path):
    (tmp_path / "params.yaml").write_text("a: &a {pca: {variance: 1}}\nb: {<<: *a}\n")
    params = override(read(tmp_path / "params.yaml"), ["b.pca.variance=0.5"])
    assert (params["a"]["pca"], params["b"]["pca"]) == ({"variance": 1}, {"variance": 0.5})


def test_every_key_is_documented():
    def keys(schema):
        for key, rule in schema.get("properties", {}).items():
            yield key
            yield from keys(rule)
        yield from keys(more) if (more := schema.get("additionalProperties")) else ()

    text = (HOME / "docs/settings.md").read_text()
    schema = yaml.safe_load((HOME / "workflow/params.schema.yaml").read_text())
    assert [key for key in keys(schema) if f"{key}`" not in text and f"{key}." not in text] == []


def test_the_settings_that_a_run_writes_read_back_as_they_were():
    written = yaml.safe_dump(plain(settings("data.classes.merge={high: [HSIL, 3]}")))
    assert validate(yaml.safe_load(written)) == settings("data.classes.merge={high: [HSIL, 3]}")
