"""Scores the candidates for each word with a log-linear model of hashed features, or trains it."""

from typing import NamedTuple

import numpy as np

from nmst.core.arrays import Array
from nmst.core.hashing import HASH_MULTIPLIER, probe
from nmst.machine.jit import inlined, int64, kernel
from nmst.words.edit_rules.bloom import bloom_has
from nmst.words.edit_rules.keys import EMPTY_KEY, Keys, Spans, extend_key, is_utf8_continuation, mix

OLD_PREFIX, NEW_PREFIX, OLD_SUFFIX, NEW_SUFFIX = range(4)
PARTS = 4  # of a rule
MAX_SUGGESTIONS, SUGGESTION_FEATURES = 8, 5  # for a word, and for each of them
LEARNING_RATE = 0.15

_MAX_RULES = 96  # that are tried on a word
_MAX_WORD_FEATURES, _MAX_RESULT_FEATURES = 32, 11
_SUFFIX_CHARACTERS, _ANALYSED_SUFFIX_CHARACTERS = 6, 3
_NEGLIGIBLE_ERROR = 1e-3
_SPACE = ord(" ")


class RuleTable(NamedTuple):
    """The rules, indexed by their old suffix read backwards."""

    parts: Spans  # four strings for each rule
    has_stem: Array
    suffix_slots: Array
    suffix_keys: Array
    next_with_suffix: Array  # the next rule with the same old suffix, or -1
    longest_suffix: int
    tag_bits: Array  # a bit for each tag that the rule is tried on: see `tag_bit`


class KnownWords(NamedTuple):
    """Hash tables of the strings that make likely results."""

    slots: Array
    keys: Array
    tagged_slots: Array
    tagged_keys: Array
    in_text: Array  # a Bloom filter of the words of plain text, or an empty array


class SuggestedResults(NamedTuple):
    offsets: Array  # (N + 1,) each word's first
    keys: Array
    features: Array  # (len(keys), SUGGESTION_FEATURES)


class Learning(NamedTuple):
    """What only training needs. Its arrays are empty otherwise."""

    squared_gradients: Array  # AdaGrad's sum for each weight
    is_singleton: Array  # for each known string, then each tagged one: one example alone has it


class Candidates(NamedTuple):
    """Scratch arrays, with a row for each possible result of one word."""

    choices: Array  # a rule, or the number of rules plus that of a suggestion
    results: Array  # the result's key
    endings: Array  # its last eight bytes
    weight_ids: Array
    weight_counts: Array
    scores: Array
    word_features: Array  # which all candidates share

    @classmethod
    def empty(cls) -> "Candidates":
        rows = _MAX_RULES + MAX_SUGGESTIONS
        width = _MAX_WORD_FEATURES + _MAX_RESULT_FEATURES + MAX_SUGGESTIONS * SUGGESTION_FEATURES
        return cls(
            choices=np.empty(rows, np.int64),
            results=np.empty(rows, np.uint64),
            endings=np.empty(rows, np.uint64),
            weight_ids=np.empty((rows, width), np.uint32),
            weight_counts=np.empty(rows, np.int64),
            scores=np.empty(rows),
            word_features=np.empty(_MAX_WORD_FEATURES, np.uint64),
        )


@inlined
def tag_bit(tag: Keys) -> Keys:
    """One of 64 bits, for a tag's hash. Where two tags share one, more rules are tried."""
    return np.uint64(1) << ((tag * HASH_MULTIPLIER) >> np.uint64(58))


