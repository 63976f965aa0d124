"""Train, tag and evaluate through the command line, and check the tags: an install's acceptance.

It stays in one process, so that an emulator sees all of it.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

from landmarkxc.cli import main


def write_documents(path, count, rng):
    """Generate documents in which each of two topics leaves three of its own words."""
    topics = [rng.sample(range(40), 2) for _ in range(count)]
    label_lists = [[f"topic{topic}" for topic in own] for own in topics]
    with path.open("w") as file:
        for own, labels in zip(topics, label_lists, strict=True):
            words = [f"sign{topic}x{rng.randrange(5)}" for topic in own * 3]
            words += [f"filler{rng.randrange(300)}" for _ in range(10)]
            print(json.dumps({"text": " ".join(words), "labels": labels}), file=file)
    return label_lists


def run(*arguments):
    if status := main(list(map(str, arguments))):
        sys.exit(status)


with tempfile.TemporaryDirectory() as folder:
    train, test, model, tags = (
        Path(folder, name) for name in ("train.jsonl", "test.jsonl", "model.lxc", "tags.jsonl")
    )
    rng = random.Random(0)
    write_documents(train, 3000, rng)
    truth = write_documents(test, 200, rng)
    run("train", train, "-o", model)
    run("tag", model, test, "-o", tags)
    run("evaluate", model, test)
    found = [json.loads(line)["labels"][0] for line in tags.read_text().splitlines()]

right = sum(label in labels for label, labels in zip(found, truth, strict=True))
print(f"The first tag is right for {right} of {len(truth)} generated documents.")
sys.exit(right < 0.95 * len(truth))
