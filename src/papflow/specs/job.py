"""The file by which the workflow tells a step what to do."""

from dataclasses import dataclass
from pathlib import Path


@dataclass
class JobFile:
    title: str
    inputs: object  # the rule's record from specs/steps.py, as plain values
    upstream: dict[str, list[Path]]  # the folders that it reads, by the rule that makes them
    columns: list[str]  # all that it may read of the sample table
    code: str  # a digest of the code and the libraries that can change its result
    sources: dict[str, str]  # digests of those files, to notice an edit while the study runs
    always: bool  # it runs even if it is finished
    afresh: bool  # it was forced, or an input was, so it takes nothing from earlier stores
    results: Path
    out: Path
    samples: Path
    log: Path
    spare: Path | None  # for a second name of its files