@kernel
def choose_or_learn(
    words: Spans, contexts: Array, suggested: SuggestedResults, order: Array, choices: Array,
    rules: RuleTable, known: KnownWords, weights: Array, learning: Learning, found: Candidates,
) -> None:  # fmt: skip
    """In training, takes AdaGrad steps towards `choices`. Otherwise it writes them."""
    is_training, rule_count = len(learning.squared_gradients) > 0, len(rules.has_stem)
    mask = np.uint64(len(weights) - 1)
    for word in order:
        start, end = words.starts[word], words.ends[word]
        suggestions = range(suggested.offsets[word], suggested.offsets[word + 1])
        tag = contexts[word, 0]
        count = _add_fitting_rules(words.data, start, end, tag, rules, found)
        if count == 1 and not len(suggestions):
            continue
        for suggestion in suggestions:
            count = _add_if_new(found, count, rule_count + suggestion, suggested.keys[suggestion])
        shared = _describe_word(words.data, start, end, contexts[word], found.word_features)

        best, gold = 0, -1
        for i in range(count):
            choice, ids = found.choices[i], found.weight_ids[i]
            rule_key = mix(EMPTY_KEY, np.uint64(choice if choice < rule_count else -1))
            for j in range(shared):
                crossed = (found.word_features[j] ^ rule_key) * HASH_MULTIPLIER
                ids[j] = (crossed >> np.uint64(40)) & mask
            size, is_gold = shared, choice == choices[word]
            for suggestion in suggestions:
                if suggested.keys[suggestion] == found.results[i]:
                    is_gold |= rule_count + suggestion == choices[word]
                    for j in range(SUGGESTION_FEATURES):
                        ids[size + j] = mix(EMPTY_KEY, suggested.features[suggestion, j]) & mask
                    size += SUGGESTION_FEATURES
            is_gold &= is_training
            size = _describe_result(found, i, size, rule_key, tag, known, learning, is_gold, mask)
            if len(known.in_text):
                size = _describe_spelling(found, i, size, rule_key, tag, known.in_text, mask)

            score = 0.0
            for j in range(size):
                score += weights[ids[j]]
            found.scores[i], found.weight_counts[i] = score, size
            best = i if score > found.scores[best] else best
            gold = i if is_gold else gold

        if not is_training:
            choices[word] = found.choices[best]
        elif gold >= 0:
            _update(found, count, best, gold, weights, learning.squared_gradients)


@inlined
def _add_fitting_rules(
    data: Array, start: int, end: int, tag: np.uint64, rules: RuleTable, found: Candidates
) -> int:
    """Makes a candidate of each rule that fits the word, rule 0 first. Gives their count."""
    parts, part_starts, part_ends = rules.parts
    count, suffix_key = 0, EMPTY_KEY
    for stem_end in range(end, max(start, end - rules.longest_suffix) - 1, -1):
        if stem_end < end:
            suffix_key = mix(suffix_key, np.uint64(data[stem_end]))
        rule = int64(rules.suffix_slots[probe(rules.suffix_slots, rules.suffix_keys, suffix_key)])
        while rule >= 0 and count < _MAX_RULES:
            prefix = PARTS * rule + OLD_PREFIX
            stem_start = start + part_ends[prefix] - part_starts[prefix]
            if rules.has_stem[rule]:
                fits = stem_start < stem_end
                fits = fits and data[stem_start] != _SPACE and data[stem_end - 1] != _SPACE
            else:
                fits = stem_start == stem_end
            fits &= rules.tag_bits[rule] & tag_bit(tag) != 0
            for step in range(stem_start - start if fits else 0):
                fits &= data[start + step] == parts[part_starts[prefix] + step]
            if fits or rule == 0:
                prefix, suffix = PARTS * rule + NEW_PREFIX, PARTS * rule + NEW_SUFFIX
                key, ending = EMPTY_KEY, np.uint64(0)
                key, ending = _append(key, ending, parts, part_starts[prefix], part_ends[prefix])
                key, ending = _append(key, ending, data, stem_start, stem_end)
                key, ending = _append(key, ending, parts, part_starts[suffix], part_ends[suffix])
                found.choices[count], found.results[count], found.endings[count] = rule, key, ending
                count += 1
            rule = rules.next_with_suffix[rule]
    return count


@inlined
def _append(
    key: np.uint64, ending: np.uint64, data: Array, start: int, end: int
) -> tuple[np.uint64, np.uint64]:
    """The key and the last eight bytes of a string, after data[start:end] is added to it."""
    for position in range(start, end):
        byte = np.uint64(data[np.uint64(position)])
        key, ending = mix(key, byte), (ending << np.uint64(8)) | byte
    return key, ending


@inlined
def _add_if_new(found: Candidates, count: int, choice: int, result: np.uint64) -> int:
    for i in range(count):
        if found.results[i] == result:
            return count
    found.choices[count], found.results[count], found.endings[count] = choice, result, 0
    return count + 1


