"""Train and run each raw-text system as a process of its own, on one set's files."""

import gzip
import json
import shutil
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path

import annif_system
import datasets
import harness
from harness import OURS
from landmarkxc.io.vocabulary import read_vocabulary
from landmarkxc.model.encoding import Encoding
from timing import best_time

# Each of our variants, and what it adds to `landmarkxc train`.
OWN = {
    OURS: [],
    f"{OURS}-no-rerank": ["--no-rerank"],
    f"{OURS}-no-landmarks": ["--landmarks", "0"],
    f"{OURS}-accurate": ["--preset", "accurate"],
    f"{OURS}-encoder": ["--preset", "accurate", "--encoder"],
    f"{OURS}-no-vocabulary": [],
}
# Annif takes one language. Most of TIB-SID's subjects are named in German alone.
LANGUAGES = {"tib-sid": "de"}
ENCODERS = {
    "en": "sentence-transformers/all-MiniLM-L6-v2",
    "de": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}


def write_documents(path, texts, label_lists=None, count=None):
    """Write JSON Lines with ids, going round the texts until there are `count`."""
    fields = [f'"text": {json.dumps(text, ensure_ascii=False)}' for text in texts[:count]]
    for i, labels in enumerate(label_lists or []):
        fields[i] += f', "labels": {json.dumps(labels)}'
    with path.open("w", encoding="utf-8") as file:
        rows = enumerate(islice(cycle(fields), count or len(fields)))
        file.writelines(f'{{"id": "{i}", {row}}}\n' for i, row in rows)
    return path


class TextSet:
    """One set's files in a scratch folder, each written when a system first needs it."""

    def __init__(self, name, folder, args):
        self.name, self.folder, self.args = name, folder, args
        self.texts, self.lists, self.test_texts, self.test_lists = datasets.load_texts(
            name, args.data_dir
        )
        self.vocabulary = datasets.vocabulary_file(name, args.data_dir)
        self.language = LANGUAGES.get(name, "en")
        self.annif_usage = {}  # of training each project, which the ensemble reuses

    @cached_property
    def names(self):
        """Each concept's name. A training label outside the vocabulary is its own name.

        Annif would drop such a label, and PubMedQA's include the common "Female" and "Male".
        """
        names = {label: label.replace("-", " ") for label in datasets.label_columns(self.lists, [])}
        if self.vocabulary:
            found = read_vocabulary(self.vocabulary)
            names.update(zip(found.ids, found.names[found.language], strict=True))
        return names

    @cached_property
    def train_file(self):
        return write_documents(self.folder / "train.jsonl", self.texts, self.lists)

    @cached_property
    def named_train_file(self):
        """For peers that take no vocabulary: one more row for each trained label, with its name."""
        named = datasets.label_columns(self.lists, [])
        texts, lists = [self.names[label] for label in named], [[label] for label in named]
        return write_documents(self.folder / "named.jsonl", self.texts + texts, self.lists + lists)

    @cached_property
    def test_file(self):
        return write_documents(self.folder / "test.jsonl", self.test_texts)

    @cached_property
    def annif_folder(self):
        """Annif's projects with the vocabulary loaded. That step is cached, and is not timed."""
        cache = self.args.work_dir / "annif" / datasets.folder_of(self.name)
        if not cache.exists():
            if self.vocabulary and ".rdf" in self.vocabulary.suffixes:
                source = self.folder / "vocabulary.rdf"
                source.write_bytes(gzip.decompress(self.vocabulary.read_bytes()))
            else:
                source = self.folder / "vocabulary.tsv"
                lines = (
                    f"<{annif_system.uri_of(id)}>\t{name}\n" for id, name in self.names.items()
                )
                source.write_text("".join(lines), "utf-8")
            (loaded := self.folder / "loaded").mkdir()
            python = harness.interpreter("annif", self.args.work_dir)
            harness.measure(python, annif_system.__file__, loaded, self.language, source)
            cache.parent.mkdir(exist_ok=True)
            loaded.rename(cache)
        return Path(shutil.copytree(cache, self.folder / "annif"))


class Job:
    """One system's model of one set. `train` and `tag` return what their process used."""

    def __init__(self, system, data):
        self.system, self.data, self.extras = system, data, {}
        self.model, self.output = data.folder / system, data.folder / "tags.jsonl"
        python = harness.interpreter(system, data.args.work_dir)
        self.worker = [python, harness.HERE / "text_systems.py"]

    def train(self):
        return self._train(self.system, self.data.named_train_file)

    def _train(self, system, documents):
        command = [*self.worker, system, "train", self.model, documents]
        return harness.best_usage(*command, cap=self.data.args.cap)

    def run(self, verb, documents):
        return harness.best_usage(
            *self.worker, self.system, verb, self.model, documents, self.output
        )

    def tag(self, documents):
        return self.run("tag", documents)

    def sizes(self):
        return harness.sizes_of(self.system, self.model)


class OwnJob(Job):
    def train(self, *more):
        data, flags = self.data, [*OWN[self.system], *more]
        if data.vocabulary and not self.system.endswith("no-vocabulary"):
            flags += ["--vocabulary", data.vocabulary]
        return self._command("train", data.train_file, "-o", self.model, *flags)

    def tag(self, documents):
        return self._command("tag", self.model, documents, "-o", self.output)

    def _command(self, *arguments):
        return harness.best_usage(*harness.COMMAND, *arguments, "--threads", self.data.args.threads)


class EncoderJob(OwnJob):
    def train(self):
        """Train from an empty cache of vectors, and again from the full one."""
        data = self.data
        name, cache = ENCODERS[data.language], data.args.work_dir / "vectors" / data.name
        encoding = Encoding.choose(name, None)
        encoding.vectors(data.test_texts[:64], data.args.threads)  # fetches and converts it, once
        seconds, _ = best_time(
            lambda: encoding.vectors(data.test_texts, data.args.threads), budget=4
        )
        shutil.rmtree(cache, ignore_errors=True)
        usage = super().train(name, "--encoder-cache", cache)
        again = super().train(name, "--encoder-cache", cache)
        self.extras = {
            "cached_train_seconds": again["seconds"],
            "bare_document_seconds": seconds / len(data.test_texts),
        }
        return usage

    def _command(self, *arguments):
        return harness.measure(*harness.COMMAND, *arguments, "--threads", self.data.args.threads)


class AnnifJob(Job):
    def __init__(self, system, data):
        super().__init__(system, data)
        self.model, project = data.annif_folder, system.removeprefix("annif-")
        self.projects = ("mllm", "omikuji") if project == "ensemble" else (project,)

    def train(self):
        """The ensemble is not trained, and costs what its two sources do."""
        known = self.data.annif_usage
        for project in self.projects:
            if project not in known:
                known[project] = self._train(f"annif-{project}", self.data.train_file)
            if known[project] is None:
                return None
        used = [known[project] for project in self.projects]
        return {key: sum(each[key] for each in used) for key in ("seconds", "cpu_seconds")}

    def sizes(self):
        folders = [self.model / "vocabs", *(self.model / "projects" / p for p in self.projects)]
        spare = {
            file for pattern in annif_system.TRAINING_FILES for file in self.model.glob(pattern)
        }
        return harness.sizes_of(self.system, *folders, without=spare)


def job_for(system, data):
    if system == f"{OURS}-encoder":
        return EncoderJob(system, data)
    kind = OwnJob if system in OWN else AnnifJob if system.startswith("annif") else Job
    return kind(system, data)
