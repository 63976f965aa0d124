"""Lets a NumPy twin use the tuned constants of the C++ that it mirrors."""

import re
from pathlib import Path

CPP = Path(__file__).parent.parent / "cpp"


def constants(files, names):
    source = "".join(path.read_text(encoding="utf-8") for path in CPP.glob(files))
    return [float(re.search(rf"\b{name} = ([\d.e-]+)", source)[1]) for name in names.split()]
