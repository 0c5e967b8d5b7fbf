# SPDX-License-Identifier: MIT
"""The folder of scripts/cache.sh, for tests that are started without it."""

import os
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "salvo"
