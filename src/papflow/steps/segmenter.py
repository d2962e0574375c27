"""Gather the U-Net that ships into a self-contained folder, with a model card."""

from pathlib import Path

from papflow.data.roles import roles
from papflow.files import read_json
from papflow.inference.folder import write_folder
from papflow.report.cards import segmenter_card
from papflow.steps.job import Job, run


def main(job: Job) -> None:
    args, folder, outlined = job.args, job.out / "public", job.column("outlined")
    sides = roles(job.column("fold"), args["run"])._asdict()
    counts = {role: int(outlined[rows].sum()) for role, rows in sides.items()}
    about = {"classes": ["background", "cytoplasm", "nucleus"], "images": counts}
    about |= {key: args[key] for key in ("seed", "versions")} | {"data_digest": args["digest"]}
    about["recipe"] = {"network": "unet.onnx"}
    write_folder(folder, "segmenter", about, {"unet.onnx": args["network"]})
    record = read_json(Path(args["evaluation"], "evaluation.json"))
    (folder / "README.md").write_text(segmenter_card(args, record, counts), encoding="utf-8")


if __name__ == "__main__":
    run(main)
