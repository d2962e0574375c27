"""Where a backbone's files are."""

from pathlib import Path

from papflow.files import user_path


def locate(name: str) -> Path:
    """A local file, or hf://OWNER/REPOSITORY/FILE, which is downloaded once."""
    if not name.startswith("hf://"):
        return user_path(name)
    from huggingface_hub import hf_hub_download

    owner, repository, file = name.removeprefix("hf://").split("/", 2)
    return Path(hf_hub_download(f"{owner}/{repository}", file))
