"""Text and tables as HTML."""

import re
from html import escape

from matplotlib.mathtext import get_unicode_index

from markup.formulas import Formulas
from markup.text_table import TableCell, TextTable

TABLE_STYLE = """\
  .scroll { overflow-x: auto; }
  table.results { border-collapse: collapse; font-size: 14px; border-block: 2px solid #444; }
  .results th, .results td { padding: .15rem .5rem; border: 0; text-align: right; font-variant-numeric: tabular-nums; }
  .results th { vertical-align: bottom; } .results td { white-space: nowrap; }
  .results .text { text-align: left; } .results small { color: #555; }
  .results tbody, .results tfoot { border-top: 1px solid #444; }
  .results tr { background: #fff; } .results tbody tr:nth-child(even) { background: #f4f4f4; }
  .results tr > :first-child { position: sticky; left: 0; background: inherit; }
  table.wide { font-size: 12px; } .wide th, .wide td { padding: .1rem .25rem; }"""  # noqa: E501
_WIDE_COLUMNS = 10
_FONT_COMMAND = re.compile(r"\\(math[a-z]+|text|operatorname|boldsymbol)(?=\{)|\\(left|right)\b")
_SCRIPT = re.compile(r"(?<!\\)([_^])\s*(\{(?:[^{}]|\{[^{}]*\})*\}|&\w+;|[^{<])")


def html_text(text: str, formulas: Formulas) -> str:
    return formulas.convert(text, escape, _formula)


def html_page(tables: list[TextTable], caption: str, formulas: Formulas) -> str:
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>{escape(caption)}</title>
<style>body {{ font: 15px/1.45 system-ui, sans-serif; }} {" ".join(TABLE_STYLE.split())}</style>
<p>{html_text(caption, formulas)}</p>
<main>{"".join(_table(table, formulas) for table in tables)}</main>
</html>
"""


def tables_in(page: str) -> str:
    """The part of such a page that another page can embed."""
    return page.partition("<main>")[2].rpartition("</main>")[0]


def _table(table: TextTable, formulas: Formulas) -> str:
    def row(cells: list[TableCell], tag: str = "td") -> str:
        starts = [f'{tag} class="text"' if table.is_text(i) else tag for i in range(len(cells))]
        shown = (
            f"<{start}>{_cell(cell, formulas)}</{tag}>"
            for start, cell in zip(starts, cells, strict=True)
        )
        return f"<tr>{''.join(shown)}</tr>\n"

    parts = [f"<p><b>{html_text(table.title, formulas)}</b></p>"]
    if table.header:
        wide = " wide" if len(table.header) > _WIDE_COLUMNS else ""
        parts += [
            f'<div class="scroll"><table class="results{wide}">',
            f"<thead>{row([TableCell(name) for name in table.header], 'th')}</thead>",
            f"<tbody>{''.join(map(row, table.body))}</tbody>",
            f"<tfoot>{''.join(map(row, table.summary))}</tfoot></table></div>",
        ]
    if table.notes:
        parts.append(f"<p><small>{html_text(table.notes, formulas)}</small></p>")
    return "\n".join(parts)


def _cell(cell: TableCell, formulas: Formulas) -> str:
    text = html_text(cell.text, formulas)
    text = f"<b>{text}</b>" if cell.bold else text
    return f"{text}<small> ± {cell.deviation}</small>" if cell.deviation else text


def _formula(formula: str) -> str:
    """Symbols and indices become text. Other commands, such as fractions, stay as they are."""
    text = _FONT_COMMAND.sub("", escape(formula[1:-1], quote=False))
    text = re.sub(r"\\[,;: ]", " ", re.sub(r"\\[A-Za-z]+(?![A-Za-z{])", _symbol, text))
    count = 1
    while count:  # an index may have one of its own
        text, count = _SCRIPT.subn(_index, text)
    text = re.sub(r"\\([_%#])", r"\1", text)
    if "\\" not in text:
        text = text.replace("{", "").replace("}", "")
    return f"<i>{text}</i>"


def _symbol(command: re.Match[str]) -> str:
    try:
        return escape(chr(get_unicode_index(command[0])))
    except ValueError:  # a function's name, such as \log
        return command[0][1:]


def _index(match: re.Match[str]) -> str:
    tag = "sub" if match[1] == "_" else "sup"
    return f"<{tag}>{match[2].removeprefix('{').removesuffix('}')}</{tag}>"
