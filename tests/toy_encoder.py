"""An encoder without a network: the sum of a fixed random vector for each word."""

import re
import zlib

import numpy as np

MARK = "ü"
"""A word that ends with this means the same as without it: a second language."""


def translated(text):
    """Return the text in words that no training text holds, even in part."""
    return re.sub(r"\w+", lambda word: word[0].encode().hex() + MARK, text.lower())


class ToyEncoder:
    def __init__(self, model="plain", width=96):
        self.model, self.width = model, width
        self.seen = []

    def encode(self, texts, context):
        self.seen += texts
        vectors = np.zeros((len(texts), self.width), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text[:2000].lower()):
                meaning = bytes.fromhex(word[:-1]) if word.endswith(MARK) else word.encode()
                random = np.random.default_rng(zlib.crc32(self.model.encode() + meaning))
                vector += len(meaning) * random.standard_normal(self.width)
        return vectors

    def options(self):
        return {"model": self.model, "width": self.width}

    def fingerprint(self):
        return f"toy-{self.model}-{self.width}"


def register(folder, monkeypatch):
    """Install it as the encoder `toy` of the distribution `toy-words`."""
    info = folder / "site" / "toy_words-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: toy-words\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[landmarkxc.encoders]\ntoy = toy_encoder:ToyEncoder\n")
    monkeypatch.syspath_prepend(info.parent)
