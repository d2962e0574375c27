"""Where a backbone's files are."""

from pathlib import Path

from papflow.io.files import user_path
from papflow.specs.errors import PapflowError, known_cause


def locate(name: str) -> Path:
    """A local file, or hf://OWNER/REPOSITORY/FILE, which is downloaded once."""
    from huggingface_hub import hf_hub_download

    try:
        if not name.startswith("hf://"):
            return user_path(name).resolve(strict=True)
        owner, repository, file = name.removeprefix("hf://").split("/", 2)
        return Path(hf_hub_download(f"{owner}/{repository}", file))
    except Exception as error:  # the hub and its HTTP library each have their own
        raise unusable(name, error) from error


def unusable(name: str, error: Exception) -> PapflowError:
    cause = known_cause(error) or " ".join(str(error).split())[:300].rstrip(".") + (
        ". Check its name, its input size and the network connection. For a machine with no "
        "network, first run 'papflow fetch' on one that has."
    )
    return PapflowError(f"Cannot use the backbone '{name}'. {cause}")
