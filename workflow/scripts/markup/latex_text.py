"""Text as LaTeX that pdfLaTeX compiles with its default fonts."""

import re
import unicodedata

from markup.formulas import Formulas

# pdfLaTeX stops at a character that it has no font for, so there the code point is printed.
_FALLBACK = r"\providecommand{\unicodechar}[2]{\ifdefined\Umathchar#1\else{[U+#2]}\fi}"
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "varsigma sigma tau upsilon varphi chi psi omega"
)
_SYMBOLS = {chr(0x3B1 + place): rf"\{name}" for place, name in enumerate(_GREEK.split())}
_SYMBOLS |= {"\N{GREEK SMALL LETTER OMICRON}": "o", "Φ": r"\Phi", "\N{MICRO SIGN}": r"\mu"}
_SYMBOLS |= {letter: _SYMBOLS[letter.lower()].title() for letter in "ΓΔΘΛΞΠΣΨΩ"}
_SYMBOLS |= {"±": r"\pm", "×": r"\times", "−": "-", "≤": r"\leq", "≥": r"\geq", "≈": r"\approx"}
_SYMBOLS |= {"²": "{}^2", "³": "{}^3", "°": r"{}^\circ", "→": r"\to", "∞": r"\infty", "…": r"\dots"}
_SYMBOLS |= {"<": "<", ">": ">", "|": "|", "\\": r"\backslash", "~": r"\sim", "$": r"\$"}
_ESCAPES = {character: rf"\{character}" for character in "#%&_{}"}
_ESCAPES |= {character: rf"\ensuremath{{{symbol}}}" for character, symbol in _SYMBOLS.items()}
# After the end of a row, a bare bracket or star would be read as its argument.
_ESCAPES |= {"[": "{[}", "]": "{]}", "*": "{*}", "`": "{`}", "^": r"\^{}", '"': r'\texttt{"}'}
_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327"
_NATIVE = "ßæÆøØœŒłŁ–—“”\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}"


def latex_text(text: str, formulas: Formulas) -> str:
    return formulas.convert(unicodedata.normalize("NFC", text), _plain, _maths)


def with_definitions(latex: str) -> str:
    return f"{_FALLBACK}\n{latex}" if r"\unicodechar" in latex else latex


def _plain(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(map(_character, text)))


def _character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if not character.isprintable():
        return " "
    letter, *accents = list(unicodedata.normalize("NFD", character))
    is_accented = character < "\u0180" and letter.isalpha() and set(accents) <= set(_ACCENTS)
    if character.isascii() or character in _NATIVE or (letter.isascii() and is_accented):
        return character
    return rf"\unicodechar{{{character}}}{{{ord(character):04X}}}"


def _maths(formula: str) -> str:
    """Matplotlib has checked it, but takes more than LaTeX does: any character, and any text."""

    def safe(match: re.Match[str]) -> str:
        if match[0] in _SYMBOLS:
            return f"{_SYMBOLS[match[0]]} "
        return rf"\mbox{{{_plain(match[0] if match[1] is None else match[1])}}}"

    return re.sub(r"\\text\s*\{([^}]*)\}|(?<!\\)[#%&]|[^ -~]", safe, formula)
