"""Annif's MLLM and Omikuji back ends at their defaults, and their ensemble with equal weights.

The three projects share one folder. Before any is trained, this script loads the vocabulary:

    annif_system.py FOLDER LANGUAGE VOCABULARY
"""

import os
import sys
from pathlib import Path
from urllib.parse import quote, unquote

from matrix_systems import K

SCHEME = "urn:label:"  # Annif needs URIs, and some sets' ids hold spaces
STEMMERS = {"en": "english", "de": "german"}
# What Annif keeps for training again, and does not need for tagging.
TRAINING_FILES = ("*/*/*-train.*", "*/*/subjects.ttl", "*/*/subjects.dump.gz")
_PUNKT_FILES = ("collocations.tab", "sent_starters.txt", "abbrev_types.txt", "ortho_context.tab")


def uri_of(label):
    return label if label.startswith("http") else SCHEME + quote(label)


def label_of(uri):
    return unquote(uri.removeprefix(SCHEME)) if uri.startswith(SCHEME) else uri


def _registry(folder):
    from annif.registry import AnnifRegistry

    return AnnifRegistry(str(folder / "projects.cfg"), str(folder), init_projects=False)


class Annif:
    """Uses Annif as its `train` and `eval` commands do, with one job for each thread."""

    PROJECTS = ("mllm", "omikuji", "ensemble")

    def __init__(self, project):
        self.project, self.jobs = project, int(os.environ["OMP_NUM_THREADS"])

    def train(self, texts, label_lists, folder):
        from annif.corpus import Document, DocumentList, SubjectSet

        project = _registry(folder).get_project(self.project)
        number = project.subjects.by_uri
        documents = [
            Document(text, SubjectSet([number(uri_of(label)) for label in labels]))
            for text, labels in zip(texts, label_lists, strict=True)
        ]
        project.train(DocumentList(documents), jobs=self.jobs)

    def load(self, folder):
        from annif.corpus import Document, DocumentList
        from annif.parallel import ProjectSuggestMap, get_pool

        registry = _registry(folder)
        project = registry.get_project(self.project)
        project.initialize(parallel=True)
        suggest = ProjectSuggestMap(registry, [self.project], None, K, 0.0).suggest_batch
        jobs, pool_of = get_pool(self.jobs)
        pool = pool_of(jobs)  # ends with the process

        def tag(texts):
            batches = DocumentList(list(map(Document, texts))).doc_batches
            found = pool.map(suggest, batches, chunksize=1)
            for row in (list(row) for by_project, _ in found for row in by_project[self.project]):
                uris = [project.subjects[each.subject_id].uri for each in row]
                yield list(map(label_of, uris)), [float(each.score) for each in row]

        return tag


def main(folder, language, vocabulary):
    import annif.corpus  # noqa: F401, as annif.vocab cannot be imported before it
    from annif.vocab import VocabFileSKOS, VocabFileTSV

    # An untrained sentence splitter, so that Annif has nothing to download.
    punkt = Path(sys.prefix, "nltk_data", "tokenizers", "punkt_tab", "english")
    punkt.mkdir(parents=True, exist_ok=True)
    for name in _PUNKT_FILES:
        (punkt / name).touch()
    shared = f"language={language}\nvocab=subjects\nanalyzer=snowball({STEMMERS[language]})\n"
    sections = [f"[{name}]\nname={name}\nbackend={name}\n{shared}" for name in Annif.PROJECTS]
    Path(folder, "projects.cfg").write_text("".join(sections) + "sources=mllm,omikuji\n")
    is_tsv = vocabulary.endswith(".tsv")
    source = VocabFileTSV(vocabulary, language) if is_tsv else VocabFileSKOS(vocabulary)
    _registry(Path(folder)).get_vocab("subjects").load_vocabulary(source, force=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