@inlined
def _describe_word(data: Array, start: int, end: int, context: Array, features: Array) -> int:
    """Fills `features` from the word's suffixes, prefix and contexts, and gives their count."""
    tag, analysis = context[0], context[1]
    count = characters = 0
    suffix = short_suffix = EMPTY_KEY
    for position in range(end, start - 1, -1):
        if position < end:
            suffix = mix(suffix, np.uint64(data[position]))
            if is_utf8_continuation(data[position]):
                continue
        if characters <= _SUFFIX_CHARACTERS:
            features[count], features[count + 1] = suffix, mix(suffix, tag)
            count += 2
        if characters <= _ANALYSED_SUFFIX_CHARACTERS:
            features[count], short_suffix = mix(suffix, ~analysis), suffix
            count += 1
        characters += 1
    whole_word = suffix
    features[count] = ~whole_word
    features[count + 1] = extend_key(tag, data, start, min(start + 3, end))
    features[count + 2] = mix(~short_suffix, np.uint64(min(characters, 9)))
    count += 3
    for column in range(2, len(context)):
        features[count] = context[column] + np.uint64(column)
        features[count + 1] = mix(whole_word, features[count])
        count += 2
    return count


@inlined
def _describe_result(
    found: Candidates, i: int, size: int, rule_key: np.uint64, tag: np.uint64,
    known: KnownWords, learning: Learning, is_gold: bool, mask: np.uint64,
) -> int:  # fmt: skip
    """Adds features for how candidate i ends, and whether it is known. Gives their new count.

    In training, what only this example teaches counts as unknown, as it would for a new word.
    """
    ids, result, ending = found.weight_ids[i], found.results[i], found.endings[i]
    is_unchanged = found.choices[i] == 0
    entry = known.slots[probe(known.slots, known.keys, result)]
    is_known = entry >= 0 and not (is_gold and learning.is_singleton[entry])
    ids[size] = mix(rule_key, np.uint64(is_known)) & mask
    ids[size + 1] = mix(tag, np.uint64(is_known + 2 * is_unchanged)) & mask
    ids[size + 2] = mix(tag, ending << np.uint64(48)) & mask  # its last two bytes
    ids[size + 3] = mix(~tag, ending << np.uint64(32)) & mask  # and its last four
    if entry >= 0:
        tagged = result * HASH_MULTIPLIER + tag
        entry = known.tagged_slots[probe(known.tagged_slots, known.tagged_keys, tagged)]
    if entry < 0 or (is_gold and learning.is_singleton[len(known.keys) + entry]):
        return size + 4
    ids[size + 4] = mix(EMPTY_KEY, np.uint64(is_unchanged) + HASH_MULTIPLIER) & mask
    return size + 5


@inlined
def _describe_spelling(
    found: Candidates, i: int, size: int, rule_key: np.uint64, tag: np.uint64, in_text: Array,
    mask: np.uint64,
) -> int:  # fmt: skip
    """Adds features for whether candidate i is a real word: by plain text, and by its ending."""
    ids, ending, is_unchanged = found.weight_ids[i], found.endings[i], found.choices[i] == 0
    result_in_text = bloom_has(in_text, found.results[i])
    word_in_text = bloom_has(in_text, found.results[0])
    evidence = np.uint64(16 + result_in_text + 2 * word_in_text + 4 * is_unchanged)
    ids[size] = mix(EMPTY_KEY, evidence) & mask
    ids[size + 1] = mix(tag, evidence) & mask
    ids[size + 2] = mix(rule_key, np.uint64(8 + result_in_text)) & mask
    for j, byte_count in enumerate((1, 3, 6)):
        last_bytes = ending << np.uint64(64 - 8 * byte_count)
        ids[size + 3 + j] = mix(tag + np.uint64(byte_count), last_bytes) & mask
    return size + 6


@inlined
def _update(
    found: Candidates, count: int, best: int, gold: int, weights: Array, squared_gradients: Array
) -> None:
    """One AdaGrad step on the cross-entropy of the gold candidate."""
    scores, peak, total = found.scores, found.scores[best], 0.0
    for i in range(count):
        scores[i] = np.exp(scores[i] - peak)
        total += scores[i]
    for i in range(count):
        error = scores[i] / total - (i == gold)
        if abs(error) > _NEGLIGIBLE_ERROR:
            for j in range(found.weight_counts[i]):
                weight = found.weight_ids[i, j]
                squared_gradients[weight] += error * error
                weights[weight] -= LEARNING_RATE * error / np.sqrt(squared_gradients[weight])
