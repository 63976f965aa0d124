"""The raw-text peers behind one command line, each run inside its own environment.

    text_systems.py SYSTEM train MODEL DOCUMENTS
    text_systems.py SYSTEM tag MODEL DOCUMENTS OUT
    text_systems.py pecos-sklearn vectorise MODEL DOCUMENTS OUT    (seconds for a lone document)

Documents and tags are JSON Lines, as for `landmarkxc train` and `landmarkxc tag`.
"""

import json
import os
import pickle
import sys
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from scipy import sparse

import datasets
from annif_system import Annif
from matrix_systems import PECOS_HASHED, K, Pecos
from timing import best_time

BATCH = 4096


def ranked(scores, labels):
    """Yield each row of a sparse score matrix as (labels, scores), best first."""
    for start, stop in zip(scores.indptr[:-1], scores.indptr[1:], strict=True):
        order = start + np.argsort(-scores.data[start:stop])
        yield [labels[i] for i in scores.indices[order]], scores.data[order].tolist()


class PecosText2Text:
    def __init__(self):
        from pecos.apps.text2text.model import Text2Text

        self.kind = Text2Text

    def train(self, texts, label_lists, folder):
        labels = datasets.label_columns(label_lists, [])
        column = {label: str(i) for i, label in enumerate(labels)}
        with tempfile.TemporaryDirectory() as scratch:
            rows, items = Path(scratch, "rows.txt"), Path(scratch, "labels.txt")
            items.write_text("\n".join(labels) + "\n", "utf-8")
            with rows.open("w", encoding="utf-8") as file:
                for text, own in zip(texts, label_lists, strict=True):
                    file.write(f"{','.join(map(column.get, own))}\t{' '.join(text.split())}\n")
            default = {"type": "tfidf", "kwargs": {}}
            self.kind.train(str(rows), str(items), vectorizer_config=default).save(str(folder))

    def load(self, folder):
        model = self.kind.load(str(folder), is_predict_only=True, **PECOS_HASHED)
        return lambda texts: ranked(
            model.predict([text.replace("\n", " ") for text in texts], only_topk=K),
            model.output_items,
        )


class SklearnAndPecos:
    def __init__(self):
        self.pecos = Pecos(None, int(os.environ["OMP_NUM_THREADS"]))

    def train(self, texts, label_lists, folder):
        vectoriser = datasets.reference_vectoriser()
        labels = datasets.label_columns(label_lists, [])
        X = vectoriser.fit_transform(texts).sorted_indices()
        Y = sparse.csr_matrix(datasets.indicator(label_lists, labels))
        self.pecos.save(self.pecos.fit(X, Y), folder / "pecos")
        (folder / "features.pickle").write_bytes(pickle.dumps((vectoriser, labels)))

    def features(self, folder):
        return pickle.loads((folder / "features.pickle").read_bytes())

    def load(self, folder):
        vectoriser, labels = self.features(folder)
        model = self.pecos.load(str(folder / "pecos"), **PECOS_HASHED)
        return lambda texts: ranked(self.pecos.predict(model, vectoriser.transform(texts)), labels)


class LibMultiLabel:
    # One-vs-rest weights are dense: TIB-SID's would take over 100 GB.
    MOST_DENSE_WEIGHTS = 5e8

    def __init__(self):
        from libmultilabel import linear

        self.linear = linear

    def train(self, texts, label_lists, folder):
        preprocessor = self.linear.Preprocessor()
        data = {"data_format": "txt", "train": {"x": texts, "y": label_lists}}
        rows = preprocessor.fit_transform(data)["train"]
        fits = rows["x"].shape[1] * rows["y"].shape[1] < self.MOST_DENSE_WEIGHTS
        train = self.linear.train_1vsrest if fits else self.linear.train_tree
        model = train(rows["y"], rows["x"], verbose=False)
        self.linear.save_pipeline(str(folder), preprocessor, model)

    def load(self, folder):
        preprocessor, model = self.linear.load_pipeline(str(folder / "linear_pipeline.pickle"))

        def tag(texts):
            values = self.linear.predict_values(model, preprocessor.vectorizer.transform(texts))
            labels, scores = self.linear.get_topk_labels(values, preprocessor.label_mapping, K)
            return zip(labels.tolist(), scores.tolist(), strict=True)

        return tag


SYSTEMS = {
    "pecos-text2text": PecosText2Text,
    "pecos-sklearn": SklearnAndPecos,
    "libmultilabel": LibMultiLabel,
    **{f"annif-{project}": partial(Annif, project) for project in Annif.PROJECTS},
}


def seconds_each(call, texts):
    """Return the time of `call` on a list of one text."""
    return best_time(lambda: [call([text]) for text in texts], budget=1.0)[0] / len(texts)


def train(system, folder, rows):
    rows = list(rows)
    folder.mkdir(exist_ok=True)
    system.train([row["text"] for row in rows], [row["labels"] for row in rows], folder)


def tag(system, folder, rows, output):
    predict = system.load(folder)
    with open(output, "w", encoding="utf-8") as file:
        while batch := list(islice(rows, BATCH)):
            tags = predict([row["text"] for row in batch])
            for row, (labels, scores) in zip(batch, tags, strict=True):
                file.write(json.dumps({"id": row["id"], "labels": labels, "scores": scores}) + "\n")


def vectorise(system, folder, rows, output):
    vectoriser, _ = system.features(folder)
    Path(output).write_text(str(seconds_each(vectoriser.transform, [row["text"] for row in rows])))


def main(name, verb, model, documents, *output):
    action = {"train": train, "tag": tag, "vectorise": vectorise}[verb]
    with open(documents, encoding="utf-8") as lines:
        action(SYSTEMS[name](), Path(model), map(json.loads, lines), *output)


if __name__ == "__main__":
    main(*sys.argv[1:])
