import numpy as np

from nmst.core.strings import Strings
from nmst.formats.conll.reader import read_bytes
from nmst.words.tokenizer.training.multiword import train_expander


def treebank(sentences):
    """A token is its words joined by `+`, then perhaps `/` and a tag, then `!` for a typo."""
    text = ""
    for sentence in sentences:
        number = 1
        for token in sentence.split():
            token, _, tag = token.partition("/")
            words, feats = token.split("+"), "Typo=Yes" if tag.endswith("!") else "_"
            if len(words) > 1:
                text += f"{number}-{number + len(words) - 1}\t{''.join(words)}" + "\t_" * 8 + "\n"
            for word in words:
                text += (
                    f"{number}\t{word}\t_\t{tag.rstrip('!') or '_'}\t_\t{feats}" + "\t_" * 4 + "\n"
                )
                number += 1
        text += "\n"
    return read_bytes(text.encode())


def expanded_by(expander, sentence):
    forms = sentence.split()
    choices, words = expander.expand(Strings.from_list(forms), np.array([0, len(forms)]))
    pairs = zip(forms, choices, strict=True)
    return " ".join(form if i < 0 else words.text(i).replace("\t", "+") for form, i in pairs)


def expanded(token, examples):
    return expanded_by(train_expander(treebank(examples * 2)), token)


def test_an_apostrophe_that_is_a_word_elsewhere_stays_on_its_clitic():
    examples = ["I+'m", "I+'d", "I+'ll", "I+'ve", "cats+'", "dogs+'", "rats+'", "it"]
    assert expanded("I'm", examples) == "I+'m"


def test_a_quotation_mark_after_a_prefix_is_a_word_of_its_own():
    examples = ["ב+בית", "ב+עיר", "ב+ספר", "ב+גן", 'ל+"+שלום', "דג", "סוס"]
    assert expanded('ב"עיר', examples) == 'ב+"+עיר'


def test_an_entity_is_expanded_as_its_character_would_be():
    examples = ["do+n't", "did+n't", "has+n't", "it"]
    assert expanded("doesn&#39;t", examples) == "does+n&#39;t"


def test_a_misspelt_contraction_is_a_word_where_a_noun_would_stand():
    verbs, nouns = ["go", "run", "eat"], ["cat", "hat", "job", "pen"]
    sentences = [f"I/PRON wo+nt/AUX! {verb}/VERB" for verb in verbs] * 3
    sentences += [f"{word}/DET {noun}/NOUN ./PUNCT" for word in ("the", "a") for noun in nouns]
    expander = train_expander(treebank(sentences))
    assert expanded_by(expander, "I wont eat") == "I wo+nt eat"
    assert expanded_by(expander, "the wont .") == "the wont ."


def test_plain_text_teaches_clitics_that_the_treebank_does_not_combine():
    verbs = ["decir", "pedir", "abrir", "subir", "escribir"]
    examples = ["vivir+se", "unir+lo", "partir+se", "medir+la", "herir+se+lo", "casa", "perla"]
    accented = [f"{verb[:-2]}írselo" for verb in verbs[1:]]
    text = [" ".join([*verbs, *(verb + "se" for verb in verbs), *accented, "vivir partir"])]
    train = treebank(examples * 2)
    assert expanded_by(train_expander(train), "decírselo") == "decírselo"
    taught = train_expander(train, None, text)
    assert expanded_by(taught, "decírselo pedírselo perla") == "decir+se+lo pedir+se+lo perla"
