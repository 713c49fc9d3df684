"""Small column files for the scorer's tests: written out, or drawn at random."""

import itertools

LABELS = ["nsubj", "nsubj:pass", "obj", "det", "case", "aux:pass", "aux", "punct", "Atr"]
FEATS = ["_", "_", "Case=Nom", "Case=Nom|Number=Sing", "Number=Sing|Case=Nom", "Case=Nom|Typo=Yes"]


def conllu(*sentences):
    """Each sentence is "form head label [upos [xpos [misc]]]; ...", and may have comments."""
    lines = []
    for sentence in sentences:
        ids = itertools.count(1)
        for item in sentence.split("; "):
            if item.startswith("#"):
                lines.append(item)
                continue
            form, head, label, upos, xpos, misc = [*item.split(), "_", "_", "_"][:6]
            lines.append(f"{next(ids)}\t{form}\t_\t{upos}\t{xpos}\t_\t{head}\t{label}\t_\t{misc}")
        lines.append("")
    return "\n".join(lines) + "\n"


def save(folder, *texts):
    paths = [folder / f"{name}.conllu" for name in ("gold", "system", "other")[: len(texts)]]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode())
    return paths


def random_tokens(rng, count):
    """(text, forms of its words) pairs, over so few letters that forms often recur."""
    return [_token(rng, "".join(rng.choices("aabAé.", k=rng.randint(1, 3)))) for _ in range(count)]


def retokenised(rng, tokens, rate):
    """The same text, with some runs of tokens cut up anew."""
    result, i = [], 0
    while i < len(tokens):
        if rng.random() >= rate:
            result.append(tokens[i])
            i += 1
            continue
        size = rng.randint(1, 4)
        text = "".join(token for token, _ in tokens[i : i + size])
        result += [_token(rng, piece) for piece in _pieces(rng, text)]
        i += size
    return result


def annotated(rng, tokens, noise):
    """CoNLL-U in which all follows from the words, but for a share `noise` of the choices."""
    sentences = [[]]
    for token in tokens:
        sentences[-1].append(token)
        if token[0].endswith(".") != (rng.random() < noise):
            sentences.append([])
    return "".join(_sentence(rng, sentence, noise) for sentence in sentences if sentence)


def _pieces(rng, text):
    cuts = [0, *(i for i in range(1, len(text)) if rng.random() < 0.5), len(text)]
    return [text[start:end] for start, end in itertools.pairwise(cuts)]


def _token(rng, text):
    if rng.random() < 0.75:
        return text, [text]
    forms = _pieces(rng, text)
    while len(forms) < 2 or rng.random() < 0.2:
        forms.insert(rng.randint(0, len(forms)), rng.choice(["a", "B", "É", "a b", "ab"]))
    return text, forms


def _sentence(rng, tokens, noise):
    def choose(options, form):
        if rng.random() < noise:
            return rng.choice(options)
        return options[sum(form.encode()) % len(options)]

    def spaced(text):
        return text[0] + rng.choice(" \xa0\u3000") + text[1:] if text[1:] else text

    lines, word = [], 0
    for text, forms in tokens:
        text = spaced(text) if rng.random() < 0.1 else text
        if len(forms) > 1:
            lines.append(f"{word + 1}-{word + len(forms)}\t{text}" + "\t_" * 8)
        for form in forms if len(forms) > 1 else [text]:
            word += 1
            head = rng.randrange(word) if rng.random() < noise else max(word - 1 - word % 2, 0)
            tags = [choose(options, form) for options in ("x_y", "NVD", "PQ", FEATS)]
            lines.append(
                "\t".join([str(word), form, *tags, str(head), choose(LABELS, form), "_", "_"])
            )
        if rng.random() < 0.02:
            lines.append(f"{word}.1\tgone" + "\t_" * 8)
    return "\n".join(lines) + "\n\n"
