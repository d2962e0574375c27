"""The papflow command. Heavy libraries are imported by the subcommand that needs them."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from papflow.runtime import hardware
from papflow.specs.errors import PapflowError, known_cause

app = typer.Typer(
    help="Classify, segment and screen Pap smear images. A research tool, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _scale(text: str) -> object:
    return typer.Option(min=0.001, max=100, help=text)


Data = Annotated[
    str,
    typer.Argument(
        help="A folder, a sample sheet, demo, demo-cases, sipakmed, lbc, herlev or cric."
    ),
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as split.by=image."),
]
Methods = Annotated[
    list[str] | None, typer.Option(help="A method; repeat to compare. Default: recommended.")
]
Images = Annotated[list[Path], typer.Argument(help="Files, or folders to search.")]
Scale = Annotated[float | None, _scale("Microns per pixel, for images that don't say.")]
Force = Annotated[
    bool,
    typer.Option("--force-mpp", help="Ignore the scale that files state, and use --mpp if given."),
]
DeviceName = Annotated[str, typer.Option(help="auto, for a GPU if there is one, or cpu.")]
ParamsFile = Annotated[
    Path | None, typer.Option("--params", help="Start from this params.yaml, not the defaults.")
]


@app.command()
def check(
    data: Data, method: Methods = None, settings: Changes = None, params: ParamsFile = None
) -> None:
    """Count and audit a data set, without training anything."""
    from papflow.commands.launch import settle
    from papflow.data import audit
    from papflow.data.samples import build_samples
    from papflow.data.sources import has_slides
    from papflow.specs.steps import ListSamples

    study = settle(data, method or [], settings or [], params)
    diagnoses = bool(study.case_methods) or (not method and has_slides(study.data))
    inputs = ListSamples(study.data, study.split, study.seed, diagnoses)
    samples = build_samples(inputs, hardware.cores())
    print(audit.describe(samples, study.split.by))
    if samples.problems:
        raise PapflowError(audit.refusal(samples))
    if study.case_methods:
        study.require_fit_for(int(samples.table["is_slide"].sum()))
    print(f"The data is ready to use{', with --method cases' * diagnoses}.")


@app.command()
def run(
    data: Data,
    out: Annotated[Path, typer.Option(help="The results folder.")],
    snakemake_args: Annotated[
        list[str] | None, typer.Argument(help="After --, passed on to Snakemake.")
    ] = None,
    method: Methods = None,
    settings: Changes = None,
    params: ParamsFile = None,
    cores: Annotated[
        int | None, typer.Option(min=1, help="Default: all; 8 a job on Slurm.")
    ] = None,
    slurm: Annotated[bool, typer.Option("--slurm", help="Run each step as a Slurm job.")] = False,
) -> None:
    """Train and evaluate; write a report and a model."""
    from papflow.commands.launch import launch, settle

    study = settle(data, method or [], settings or [], params)
    profile = "slurm" if slurm else "default"
    cores = cores or (None if slurm else hardware.cores())
    raise typer.Exit(launch(study, out, cores, profile, snakemake_args or []))


@app.command()
def fetch(method: Methods = None, settings: Changes = None, params: ParamsFile = None) -> None:
    """Download the weights that a study needs, for machines with no network."""
    from papflow.commands.fetch import fetch_weights
    from papflow.commands.launch import settle

    fetch_weights(settle("demo", method or [], settings or [], params))


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(help="A model folder, such as results/models/METHOD.")],
    images: Annotated[list[Path], typer.Argument(help="Files, folders or sample sheets.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    mpp: Scale = None,
    force_mpp: Force = False,
    device: DeviceName = "auto",
) -> None:
    """Classify new images with a trained model."""
    from papflow.data.inputs import GivenScale, find_images
    from papflow.data.sheet import is_only_text
    from papflow.inference import patients
    from papflow.inference.predict import Model
    from papflow.inference.table import drop_ours, require_ours, write_predictions
    from papflow.runtime.parallel import one_thread_each
    from papflow.runtime.progress import Progress
    from papflow.screen.cases import find_case_files, is_sheet

    loaded = Model(model, device=device)
    require_ours(out)
    given, by_case = GivenScale(mpp, force_mpp), patients.table_beside(out)
    if any(is_sheet(one) and not is_only_text(one) for one in images):
        require_ours(by_case, patients.FIRST + patients.LAST)
        listed, skipped = find_case_files(images)
        files = {one.file: GivenScale(one.mpp, True) if one.mpp else given for one in listed}
    else:
        listed, (found, skipped) = [], find_images(images)
        files = dict.fromkeys(found, given)
    with one_thread_each():
        answers = list(Progress(len(files), print).over(loaded.scaled(files.items())))
    write_predictions(out, loaded.classes, zip(files, answers, strict=True))
    _wrote(out, Counter(answer.status for answer in answers), skipped)
    if listed:
        patients.write_patients(by_case, loaded, list(zip(listed, answers, strict=True)))
        print(f"Wrote {by_case}, with a result for each case.")
    else:
        drop_ours(by_case)


@app.command()
def segment(
    images: Images,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    model: Annotated[
        Path | None, typer.Option(help="A study's models/segmenter. Default: superpixel GrabCut.")
    ] = None,
    mpp: Scale = None,
    force_mpp: Force = False,
    device: DeviceName = "auto",
) -> None:
    """Outline and measure the cell and its nucleus in images of one cell each."""
    from papflow.data.inputs import GivenScale, find_images
    from papflow.io.files import claim_out
    from papflow.models.formats import read_segmenter
    from papflow.runtime.device import choose_device
    from papflow.segment.batch import segment_files
    from papflow.segment.segmenters import Segmenter

    unet = read_segmenter(model) if model else None
    files, skipped = find_images(images)
    chosen = choose_device(device if unet else "cpu", hardware.cores())
    segmenter, name = (
        Segmenter(unet.network if unet else None, chosen),
        unet.checksum if unet else "GrabCut",
    )
    with claim_out(out, "segment", images):
        statuses = segment_files(files, out, name, segmenter, GivenScale(mpp, force_mpp))
        _wrote(out / "cells.csv", statuses, skipped)


@app.command()
def screen(
    model: Annotated[
        str, typer.Argument(help="starter, or a study's models/screener or models/cases.")
    ],
    scans: Annotated[list[Path], typer.Argument(help="Fields, slides, folders or sample sheets.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    mpp: Scale = None,
    force_mpp: Force = False,
    device: DeviceName = "auto",
    model_mpp: Annotated[
        float | None, _scale("That of the model's training fields, if they had none.")
    ] = None,
    preparation: Annotated[
        Literal["liquid", "conventional"], typer.Option(help="How the slides were made.")
    ] = "liquid",
    min_field_cells: Annotated[
        int, typer.Option(min=0, help="A case of fields needs so many readable cells.")
    ] = 5,
    min_slide_cells: Annotated[
        int | None,
        typer.Option(min=0, help="And a slide so many. Default: 5000; conventional, 8000."),
    ] = None,
    max_flags: Annotated[
        int | None, typer.Option(min=1, help="Cells to flag in a case. Default: 90, or --gallery.")
    ] = None,
    gallery: Annotated[int, typer.Option(min=1, help="Flagged cells to show for a case.")] = 60,
    slurm: Annotated[
        bool, typer.Option("--slurm", help="Search each slide or batch of fields as a Slurm job.")
    ] = False,
    profile: Annotated[
        Path | None, typer.Option(help="Or as the Snakemake profile in this folder says.")
    ] = None,
) -> None:
    """Find, rank and show the suspicious cells in fields and slides."""
    from papflow.data.inputs import GivenScale
    from papflow.io.files import claim_out
    from papflow.io.outputs import staged
    from papflow.models.formats import open_screener
    from papflow.review.page import Page
    from papflow.runtime.device import choose_device
    from papflow.screen.cases import find_case_files
    from papflow.screen.export import write_cases
    from papflow.screen.folder import Screened
    from papflow.screen.screener import Screener
    from papflow.screen.summary import MOST_FLAGS, SLIDE_CELLS, Rules

    loaded, given, jobs = open_screener(model, model_mpp), GivenScale(mpp, force_mpp), None
    if slurm or profile:
        from papflow.commands.archive import Jobs

        jobs = Jobs(model, loaded, given, device, profile, out).search
    screener = Screener(loaded.recipe, choose_device("cpu" if jobs else device, hardware.cores()))
    files, skipped = find_case_files(scans)
    slide_cells = SLIDE_CELLS[preparation] if min_slide_cells is None else min_slide_cells
    rules = Rules(min_field_cells, slide_cells, max_flags or max(gallery, MOST_FLAGS))
    with claim_out(out, "screen", scans):
        screened = Screened(screener, loaded.checksum, files, given, out, jobs)
        page = Page(loaded, gallery, screened.journals)
        with staged(out) as new:
            cases = write_cases(new, screener, screened, rules, page.add)
            page.write(new / "review.html", cases, rules.most_flags)
            screened.record(new)
        screened.drop_unused_journals()
        _wrote(out / "review.html", Counter(case.status for case in cases), skipped)


def _wrote(table: Path, statuses: Counter[str], skipped: int) -> None:
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    others = f" Skipped {skipped} masks, notes, system files and parts of slides." * bool(skipped)
    print(f"Wrote {table}: {counts}.{others}")


@app.command()
def prune(results: Annotated[Path, typer.Argument(help="A results folder.")]) -> None:
    """Delete stored steps that the folder's last finished study did not use."""
    from papflow.io import results as folder

    print(folder.prune(results))


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # for file names
    try:
        app()
    except Exception as error:
        if cause := known_cause(error):
            sys.exit(f"Error: {cause}")
        raise
