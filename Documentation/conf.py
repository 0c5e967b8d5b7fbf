# SPDX-License-Identifier: MIT
"""Sphinx settings. scripts/build-docs names the kernel tree that has the kernel-doc extension."""

import os
import sys
from pathlib import Path

kernel = Path(os.environ["SALVO_KERNEL_SOURCE"])
os.environ["srctree"] = str(kernel)  # noqa: SIM112
sys.path.insert(0, str(kernel / "Documentation/sphinx"))

project = "salvo"
extensions = ["kerneldoc"]
kerneldoc_srctree = str(Path(__file__).resolve().parent.parent)
exclude_patterns = ["performance-library.rst"]
highlight_language = "none"
primary_domain = "c"
html_show_copyright = False
html_theme_options = {"page_width": "1200px"}
