"""Seeded, generated inputs for the interface table, built only when a row asks for them."""

import csv
import gzip
import json
from functools import cached_property
from itertools import starmap

import numpy as np
from scipy import sparse

import datasets
import landmarkxc as lx
from landmarkxc.landmarks.select import select_landmarks

N_WORDS, N_LABELS, N_DENSE_LABELS, N_DIMENSIONS = 30_000, 1_000, 10_000, 128
FEWEST_ROWS = 40


def long_tailed(rng, count, shape):
    """Draw numbers below `count`, each about as likely as one over its rank."""
    return ((count + 1) ** rng.random(shape)).astype(int) - 1


class Workload:
    """Every input at one size. Rows, text length and labels in a row all follow `n_rows`."""

    def __init__(self, n_rows, folder):
        self.n_rows, self.folder = n_rows, folder
        folder.mkdir()
        rng = np.random.default_rng(0)
        labels = long_tailed(rng, N_LABELS, (n_rows, 3))
        signs = rng.integers(N_WORDS, size=(N_LABELS, 8))
        telling = signs[labels.repeat(3, axis=1), rng.integers(8, size=(n_rows, 9))]
        words = np.hstack([telling, long_tailed(rng, N_WORDS, (n_rows, 51))])
        self.texts = [" ".join(f"w{word}" for word in row) for row in words.tolist()]
        self.label_lists = [[f"tag{label}" for label in sorted(set(row))] for row in labels]

    @cached_property
    def tenth(self):
        return Workload(max(FEWEST_ROWS, self.n_rows // 10), self.folder / "tenth")

    @cached_property
    def vectoriser(self):
        return datasets.reference_vectoriser().fit(self.texts)

    @cached_property
    def X(self):
        return sparse.csr_array(self.vectoriser.transform(self.texts).sorted_indices())

    @cached_property
    def Y(self):
        return datasets.indicator(self.label_lists, datasets.label_columns(self.label_lists, []))

    @cached_property
    def landmarks(self):
        return select_landmarks(self.Y, min(100, self.Y.shape[1]))

    @cached_property
    def targets(self):
        return self.Y[:, np.sort(self.landmarks)]

    @cached_property
    def model(self):
        return lx.LandmarkClassifier(max_loss=None).fit(self.X, self.Y).model_

    @cached_property
    def weights(self):
        return self.model.direct.matrix().to_scipy()

    @cached_property
    def top(self):
        return self.model.predict_topk(self.X).indices

    @cached_property
    def text_model(self):
        return lx.Tagger().fit(self.texts, self.label_lists).model_

    @cached_property
    def data(self):
        return lx.read(self.file("jsonl"))

    @cached_property
    def long_texts(self):
        """Four documents, each a quarter of all the text."""
        return [" ".join(self.texts[start::4]) for start in range(4)]

    @cached_property
    def crowded_lists(self):
        """The first document has a label of its own for every four rows."""
        return [[f"own{i}" for i in range(self.n_rows // 4)], *self.label_lists[1:]]

    @cached_property
    def embeddings(self):
        """Signed dense rows near the sum of their labels' centres, and those labels."""
        rng = np.random.default_rng(1)
        labels = long_tailed(rng, N_DENSE_LABELS, (self.n_rows, 3))
        centres = rng.standard_normal((N_DENSE_LABELS, N_DIMENSIONS), np.float32)
        noise = rng.standard_normal((self.n_rows, N_DIMENSIONS), np.float32)
        return centres[labels].sum(axis=1) + noise, datasets.indicator(labels, range(len(centres)))

    @cached_property
    def dense_model(self):
        return lx.LandmarkClassifier().fit(*self.embeddings).model_

    @cached_property
    def model_file(self):
        self.text_model.save(path := self.folder / "model.lxc")
        return path

    @cached_property
    def concepts(self):
        """The labels, and five untrained concepts for each row, named by one to three words."""
        rng = np.random.default_rng(2)
        count = N_LABELS + 5 * self.n_rows
        words, lengths = rng.integers(N_WORDS, size=(count, 3)), rng.integers(1, 4, size=count)
        return {
            f"tag{at}": " ".join(f"w{word}" for word in row[:length])
            for at, (row, length) in enumerate(zip(words.tolist(), lengths, strict=True))
        }

    @cached_property
    def vocabulary_model(self):
        return lx.Tagger().fit(self.texts, self.label_lists, vocabulary=self.concepts).model_

    @cached_property
    def neighbours_model(self):
        return lx.Tagger(neighbours=True).fit(self.texts, self.label_lists).model_

    @cached_property
    def edited_model(self):
        return lx.edit(self.text_model, vocabulary=self.concepts)

    @cached_property
    def frame(self):
        import pandas

        return pandas.DataFrame({"text": self.texts})

    def file(self, suffix):
        path = self.folder / f"data.{suffix}"
        if not path.exists():
            _WRITERS[suffix](self, path)
        return path


def _write_jsonl(work, path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt") as file:
        for text, labels in zip(work.texts, work.label_lists, strict=True):
            print(json.dumps({"text": text, "labels": labels}), file=file)


def _write_table(work, path):
    with path.open("w", newline="") as file:
        writer = csv.writer(file, "excel" if path.suffix == ".csv" else "excel-tab")
        writer.writerow(["text", "labels"])
        writer.writerows(zip(work.texts, map("|".join, work.label_lists), strict=True))


def _write_parquet(work, path):
    import pyarrow.parquet

    table = pyarrow.table({"text": work.texts, "labels": work.label_lists})
    pyarrow.parquet.write_table(table, path)


def _write_fasttext(work, path):
    with path.open("w") as file:
        for text, labels in zip(work.texts, work.label_lists, strict=True):
            print(*(f"__label__{label}" for label in labels), text, file=file)


def _write_libsvm(work, path):
    from sklearn.datasets import dump_svmlight_file

    dump_svmlight_file(work.X, work.Y, str(path), multilabel=True)


def _write_arff(work, path):
    X = work.embeddings[0][:, :30]
    header = ["@relation 'generated: -C 10'"]
    header += [f"@attribute label{i} {{0,1}}" for i in range(10)]
    header += [f"@attribute feature{i} numeric" for i in range(X.shape[1])] + ["@data"]
    rows = np.hstack([X[:, :10] > 1, X])
    np.savetxt(path, rows, "%.5g", ",", header="\n".join(header), comments="")


def _write_json(work, path):
    rows = zip(work.texts, work.label_lists, strict=True)
    path.write_text(json.dumps([{"text": text, "labels": labels} for text, labels in rows]))


def _write_excel(work, path):
    import pandas

    labels = list(map("|".join, work.label_lists))
    pandas.DataFrame({"text": work.texts, "labels": labels}).to_excel(path, index=False)


def _write_folder(work, path):
    path.mkdir()
    for at, (text, labels) in enumerate(zip(work.texts, work.label_lists, strict=True)):
        (path / f"{at}.txt").write_text(text)
        (path / f"{at}.key").write_text("\n".join(labels))


def _write_concepts(work, path):
    skos = "http://www.w3.org/2004/02/skos/core#"
    line = "{}\t{}\n"
    if path.suffix == ".ttl":
        line = f'<http://example.org/{{}}> a <{skos}Concept>; <{skos}prefLabel> "{{}}"@en .\n'
    path.write_text("".join(starmap(line.format, work.concepts.items())))


_WRITERS = {
    "json": _write_json,
    "xlsx": _write_excel,
    "folder": _write_folder,
    "npz": lambda work, path: sparse.save_npz(path, work.X),
    "concepts.tsv": _write_concepts,
    "concepts.ttl": _write_concepts,
    "jsonl": _write_jsonl,
    "jsonl.gz": _write_jsonl,
    "csv": _write_table,
    "tsv": _write_table,
    "parquet": _write_parquet,
    "fasttext": _write_fasttext,
    "libsvm": _write_libsvm,
    "arff": _write_arff,
}
