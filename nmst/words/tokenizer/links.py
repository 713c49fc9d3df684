"""Finds URLs, e-mail addresses, domains, hashtags and user names, which are never split.

Each finder checks the short part before its cue first, and only then reads on. So no stretch of
text is read twice without being taken, and the time stays linear.
"""

import re
from collections import Counter

from nmst.words.tokenizer.characters import LINK, MARKUP, Characters

# Alphabets with their accents. Text in a script without spaces ends a link.
_LETTERS = r"0-9A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u0dff\u1e00-\u1fff"
_URL_PART = rf"[{_LETTERS}_/#%&=+~@$*-]|\([{_LETTERS}_,.%-]*+\)"
# Such wide classes are slow to compile, so these patterns wait for the first link.
_URL_TAIL = rf"(?:[.,:;!?'’|]{{0,3}}(?:{_URL_PART}))++"
_MAIL_DOMAIN = rf"[{_LETTERS}-]++(?:\.[{_LETTERS}][{_LETTERS}-]*+)++"
_MAILBOX = rf"(?:mailto:)?[{_LETTERS}_](?:[{_LETTERS}_.%+-]|['’](?=\w))*+\Z"
_HASHTAG_OR_USER = rf"[#@](?<![\w#@&/][#@])\d*+[{_LETTERS}_]++"

_SCHEME = re.compile(r"(?i)[a-z][a-z0-9+]{1,15}\Z")
_GENERIC_ENDINGS = ("com", "org", "net", "edu", "gov", "mil", "info", "biz", "app", "dev", "xyz")
_ENDING = re.compile(rf"\.({'|'.join(_GENERIC_ENDINGS)}|[a-z][a-z])(?![^\W_]|@|[-_.'’]\w)")
_HOST = re.compile(r"(?<![\w.@/-])(?:[A-Za-z0-9][A-Za-z0-9-]*+\.)*[A-Za-z0-9][A-Za-z0-9-]++\Z")
_TWO_LETTER_WORD = re.compile(r"(?<![^\s])[a-z]{2}(?= )")
_MAX_HEAD = 100  # characters of a link before its cue

# The keys that the network sees in place of a spelling. Model files depend on them.
_URL_KEY, _MAIL_KEY, _HASHTAG_KEY, _USER_KEY = range(4)

_Link = tuple[int, int, int]  # start, end and key


def merge_links(characters: Characters, short_words: frozenset[str]) -> None:
    """Makes each link one character of the kind LINK. `short_words` end no domain."""
    text, done = characters.text, 0
    for cue in characters.cues:
        if cue < done or text[cue] not in ":@#." or characters.kinds[cue] == MARKUP:
            continue
        if text[cue + 1 : cue + 2] == " ":
            continue
        earliest = max(done, cue - _MAX_HEAD)
        earliest = max(earliest, text.rfind(" ", earliest, cue) + 1)
        if text[cue] == ":":
            link = _url(text, earliest, cue)
        elif text[cue] == ".":
            link = _www(text, earliest, cue) or _domain(text, earliest, cue, short_words)
        else:
            link = _mail_address(text, earliest, cue) or _hashtag_or_user(text, cue)
        if link:
            start, done, key = link
            # Emphasis may stand round a link, with signs that a link may hold.
            while characters.kinds[start] == MARKUP:
                start += 1
            end = done
            while characters.kinds[end - 1] == MARKUP:
                end -= 1
            characters.merge(start, end, LINK, key)


def _url(text: str, earliest: int, colon: int) -> _Link | None:
    scheme = text.startswith("://", colon) and _SCHEME.search(text, earliest, colon)
    return _with_tail(text, scheme.start(), colon + len("://")) if scheme else None


def _www(text: str, earliest: int, stop: int) -> _Link | None:
    start = stop - len("www")
    if start < earliest or text[start:stop].lower() != "www" or text[start - 1 : start].islower():
        return None
    return _with_tail(text, start, stop + 1)


def _with_tail(text: str, start: int, tail_start: int) -> _Link | None:
    tail = re.compile(_URL_TAIL).match(text, tail_start)
    if tail is None:
        return None
    return start, tail.end(), _MAIL_KEY if "@" in tail[0] else _URL_KEY


def _domain(text: str, earliest: int, stop: int, short_words: frozenset[str]) -> _Link | None:
    """One without `www` or a scheme, with any path."""
    ending = _ENDING.match(text, stop)
    host = ending and _HOST.search(text, earliest, stop)
    if not ending or not host or host[0].isdigit():
        return None
    if text.startswith("/", ending.end()):
        return _with_tail(text, host.start(), ending.end())
    is_clear = "." in host[0] or ending[1] in _GENERIC_ENDINGS
    if is_clear or (len(host[0]) > 2 and ending[1] not in short_words):
        return host.start(), ending.end(), _URL_KEY
    return None


def _mail_address(text: str, earliest: int, at: int) -> _Link | None:
    domain = text[at] == "@" and re.compile(_MAIL_DOMAIN).match(text, at + 1)
    mailbox = domain and re.compile(_MAILBOX).search(text, earliest, at)
    return (mailbox.start(), domain.end(), _MAIL_KEY) if domain and mailbox else None


def _hashtag_or_user(text: str, sign: int) -> _Link | None:
    name = re.compile(_HASHTAG_OR_USER).match(text, sign)
    if name is None:
        return None
    return sign, name.end(), _HASHTAG_KEY if text[sign] == "#" else _USER_KEY


def common_short_words(text: str) -> frozenset[str]:
    """The words of two letters that are too common to be taken for the end of a domain."""
    counts = Counter(_TWO_LETTER_WORD.findall(text))
    return frozenset(word for word, count in counts.items() if count > len(text) / 100_000)
