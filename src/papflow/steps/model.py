"""Gather the run that ships into a self-contained folder, with a model card."""

from pathlib import Path

from papflow.data.roles import roles
from papflow.files import read_json
from papflow.inference.folder import UNCERTAIN_BELOW, with_local_names, write_folder
from papflow.report.cards import model_card
from papflow.steps.job import Job, run


def main(job: Job) -> None:
    args, folder = job.args, job.out / "public"
    counts = {
        role: len(rows) for role, rows in roles(job.column("fold"), args["run"])._asdict().items()
    }
    about = {key: args["facts"][key] for key in ("classes", "abnormal")}
    about |= {"method": args["method"], "images": counts, "data_digest": args["digest"]}
    about |= {key: args[key] for key in ("seed", "versions")}
    recipe, files = with_local_names(args["recipe"])
    about |= {"uncertain_below": UNCERTAIN_BELOW, "recipe": recipe}
    write_folder(folder, "classifier", about, files)
    record = read_json(Path(args["evaluation"], "evaluation.json"))
    (folder / "README.md").write_text(model_card(args, record, counts), encoding="utf-8")


if __name__ == "__main__":
    run(main)
