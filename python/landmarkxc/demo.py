"""Seeded, generated help-desk messages, so that the package can be tried offline."""

import random

_SUBJECTS = {
    "battery": "battery charge charger drains power unplugged percent overnight",
    "billing": "invoice payment card receipt charged subscription price statement",
    "bluetooth": "bluetooth pairing headphones paired discoverable earbuds mouse dongle",
    "calendar": "calendar meeting invitation reminder event timezone recurring agenda",
    "camera": "camera photo lens blurry focus flash webcam zoom",
    "display": "screen display flickers brightness monitor pixels resolution dim",
    "email": "email inbox attachment spam sender mailbox draft bounced",
    "keyboard": "keyboard keys typing layout spacebar shortcut sticky backlight",
    "login": "login password locked username reset verification account code",
    "network": "wifi router network signal ethernet offline connection modem",
    "printer": "printer paper toner jam printing cartridge tray duplex",
    "refund": "refund return money cancel warranty exchange reimburse credit",
    "shipping": "parcel delivery courier tracking shipped address late package",
    "sound": "sound speaker volume microphone muted crackling audio echo",
    "storage": "disk storage backup full drive folder files restore",
    "update": "update install version upgrade patch restart download firmware",
}
_COMPANIONS = {
    "billing": "refund",
    "bluetooth": "sound",
    "calendar": "email",
    "email": "login",
    "refund": "shipping",
    "update": "storage",
}
_FILLER = "my the since today again please help still after problem with new old why not when"


def generate(n_rows: int, seed: int = 0) -> tuple[list[str], list[list[str]]]:
    """Return texts and their labels. Some labels are rare, and some tend to come in pairs."""
    rng = random.Random(seed)
    words = {subject: text.split() for subject, text in _SUBJECTS.items()}
    subjects, filler = list(words), _FILLER.split()
    popularity = [1 / (rank + 3) for rank in range(len(subjects))]
    texts, label_lists = [], []
    for _ in range(n_rows):
        labels = set(rng.choices(subjects, popularity, k=rng.randint(1, 2)))
        labels |= {_COMPANIONS[s] for s in sorted(labels & set(_COMPANIONS)) if rng.random() < 0.6}
        text = rng.sample(filler, 4)
        for label in sorted(labels):
            text += rng.sample(words[label], rng.randint(1, 3))
        text.append(rng.choice(words[rng.choice(subjects)]))  # a stray word, to mislead
        rng.shuffle(text)
        texts.append(" ".join(text))
        label_lists.append(sorted(labels))
    return texts, label_lists
