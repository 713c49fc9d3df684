"""A treebank as running text, with the right tokens and sentences."""

import re
from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array, offsets_of
from nmst.core.sentences import Sentences
from nmst.core.strings import Strings
from nmst.words.cleaning import clean
from nmst.words.punctuation import mark_kind

_NEW_PARAGRAPH = re.compile(r"^#\s*new(?:par|doc)\b", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class GoldTokens:
    forms: Strings
    misc: Strings
    word_offsets: Array  # (T + 1,) each token's first word
    offsets: Array  # (B + 1,) each sentence's first token

    @classmethod
    def of(cls, sentences: Sentences) -> "GoldTokens":
        multiwords, count = sentences.multiwords, sentences.word_count
        depths = np.zeros(count + 1, np.int64)
        depths[multiwords.firsts + 1] += 1
        depths[multiwords.lasts + 1] -= 1
        word_offsets = np.flatnonzero(np.cumsum(depths) == 0)
        rows = np.arange(count)
        rows[multiwords.firsts] = count + np.arange(len(multiwords.firsts))
        rows = rows[word_offsets[:-1]]
        return cls(
            Strings.concatenate([sentences.column("form"), multiwords.form])[rows],
            Strings.concatenate([sentences.column("misc"), multiwords.misc])[rows],
            word_offsets,
            word_offsets.searchsorted(sentences.offsets),
        )


@dataclass(frozen=True, eq=False)
class GoldText:
    text: str
    starts: Array  # (T,)
    ends: Array
    tags: Array  # (T,) a number for the tag of each token's first word
    offsets: Array  # (B + 1,) each sentence's first token
    opens_paragraph: Array  # (B,)
    has_spacing: bool

    @classmethod
    def of(cls, sentences: Sentences) -> "GoldText":
        tokens = GoldTokens.of(sentences)
        forms, offsets = tokens.forms.map(clean).to_list(), tokens.offsets
        spaced = np.array(["SpaceAfter=No" not in misc for misc in tokens.misc.to_list()])
        has_spacing = not spaced.all()
        for sentence in range(len(sentences)):
            first, stop = offsets[sentence : sentence + 2]
            found = _spacing_in(clean(sentences.comment(sentence, "text") or ""), forms[first:stop])
            if found is not None:
                spaced[first : stop - 1], has_spacing = found, True
        lasts = offsets[1:] - 1
        if np.delete(spaced, lasts).sum() < (len(forms) - len(lasts)) / 2:
            # Without spaces, users write it both ways after a mark. With no mark, as in Thai, a
            # space is all that shows the end.
            has_mark = [mark_kind(forms[last][-1]) is not None for last in lasts.tolist()]
            spaced[lasts] = (np.arange(len(lasts)) % 2 == 1) | ~np.array(has_mark)
        comments = map(sentences.comments.text, range(len(sentences)))
        opens_paragraph = np.array([bool(_NEW_PARAGRAPH.search(lines)) for lines in comments])
        opens_paragraph[0] = True
        spaced[lasts[np.roll(opens_paragraph, -1)]] = True
        lengths = np.array(list(map(len, forms)))
        starts = offsets_of(lengths + spaced)[:-1]
        text = "".join(
            form + " " * space for form, space in zip(forms, spaced.tolist(), strict=True)
        )
        _, tags = sentences.tags()[tokens.word_offsets[:-1]].distinct()
        return cls(text, starts, starts + lengths, tags, offsets, opens_paragraph, has_spacing)

    def paragraph_ends(self) -> Array:
        firsts = self.offsets[:-1][self.opens_paragraph]
        return np.append(self.starts[firsts[1:]], len(self.text))


def _spacing_in(text: str, forms: list[str]) -> list[bool] | None:
    """Whether a space follows each form but the last; None if `text` is not their text."""
    spaced, position = [], 0
    for form in forms:
        if not text.startswith(form, position):
            return None
        position = end = position + len(form)
        while text[position : position + 1].isspace():
            position += 1
        spaced.append(position > end)
    return spaced[:-1]
