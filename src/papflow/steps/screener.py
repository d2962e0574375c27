"""Gather the detector and the classifier that ship into one folder, with a model card."""

from pathlib import Path

from papflow.data.roles import roles
from papflow.files import read_json
from papflow.inference.folder import with_local_names, write_folder
from papflow.report.cards import screener_card
from papflow.steps.job import Job, run


def main(job: Job) -> None:
    args, folder, facts = job.args, job.out / "public", job.args["facts"]
    record = read_json(Path(args["evaluation"], "evaluation.json"))
    sides = roles(job.column("fold"), args["run"])._asdict()
    counts = {role: len(rows) for role, rows in sides.items()}
    recipe, files = with_local_names(args["recipe"])
    files |= {"detector.onnx": args["network"], "detector.npz": args["head"]}
    recipe |= {"detector": "detector.onnx", "detector_head": "detector.npz"}
    recipe |= {"crop": facts["crop"], "mpp": facts["mpp"]}
    recipe["normal"] = len(facts["classes"]) - len(facts["abnormal"])
    recipe["threshold"] = record["screening"]["thresholds"][str(args["run"])]
    about = {key: facts[key] for key in ("classes", "abnormal")} | {"recipe": recipe}
    about |= {"method": args["method"], "images": counts, "data_digest": args["digest"]}
    about |= {key: args[key] for key in ("seed", "versions")} | {"figures": record["screening"]}
    write_folder(folder, "screener", about, files)
    (folder / "README.md").write_text(screener_card(args, record, counts), encoding="utf-8")


if __name__ == "__main__":
    run(main)
