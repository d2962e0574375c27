"""Keep the terminal to what a user needs: progress, and the cause of a failure."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from papflow.io.files import EXPLAINED
from papflow.specs.errors import known_cause

# Snakemake has no switch for these. A job that fails gives its own cause.
_NOISE = re.compile(
    "Select jobs to execute|Execute |Assuming unrestricted|Building DAG|Using shell|"
    "Conda environments: ignored|DAG of jobs will be|Updating checkpoint|Shutting down|"
    "Exiting because a job|Complete log|Elapsed time|RuleException:\\s+CalledProcessError|"
    "WorkflowError:\\s+At least one job|Terminating processes on user request"
)


def worth_showing(record: logging.LogRecord) -> bool:
    return not _NOISE.match(str(record.msg))


@contextmanager
def plainly() -> Iterator[None]:
    """Snakemake would wrap the message in a traceback."""
    try:
        yield
    except Exception as error:
        if cause := known_cause(error):
            # Once jobs are running, Snakemake would also swallow the words of an exit.
            print(f"Error: {cause}", file=sys.stderr, flush=True)
            sys.exit(1)
        raise


def on_failure(rule: str) -> str:
    """Shell code for a job that ended before it could say why, with Snakemake's placeholders."""
    text = (
        f"Error in {rule}: it ended with status $status (137 is a kill, often for lack of memory). "
        "Run again to go on from here. $PWD/{log} ends: $(tail -n 1 {log})"
    )
    return f'status=$?; [ $status = {EXPLAINED} ] || echo "{text}" | tee -a {{log}}; exit 1'


def causes(logs: Path, since: float) -> list[str]:
    """What failed jobs said. On a cluster they said it to no terminal."""
    recent = [log for log in sorted(logs.glob("*/*.log")) if log.stat().st_mtime >= since]
    said = (
        re.search("^Error in .*", log.read_text(errors="replace"), re.M | re.S) for log in recent
    )
    return [match[0].strip() for match in said if match]
