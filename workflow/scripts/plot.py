"""Writes the files of some figures: plot.py TABLE TASKS FOLDER SPEC..."""

import gc
import json
import sys
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from comparison.published_table import tabulate_published
from comparison.ranks_table import tabulate_ranks
from comparison.scores_table import tabulate_scores
from markup.as_html import html_page
from markup.as_latex import latex_caption, latex_tables
from markup.formulas import Formulas
from markup.text_table import TextTable
from outlierbench.system.files import atomic_output
from plots import style
from plots.curves import draw_lines, draw_scatter
from plots.notes import notes_on, on_comparison
from plots.panels import Panel, absent_note, kind_of, panels_of
from plots.rank_diagram import draw_ranks
from plots.scales import align_shares, apply_own_axes, reveal_overlaps
from plots.sheet import Sheet
from plots.table import draw_table, tabulate_cells
from plots.timeline import draw_timeline, timeline_panels
from plots.tradeoff import draw_tradeoff

from results import OVER_DATASETS, read_results, write_csv

KINDS = {
    "lines": draw_lines,
    "scatter": draw_scatter,
    "table": draw_table,
    "timeline": draw_timeline,
    "ranks": draw_ranks,
    "tradeoff": draw_tradeoff,
}
TEXT_KINDS = {
    "table": tabulate_cells,
    "scores": tabulate_scores,
    "ranks": tabulate_ranks,
    "published": tabulate_published,
}


def draw(
    spec: dict[str, Any], table: pd.DataFrame, tasks: pd.DataFrame
) -> tuple[Sheet, pd.DataFrame]:
    """The figure, and the numbers behind it."""
    kind, styles = kind_of(spec), style.Styles(spec["styles"])
    panels = panels_of(spec, table)
    if kind == "timeline":
        panels = [each for panel in panels for each in timeline_panels(*panel, tasks, styles)]
    figure = Sheet(len(panels), kind, spec.get("style", {}), Formulas.of_figure(spec))
    numbers = []
    for letter, axes, (panel, rows) in zip(
        style.letters(len(panels)), figure.axes, panels, strict=True
    ):
        axes.set_title(f"{letter} {panel.get('title', '')}".strip(), loc="left")
        shown = (KINDS[kind] if len(rows) else _draw_nothing)(axes, panel, rows, styles)
        numbers.append(_of_panel(shown, letter, panel))
    if kind in ("lines", "scatter"):
        align_shares(figure.axes, [panel for panel, _ in panels])
    for axes, (panel, _) in zip(figure.axes, panels, strict=True):
        apply_own_axes(axes, panel)
        if kind in ("lines", "scatter"):
            reveal_overlaps(axes)
    shown, rows = pd.concat(numbers, ignore_index=True), pd.concat(rows for _, rows in panels)
    if kind in OVER_DATASETS:
        notes = on_comparison(rows, panels[0][0])
    else:
        notes = [notes_on(rows, shown, styles)]
    figure.finish(notes)
    if "note" in shown and not shown.note.fillna("").any():
        shown = shown.drop(columns="note")
    return figure, shown


def tabulate(spec: dict[str, Any], table: pd.DataFrame) -> tuple[list[TextTable], pd.DataFrame]:
    """The figure's tables as they are read, and the numbers behind them."""
    styles, panels = style.Styles(spec["styles"]), panels_of(spec, table)
    tables, numbers = [], []
    for letter, (panel, rows) in zip(style.letters(len(panels)), panels, strict=True):
        make = TEXT_KINDS[kind_of(spec)] if len(rows) else _tabulate_nothing
        written, shown = make(panel, rows, styles)
        tables += written
        numbers.append(_of_panel(shown, letter, panel))
    return tables, pd.concat(numbers, ignore_index=True)


def _of_panel(numbers: pd.DataFrame, letter: str, panel: Panel) -> pd.DataFrame:
    dataset = {"dataset": panel["dataset"]} if "dataset" in panel else {}
    return numbers.assign(panel=letter, **dataset)


def _draw_nothing(axes: Any, panel: Panel, rows: pd.DataFrame, _: style.Styles) -> pd.DataFrame:
    style.say_not_recorded(axes)
    axes.set(xticks=[], ylabel=style.label_of(panel.get("y", "")))
    return _no_numbers(panel)


def _tabulate_nothing(
    panel: Panel, rows: pd.DataFrame, _: style.Styles
) -> tuple[list[TextTable], pd.DataFrame]:
    table = TextTable(style.axis_label(panel, "y"), notes=f"This was {absent_note(panel)}.")
    return [table], _no_numbers(panel)


def _no_numbers(panel: Panel) -> pd.DataFrame:
    return pd.DataFrame([{"status": "unrecorded", "note": absent_note(panel)}])


def write_figure(
    spec: dict[str, Any], table: pd.DataFrame, tasks: pd.DataFrame, folder: Path
) -> None:
    name, kind, formulas = spec["name"], kind_of(spec), Formulas.of_figure(spec)
    texts = {}
    if kind in TEXT_KINDS:
        tables, numbers = tabulate(spec, table)
        in_caption = spec["style"].get("footnote") == "caption"
        texts["html"] = html_page(tables, spec["caption"], formulas)
        texts["tex"] = latex_tables(tables, name, spec["caption"], formulas, in_caption)
    if kind in KINDS:
        with mpl.rc_context(style.settings_for(spec["style"])):
            figure, drawn = draw(spec, table, tasks)
            # Without a date, the same tables give the same bytes.
            for ending, metadata in ("png", {}), ("pdf", {"CreationDate": None}):
                with atomic_output(folder / f"{name}.{ending}") as draft:
                    figure.savefig(draft, dpi=170, metadata=metadata)
        if kind != "ranks":  # whose tables have more to tell
            numbers = drawn
        caption = f"{spec['caption']} {figure.footnote}"
        texts |= {"caption.txt": f"{caption}\n", "caption.tex": latex_caption(caption, formulas)}
    write_csv(numbers, folder / f"{name}.csv")
    for ending in texts.keys() & spec["endings"]:
        with atomic_output(folder / f"{name}.{ending}") as draft:
            draft.write_text(texts[ending], "utf-8")


if __name__ == "__main__":
    gc.freeze()  # or each collection would search all that was imported
    table_path, tasks_path, folder, *specs = sys.argv[1:]
    table, tasks = read_results(table_path), read_results(tasks_path)
    for spec in specs:
        write_figure(json.loads(spec), table, tasks, Path(folder))
