"""The steps of rules/segment.smk: the U-Net, and both segmenters' scores."""

from pathlib import Path

from papflow.specs.steps import About, Masks, Run, ScoreSegmenter, SegmenterFolder, Shipped, Unet
from workflow.engine.keys import Step
from workflow.plan.context import Context, tested
from workflow.plan.data import resized

_MASKS = ["digest", "mask_digest", "has_mask"]


def unets(study: Context) -> dict[Run, Path]:
    own = study.settings.segmenter
    if not (own.train and study.dataset.segmentable):
        return {}
    masks = study.add(Masks(own.size), "", _MASKS, size=study.dataset.images * own.size**2)
    networks = {}
    for run in study.runs(None):
        inputs = Unet(
            images=resized(study, own.size, []),
            masks=masks / "masks.npy",
            backbone=own.backbone,
            outputs=own.outputs,
            weights=study.weights(own.backbone),
            size=own.size,
            run=run,
            epochs=own.epochs,
            learning_rate=own.learning_rate,
            seed=study.seed,
        )
        networks[run] = study.add(inputs, f"run {run}", ["fold", "has_mask"], 2e7) / "unet.onnx"
    return networks


def segmenter_scores(study: Context, networks: dict[Run, Path]) -> dict[str, Path]:
    """Both on the same test rows."""
    runs = tested(list(networks))
    segmenters = {
        "U-Net": ScoreSegmenter({run: networks[run] for run in runs}),
        "GrabCut": ScoreSegmenter(dict.fromkeys(runs)),
    }
    columns = [*_MASKS, "fold", "sample"]
    return {name: study.add(one, name, columns).path for name, one in segmenters.items() if runs}


def segmenter_folder(study: Context, networks: dict[Run, Path], about: About) -> Step:
    run = list(networks)[-1]
    shipped = Shipped(about, run, [study.shown(study.settings.segmenter.backbone)])
    return study.add(SegmenterFolder(shipped, networks[run]), "", ["fold", "has_mask"], size=2e7)
