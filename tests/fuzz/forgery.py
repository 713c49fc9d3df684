"""Model and vector files whose checksum is right and whose contents are not."""

import json

import numpy as np

from nmst import archive
from tests.fuzz.mutations import damage_json, damaged, fragment, size

_TYPES = "? u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8".split()  # noqa: SIM905


def broken_archive(rng, data):
    if rng.random() < 0.05:
        return damaged(rng, data)
    if rng.random() < 0.05:
        return _with_damaged_header(rng, data)
    kind, _, state = archive.unpack(data)
    edits = [_edit_meta, _edit_settings, _reshape, _retype, _edit_strings]
    edits += [_edit_values, _resize_everywhere] * 2
    for _ in range(size(rng, 4)):
        rng.choice(edits)(rng, state)
    return archive.to_bytes(kind, state)


def _with_damaged_header(rng, data):
    body = 8 + int.from_bytes(data[:8], "little")
    entries = json.loads(data[8:body])
    if rng.random() < 0.3:
        header = json.loads(entries["__metadata__"]["nmst"])
        damage_json(rng, header)
        header[rng.choice(["kind", "format_version", "meta"])] = rng.choice([None, 0, 2, "", []])
        entries["__metadata__"]["nmst"] = json.dumps(header)
    elif rng.random() < 0.3:
        dtype = rng.choice(["BF16", "F8_E4M3", "C64", "F4", "U8", "I8", "BOOL"])
        entries[rng.choice(list(entries)[1:])]["dtype"] = dtype
    else:
        damage_json(rng, entries)
    text = json.dumps(entries, separators=(",", ":")).encode()
    return len(text).to_bytes(8, "little") + text + data[body:]


def _edit_meta(rng, state):
    damage_json(rng, state.meta)


def _edit_settings(rng, state):
    """Each part of the metadata alike, however few values it has."""
    parts = [part for part in state.meta.values() if isinstance(part, dict)]
    damage_json(rng, rng.choice(parts or [state.meta]))


def _pick(rng, state, wanted=lambda array: True):
    names = sorted(name for name, array in state.arrays.items() if wanted(array))
    name = rng.choice(names or sorted(state.arrays))
    return name, state.arrays[name]


def _resized(array, axis, length):
    if not array.shape[axis]:
        return np.zeros(
            [length if i == axis else n for i, n in enumerate(array.shape)], array.dtype
        )
    return array.take(np.arange(length), axis, mode="wrap")


def _near(rng, length):
    return rng.choice([0, 1, 2, max(length - 1, 0), length + 1, length // 2, length + 17])


def _reshape(rng, state):
    name, array = _pick(rng, state)
    axis = rng.randrange(array.ndim)
    resized = _resized(array, axis, _near(rng, array.shape[axis]))
    shapes = [resized] * 4 + [array.T, array.ravel(), array[None], _pick(rng, state)[1]]
    state.arrays[name] = rng.choice(shapes).copy()
    if rng.random() < 0.1 and len(state.arrays) > 1:
        del state.arrays[name]


def _retype(rng, state):
    name, array = _pick(rng, state)
    with np.errstate(all="ignore"):
        state.arrays[name] = array.astype(rng.choice(_TYPES))


def _edit_values(rng, state):
    kinds = rng.choice(["f", "iub"])
    _, array = _pick(rng, state, lambda array: array.dtype.kind in kinds)
    if array.dtype == bool:
        array, values = array.view(np.uint8), [0, 1, 2, 255]
    elif array.dtype.kind == "f":
        limits = np.finfo(array.dtype)
        values = [0, -1, limits.max, limits.min, limits.tiny, limits.max**0.5, np.nan, np.inf]
    else:
        limits, top = np.iinfo(array.dtype), int(array.max(initial=0))
        values = [0, 1, -1, -2, top, top + 1, limits.min, limits.max]
        values = [min(max(value, limits.min), limits.max) for value in values]
    start = rng.randrange(array.size or 1)
    where = rng.choice([slice(None), slice(1), slice(start, start + 1), slice(start, None, 2)])
    array.flat[where] = rng.choice(values)


def _is_text(array):
    return array.dtype == np.uint8 and array.ndim == 1


def _lines(array):
    return array.tobytes().split(b"\n")[:-1]


def _text(lines):
    return np.frombuffer(b"".join(line + b"\n" for line in lines), np.uint8).copy()


def _edit_strings(rng, state):
    name, array = _pick(rng, state, _is_text)
    lines = _lines(array)
    if rng.random() < 0.3 or not lines:
        state.arrays[name] = np.frombuffer(damaged(rng, array.tobytes()), np.uint8).copy()
        return
    new = rng.choice([b"", b"_", lines[0], fragment(rng), fragment(rng) + lines[-1], b"x" * 500])
    for index in rng.choice([[rng.randrange(len(lines))], range(len(lines))]):
        lines[index] = new
    state.arrays[name] = _text(lines)


def _resize_everywhere(rng, state):
    """Changes one size wherever it occurs, so that the parts of the file still agree."""
    _, array = _pick(rng, state)
    old = len(_lines(array)) if _is_text(array) else rng.choice(array.shape)
    new = _near(rng, old)
    multiples = rng.choice([[1], [1, 2, 3, 4, 8]])
    lengths = {old * times: new * times for times in multiples}
    for name, array in state.arrays.items():
        if not _is_text(array):
            for axis, length in enumerate(array.shape):
                array = _resized(array, axis, lengths.get(length, length))
        elif len(lines := _lines(array)) == old:
            array = _text([*lines, *(b"new%d" % i for i in range(new))][:new])
        state.arrays[name] = array
    if isinstance(settings := state.meta.get("settings"), dict):
        settings.update({k: new for k, v in settings.items() if type(v) is int and v == old})
