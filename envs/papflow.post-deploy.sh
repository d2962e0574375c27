#!/usr/bin/env bash
# Install the locked libraries. papflow itself is run from the checkout, so edits take effect.
set -euo pipefail
# shellcheck disable=SC2086  # PAPFLOW_EXTRAS is no word or two
UV_PROJECT_ENVIRONMENT="$CONDA_PREFIX" uv sync --project "$PAPFLOW_HOME" \
    --python "$CONDA_PREFIX/bin/python" --frozen --inexact --no-dev --no-install-project \
    --extra papers $PAPFLOW_EXTRAS
