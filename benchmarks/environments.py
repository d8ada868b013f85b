"""Environments that only some rows need, and that are therefore installed on first use."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def environment_for(spec: Path) -> Path:
    """Has `./dev`'s own function install it into .tools, unless it is there. Gives its prefix."""
    prefix = ROOT / ".tools" / spec.stem
    script = 'root=$1; source "$root/scripts/environment.sh"; ensure_environment "$2" "$3"'
    if subprocess.run(["bash", "-c", script, "bash", ROOT, prefix, spec], check=False).returncode != 0:
        raise RuntimeError(f"could not install {spec}")
    return prefix.resolve()
