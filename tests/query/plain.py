"""Random trees and requests, and a slow matcher that tries every assignment of words to names.

A request is made together with the Python functions that say what its clauses mean, so nothing
here depends on the grammar or on the code under test.
"""

import re
from itertools import permutations

FORMS = ["a", "b", "The", "the", "être", "_"]
LABELS = ["nsubj", "nsubj:pass", "obj", "punct", "conj", "case"]
FEATURES = {"Number": ["Sing", "Plur"], "Mood": ["Ind", "Imp"], "Number[psor]": ["Sing", "Plur"]}
VALUES = FEATURES | {"form": FORMS[:-1], "lemma": FORMS[:2], "upos": ["NOUN", "VERB"]}
VALUES["Gloss"] = ["dog", "cat"]


def random_sentence(rng, number, most_words=6):
    """A list of words, led by ROOT, which holds the sentence's id. Each is a dict."""
    count = rng.randint(1, most_words)
    order = rng.sample(range(1, count + 1), count)
    heads = {id: rng.choice(order[:place] or [0]) for place, id in enumerate(order)}
    words = [
        {"id": 0, "sent_id": f"{rng.choice(['news', 'web'])}-{number}", "tree": [], "graph": []}
    ]
    for id in range(1, count + 1):
        word = {key: rng.choice(values) for key, values in VALUES.items() if rng.random() < 0.7}
        word["form"], label = rng.choice(FORMS), rng.choice(LABELS) if heads[id] else "root"
        if word["form"] == "_":
            word.setdefault("lemma", "_")
        extra = [(head, rng.choice(LABELS)) for head in range(count + 1) if rng.random() < 0.15]
        graph = sorted({(heads[id], label), *(arc for arc in extra if arc[0] != id)})
        words.append(word | {"id": id, "tree": [(heads[id], label)], "graph": graph})
    return words


def to_conllu(words):
    lines = [f"# sent_id = {words[0]['sent_id']}"]
    for word in words[1:]:
        ((head, label),) = word["tree"]
        feats = "|".join(f"{key}={word[key]}" for key in FEATURES if key in word)
        deps = "|".join(f"{head}:{label}" for head, label in word["graph"])
        misc = f"SpaceAfter=No|Gloss={word['Gloss']}" if "Gloss" in word else None
        fields = word["id"], word["form"], word.get("lemma"), word.get("upos"), None, feats
        fields += str(head), label, deps, misc
        lines.append("\t".join(str(field or "_") for field in fields))
    return "\n".join(lines) + "\n\n"


def _feature(rng):
    key = rng.choice(list(VALUES))
    one, two = rng.sample(VALUES[key], 2)
    written = key.replace("[psor]", "__psor")
    return rng.choice([
        (f"{written}={one}", lambda w: w.get(key) == one),
        (f'{key} = "{one}"|{two}', lambda w: w.get(key) in (one, two)),
        (f"{written}<>{one}", lambda w: key in w and w[key] != one),
        (written, lambda w: key in w),
        (f"!{written}", lambda w: key not in w),
        (f'{written}=re"{one[0]}.."', lambda w: len(w.get(key, "")) == 3 and w[key][0] == one[0]),
        (f"{written}=/{one.upper()}/i", lambda w: w.get(key, "").lower() == one.lower()),
    ])  # fmt: skip


def _label(rng):
    one, two = rng.sample([*LABELS, "root"], 2)
    return rng.choice([
        ("->", lambda label: True),
        (f"-[{one}]->", lambda label: label == one),
        (f"-[{one}|{two}]->", lambda label: label in (one, two)),
        (f"-[^{one}|{two}]->", lambda label: label not in (one, two)),
        ("-[1=nsubj]->", lambda label: label.startswith("nsubj")),
        ('-[re".*j"]->', lambda label: label.endswith("j")),
    ])  # fmt: skip


def _is_above(words, upper, lower):
    return any(head == upper or _is_above(words, upper, head) for head, _ in words[lower]["tree"])


def _clause(rng, names, arcs):
    """Its text, and a test of (the sentence, the word of each name)."""
    x, y = rng.sample(names, 2)
    (f, has_f), (g, has_g), (h, has_h) = (_feature(rng) for _ in range(3))
    arrow, fits = _label(rng)
    key = rng.choice(list(VALUES))
    other = rng.choice([key, key, "lemma"])

    def heads(word):
        return [head for head, label in word[arcs] if fits(label)]

    def both(b):
        return key in b[x] and other in b[y]

    edge = f"{x} {arrow} {y}", lambda s, b: b[x]["id"] in heads(b[y])
    return rng.choice([
        edge, edge, edge,
        (f"{x} []", lambda s, b: True),
        (f"{x} [{f}]", lambda s, b: has_f(b[x])),
        (f"{x}[{f}, {g}]|[{h}]", lambda s, b: (has_f(b[x]) and has_g(b[x])) or has_h(b[x])),
        (f"* {arrow} {y}", lambda s, b: bool(heads(b[y]))),
        (f"{x} {arrow} *", lambda s, b: any(b[x]["id"] in heads(word) for word in s)),
        (f"{x} ->> {y}", lambda s, b: _is_above(s, b[x]["id"], b[y]["id"])),
        (f"{x} < {y}", lambda s, b: b[x]["id"] + 1 == b[y]["id"]),
        (f"{x} << {y}", lambda s, b: b[x]["id"] < b[y]["id"]),
        (f"{x}.{key} = {y}.{other}", lambda s, b: both(b) and b[x][key] == b[y][other]),
        (f"{x}.{key} <> {y}.{other}", lambda s, b: both(b) and b[x][key] != b[y][other]),
        ('meta.sent_id = re"news.*"', lambda s, b: s[0]["sent_id"].startswith("news")),
    ])  # fmt: skip


class _Block:
    def __init__(self, rng, names, arcs, most_clauses):
        texts, self.tests = zip(
            *(_clause(rng, names, arcs) for _ in range(rng.randint(1, most_clauses))), strict=True
        )
        self.text = rng.choice(["; ", "\n"]).join(texts)
        self.names = list(dict.fromkeys(re.findall(r"\bN\d", self.text)))
        self.edge_heads = re.findall(r"(N\d) -(?!>>)", self.text)

    def bindings(self, sentence, outer):
        new = [name for name in self.names if name not in outer]
        free = [word for word in sentence if word not in outer.values()]
        for words in permutations(free, len(new)):
            bound = outer | dict(zip(new, words, strict=True))
            if all(bound[name]["id"] or name in self.edge_heads for name in new) and all(
                test(sentence, bound) for test in self.tests
            ):
                yield bound


class RandomRequest:
    def __init__(self, rng, enhanced):
        arcs = "graph" if enhanced else "tree"
        self._pattern = _Block(rng, ["N1", "N2", "N3"], arcs, 3)
        self._filters = [
            (rng.choice(["with", "without"]), _Block(rng, ["N1", "N2", "N4", "N5"], arcs, 2))
            for _ in range(rng.choice([0, 0, 1, 1, 2]))
        ]
        blocks = [("pattern", self._pattern), *self._filters]
        self.text = " ".join(f"{keyword} {{ {block.text} }}" for keyword, block in blocks)

    def matches(self, sentence):
        """The IDs of the pattern's names, in order."""
        return [
            [word["id"] for word in bound.values()]
            for bound in self._pattern.bindings(sentence, {})
            if all(
                any(True for _ in block.bindings(sentence, bound)) == (keyword == "with")
                for keyword, block in self._filters
            )
        ]
