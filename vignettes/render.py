"""Run the vignettes, and write each as Markdown with its printouts and figures.

With --check nothing is written, and the exit status says whether the committed text is current.
"""

import argparse
import contextlib
import difflib
import io
import sys
import tempfile
import warnings
from pathlib import Path
from unittest.mock import patch

import jupytext
import matplotlib.pyplot as plt

HERE = Path(__file__).resolve().parent


def render(script: Path, folder: Path) -> str:
    """Return the script's page, and save its figures under `folder`."""
    parts, scope, figures = [], {"__name__": "__main__"}, 0
    for cell in jupytext.read(script, fmt="py:percent").cells:
        if cell.cell_type == "markdown":
            parts.append(cell.source)
            continue
        with contextlib.redirect_stdout(io.StringIO()) as printed, patch.object(plt, "show"):
            exec(compile(cell.source, script.name, "exec"), scope)
        parts.append(f"```python\n{cell.source}\n```")
        if text := "\n".join(map(str.rstrip, printed.getvalue().rstrip().splitlines())):
            parts.append(f"```text\n{text}\n```")
        for number in plt.get_fignums():
            figures += 1
            name = f"figures/{script.stem}_{figures}.png"
            plt.figure(number).savefig(folder / name, dpi=100, metadata={"Software": None})
            parts.append(f"![{cell.metadata['title']}]({name})")
        plt.close("all")
    return "\n\n".join(parts) + "\n"


def is_current(script: Path) -> bool:
    """Compare a new rendering with the committed page, and print what differs."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "figures").mkdir()
        new = render(script, Path(scratch)).splitlines()
    page = script.with_suffix(".md")
    old = page.read_text(encoding="utf-8").splitlines()
    for line in difflib.unified_diff(old, new, page.name, "as it runs now", lineterm=""):
        print(line)
    return old == new


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check, scripts = parser.parse_args().check, sorted(HERE.glob("[0-9]*.py"))
    plt.switch_backend("agg")
    warnings.simplefilter("error")
    if check:
        return sum(not is_current(script) for script in scripts)
    for script in scripts:
        script.with_suffix(".md").write_text(render(script, HERE), encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
