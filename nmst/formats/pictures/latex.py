"""Users' text in LaTeX: escaping it, and a preamble with fonts that have its characters."""

import re
import unicodedata
from collections import Counter

_ESCAPES = str.maketrans(
    {character: rf"\{character}" for character in "#$%_{}"}
    # At the start of a cell or a row, a bracket would open an optional argument.
    | {"[": "{[}", "]": "{]}"}
    | {
        "\\": r"\textbackslash{}",
        "&": r"\symbol{38}",  # in a tree, \& parts the columns
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        '"': r"\textquotedbl{}",
        "'": r"\textquotesingle{}",
        "`": r"\textasciigrave{}",
    }
)
_LIGATURE = re.compile(r"([-,–])(?=[-,])")  # TeX would make one dash of two hyphens

# pdfLaTeX's T1 fonts have most of Latin-1 and Latin Extended-A, and a few more.
_IN_T1 = frozenset(map(chr, range(0x17F))).union("ȘșȚț–—‘’‚“”„‹›†‡•…‰€™") - set("ĦħĸĿŀŉŦŧ")

# The first that is installed is used. TeX Live has FreeSerif, and the second of each other list.
_FONTS = ["FreeSerif", "DejaVu Sans", "Arial Unicode MS"]
_CHINESE = ["Noto Serif CJK SC", "FandolSong", "Noto Sans CJK SC", "Songti SC", "SimSun"]
_JAPANESE = ["Noto Serif CJK JP", "Harano Aji Mincho", "Noto Sans CJK JP", "Yu Mincho"]
_KOREAN = ["Noto Serif CJK KR", "UnBatang", "Noto Sans CJK KR", "Malgun Gothic"]
# Fontspec must be told of those scripts whose letters change their shape or order.
_SHAPED_SCRIPTS = {
    "Arabic", "Bengali", "Devanagari", "Gujarati", "Gurmukhi", "Hebrew", "Kannada", "Khmer", "Lao",
    "Malayalam", "Myanmar", "Oriya", "Sinhala", "Syriac", "Tamil", "Telugu", "Thai", "Tibetan",
}  # fmt: skip


def escape(text: str) -> str:
    """`text` has no control characters."""
    return _LIGATURE.sub(r"\1\\mbox{}", text.translate(_ESCAPES))


def beyond_pdflatex(text: str) -> list[str]:
    """The characters that only LuaLaTeX or XeLaTeX can set."""
    return sorted(set(text) - _IN_T1)


def font_preamble(text: str) -> list[str]:
    """Lines that let any engine compile `text`, in which `\\rtl` marks right-to-left words."""
    pdflatex = [r"\usepackage[T1]{fontenc}", r"\usepackage{lmodern}"]
    others = [r"\usepackage{fontspec}"]
    if beyond := beyond_pdflatex(text):
        pdflatex.append("% pdfLaTeX has no font for these characters, so it shows their codes.")
        for code in (f"{ord(character):04X}" for character in beyond):
            pdflatex.append(rf"\DeclareUnicodeCharacter{{{code}}}{{\fbox{{\tiny U+{code}}}}}")
        others += _choice_of_font(text, beyond)
    lines = [r"\usepackage{iftex}", r"\ifPDFTeX", *_indented(pdflatex)]
    lines += [r"\else", *_indented(others), r"\fi"]
    if r"\rtl{" in text:
        lines.append(r"\newcommand{\rtl}[1]{\mbox{\ifLuaTeX\textdir TRT\fi #1}}")
    return lines


def _choice_of_font(text: str, characters: list[str]) -> list[str]:
    scripts: Counter[str] = Counter()
    for character in characters:
        script = unicodedata.name(character, "?").split()[0].title()
        scripts[script] += text.count(character)
    fonts, options = _FONTS, ""
    if scripts["Hangul"]:
        fonts = _KOREAN + fonts
    elif scripts["Hiragana"] or scripts["Katakana"]:
        fonts = _JAPANESE + fonts
    elif scripts["Cjk"]:
        fonts = _CHINESE + fonts
    elif shaped := [name for name, _ in scripts.most_common() if name in _SHAPED_SCRIPTS]:
        fonts = [*fonts, f"Noto Sans {shaped[0]}"]
        options = f"[Script={shaped[0]}, Renderer=HarfBuzz]"
    lines = [r"\tracinglostchars=2 % If TeX reports a missing character, name another font here."]
    lines += [rf"\IfFontExistsTF{{{font}}}{{\setmainfont{{{font}}}{options}}}{{%" for font in fonts]
    return [*lines, "}" * len(fonts)]


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
