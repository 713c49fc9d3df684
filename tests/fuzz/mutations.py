"""Damage to bytes and to JSON values. Each function draws from a `random.Random`."""

import bz2
import gzip
import lzma
import re

NUMBERS = [
    *b"0 1 2 3 7 -1 -0 +1 01 1.0 0.1 1-2 2-3 1-1 3-1 0-1 1.1 1-5000".split(),
    *b"1. .5 - 1e5 1e39 1e-400 1e".split(),
    *b"nan inf -inf 0x10 1_0 1,5 3.4e38 5000 5001 20001 2147483648 4294967297".split(),
    *(b"9" * digits for digits in (18, 19, 20, 5000)),
    *(digit.encode() for digit in "²٣１"),
]
_FRAGMENTS = [
    *(bytes([byte]) for byte in b"\t\n\r \0\x0b\x0c\x1b\x1c\x7f\x80\xc3\xff#_|=:\"'<\\{%"),
    *[b"\n\n", b"\r\n", b"\t\t", b"  ", b"\t_", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x82"],
    *(character.encode() for character in "\ufeff\x85\xa0\xad\u2028\u3000\u200b\u200d\u202e"),
    *(character.encode() for character in "\u0301\u0344\ufffd\U0010ffff\U000e0001İßΣǅﬃ\ufdfa¨"),
    *"中文 한 שלום عَرَبي 👩‍👩‍👧 don't I'm can’t … “".encode().split(),
    *b"http://example.org/c?d=e a@example.org".split(),
    *b"root punct nmod:poss NOUN PUNCT <unk> </s> ## [UNK] </script> <!-- $trees".split(),
    *b"SpaceAfter=No SpacesAfter=\\n Keep=Yes HeadProb= LabelProb= HeadProb=0.5 A=B|A=C".split(),
    *(b"# %s = " % key for key in b"text sent_id rank tree_prob global.columns".split()),
    *[b"# newpar\n", b"# newdoc id = a\n", b"# rank = 2\n", b"#\n"],
]  # fmt: skip
_VALUES = [
    *(None, True, False, 0, 1, -1, 2, 3, 17, 255, 65536, 2**31, 2**63, 10**30, 10**400, -(10**30)),
    *(0.5, -0.5, 1e-300, 1e39, 1e308, float("inf"), float("nan")),
    *("", "x", "1", "\0", "\ud800", "\x1b[2J", "a\nb", "joint", "guo", "neural", "edge-mlp"),
]
_PIECES = [rb"(\n\n)", rb"(\n)", rb"([\t\n])", rb"([ \t\n|=])"]


def fragment(rng):
    kind = rng.random()
    if kind < 0.3:
        return rng.choice(NUMBERS)
    if kind < 0.4:
        return chr(rng.randrange(rng.choice([0x300, 0x3000, 0xD800]))).encode()
    return rng.choice(_FRAGMENTS)


def size(rng, most):
    """From 1 to `most`, and mostly small."""
    return int((most + 1) ** (rng.random() ** 2))


def damaged(rng, data):
    """Mostly by an edit or two, which leave enough whole to get past the first checks."""
    if rng.random() < 0.03:
        return rng.randbytes(size(rng, 5000))
    if rng.random() < 0.03:
        return b"".join(fragment(rng) for _ in range(size(rng, 200)))
    for _ in range(size(rng, 12)):
        data = rng.choice([_edit_bytes, _edit_pieces, _edit_pieces])(rng, data)
    return data


def _edit_bytes(rng, data):
    start = rng.choice([0, len(data), *[rng.randint(0, len(data))] * 8])
    end = start + size(rng, 60)
    before, inside, after = data[:start], data[start:end], data[end:]
    match rng.randrange(7):
        case 0:
            return before
        case 1:
            return before + after
        case 2:
            return before + rng.randbytes(len(inside)) + after
        case 3:
            most = 3 << 20 if rng.random() < 0.03 else 6000  # past the limits, now and then
            unit = rng.choice([inside, fragment(rng)]) or b"x"
            return before + unit * (int(most ** rng.random() ** 0.3) // len(unit)) + after
        case 4:
            return data.replace(inside[:1] or b" ", fragment(rng)[:8], size(rng, 1000))
    return before + fragment(rng) + inside + after


def _edit_pieces(rng, data):
    """Pieces are sentences, lines, fields or words. Odd places hold what parts them."""
    pieces = re.split(rng.choice(_PIECES), data, maxsplit=2000)
    here, there = (rng.randrange(0, len(pieces), 2) for _ in range(2))
    match rng.randrange(7):
        case 0:
            del pieces[here : here + 2]
        case 1:
            pieces[here:here] = pieces[there : there + 2]
        case 2:
            pieces[here], pieces[there] = pieces[there], pieces[here]
        case 3:
            pieces[here] = b""
        case 4:
            pieces[here] += fragment(rng)
        case _:
            pieces[here] = fragment(rng)
    return b"".join(pieces)


def sometimes_compressed(rng, data):
    if rng.random() < 0.9:
        return data
    packed = rng.choice([lambda raw: gzip.compress(raw, mtime=0), bz2.compress, _xz])(data)
    return rng.choice([packed, _edit_bytes(rng, packed)])


def _xz(data):
    return lzma.compress(data, preset=0)


def in_blocks(rng, data):
    cuts = sorted(rng.randint(0, len(data)) for _ in range(size(rng, 30)))
    return [data[a:b] for a, b in zip([0, *cuts], [*cuts, len(data)], strict=True) if a < b]


def damage_json(rng, tree):
    """Changes, adds or removes one value, at any depth of a dict."""
    parent, key = rng.choice(list(_places(tree)) or [(tree, "x")])
    old = parent[key] if tree else None
    kind = rng.random()
    if kind < 0.1 and tree:
        del parent[key]
    elif kind < 0.15 and isinstance(parent, dict):
        parent[rng.choice(["x", "vectors", "pieces", "credit", "tokenizer"])] = rng.choice(_VALUES)
    elif kind < 0.25:
        parent[key] = rng.choice([[], {}, [old], {"x": old}])
    elif kind < 0.7 and isinstance(old, bool):
        parent[key] = not old
    elif kind < 0.7 and isinstance(old, int):
        parent[key] = rng.choice([0, 1, old - 1, old + 1, 2 * old, 10**9, 10**18])
    else:
        parent[key] = rng.choice(_VALUES)


def _places(tree):
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from _places(tree[key])
