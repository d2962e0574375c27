"""The conda environment: Python from conda-forge, and the libraries that uv.lock pins."""

import os
import shlex
from pathlib import Path

from papflow.io.files import atomic, digest_of, file_digest, user_cache
from papflow.specs.params import HOME


def environment(gpu: bool) -> Path:
    """Write the environment's files. Snakemake rebuilds it when their text changes."""
    pinned = [file_digest(HOME / name) for name in ("pyproject.toml", "uv.lock")]
    script = (HOME / "envs/papflow.post-deploy.sh").read_text()
    script += f"\n# Dependencies: {digest_of(pinned)}, GPU: {gpu}\n"
    # Passed by variable, so that every checkout with the same lock file shares one environment.
    os.environ["PAPFLOW_HOME"] = str(HOME)
    os.environ["PAPFLOW_EXTRAS"] = shlex.join(["--extra", "gpu"] if gpu else [])
    texts = {".yaml": (HOME / "envs/papflow.yaml").read_text(), ".post-deploy.sh": script}
    target = user_cache() / "envs" / digest_of(texts)[:16] / "papflow.yaml"
    for suffix, text in texts.items():
        with atomic(target.with_suffix(suffix)) as scratch:
            scratch.write_text(text)
    return target
