"""Runs the examples of README.md and docs/, page by page, on generated files.

A block that follows a line `<!-- not run -->` is left out. Python blocks start with `lx`,
`X`, `Y`, `texts` and `label_lists`.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import helpdesk
import landmarkxc as lx
from helpdesk import LABELS, NEW_LABELS, NEW_TEXTS, TEXTS, write_features, write_jsonl
from landmarkxc.cli import COMMANDS, main
from landmarkxc.demo import generate

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
OPTION = re.compile(r"--[\w-]+")
OUTSIDE = re.compile(r"\b(pip|uv|git|pytest|dask) |--scheduler|\.ci/|benchmarks/")


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(kind, code) for skip, kind, code in blocks if kind in ("python", "sh") and not skip]


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """Return the anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def write_files():
    for name in ("docs", "train"):
        write_jsonl(Path(f"{name}.jsonl"), TEXTS, LABELS)
    for name in ("new", "test", "validation"):
        write_jsonl(Path(f"{name}.jsonl"), NEW_TEXTS, NEW_LABELS)
    write_jsonl(Path("more.jsonl"), *generate(100, seed=3))
    X, Y = helpdesk.features()
    write_features(Path("train.txt"), X[:300], Y[:300])
    write_features(Path("test.txt"), X[300:], Y[300:])
    Path("names.tsv").write_text("billing\tBills and payments\n")
    Path("subjects.tsv").write_text("billing\tBills\nprinter\tPrinters\nscanner\tScanners\n")
    helpdesk.model().save("model.lxc")


def run_shell(code):
    """Run plain commands in this process, which is much faster, and the rest through a shell."""
    for line in code.replace("\\\n", " ").splitlines():
        assert not OUTSIDE.search(line), f"put <!-- not run --> before the block with: {line}"
        words = shlex.split(line, comments=True)
        if words[:1] == ["landmarkxc"] and not re.search(r"[|&<>*$;]", line):
            assert main(words[1:]) == 0, line
        elif words:
            program = f'landmarkxc() {{ {shlex.quote(sys.executable)} -m landmarkxc "$@"; }}'
            subprocess.run(["bash", "-eo", "pipefail", "-c", f"{program}\n{line}"], check=True)


@pytest.mark.skipif(os.name != "posix" or not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files()
    X, Y = helpdesk.features()
    namespace = {"__name__": "__main__", "lx": lx, "X": X, "Y": Y}
    namespace |= {"texts": TEXTS, "label_lists": LABELS}
    for kind, code in examples(page):
        if kind == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            run_shell(code)


def test_the_subject_guide_suggests_its_untrained_concept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (_, collection), (_, training), *_ = examples(ROOT / "docs" / "subject-indexing.md")
    exec(collection, {})
    run_shell(training)
    [[(label, score)]] = lx.load("subjects.lxc").tag(["the scanner will not start"], k=1)
    assert label == "http://example.org/scanner"
    assert score > 0.5


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_documented(command, capsys):
    main([command, "--help"])
    usage = capsys.readouterr().out.partition("\n\n")[0]
    pages = prose(ROOT / "docs" / "cli.md") + prose(ROOT / "docs" / "options.md")
    assert f"## {command}\n" in pages
    assert set(OPTION.findall(usage)) <= set(OPTION.findall(pages))


def test_every_setting_is_documented():
    page = prose(ROOT / "docs" / "options.md")
    assert set(lx.Tagger().get_params()) <= set(re.findall(r"`(\w+)`", page))


def test_no_option_is_tabled_twice():
    cells = re.findall(r"^\| (`-[^|]*)", "".join(map(prose, PAGES)), re.MULTILINE)
    counts = Counter(option for cell in cells for option in OPTION.findall(cell))
    assert counts
    assert [option for option, count in counts.items() if count > 1] == []


def test_every_public_name_exists_and_is_documented():
    page = (ROOT / "docs" / "python-api.md").read_text(encoding="utf-8")
    assert all(callable(getattr(lx, name)) for name in lx.__all__)
    assert set(lx.__all__) <= set(re.findall(r"\w+", page))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
