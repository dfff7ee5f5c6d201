"""One page of facts, tables and notes, written as text, HTML or LaTeX.

Everything on a page is plain text. It is escaped here and nowhere else.
"""

from __future__ import annotations

import textwrap
from abc import ABC, abstractmethod
from dataclasses import dataclass
from html import escape

import pandas as pd

from contreg.report.tabulation import Tabulation
from contreg.report.wording import shorten

WIDTH = 88


@dataclass(frozen=True)
class Page:
    """What a summary shows, from top to bottom."""

    title: str
    facts: dict[str, str]
    tables: list[Tabulation]
    notes: list[str]


class Printable(ABC):
    """A summary that prints as text, and shows as HTML in a notebook."""

    @property
    @abstractmethod
    def _page(self) -> Page: ...

    def as_text(self) -> str:
        """The summary as it prints."""
        return as_text(self._page)

    def as_html(self) -> str:
        """The summary as an HTML fragment."""
        return as_html(self._page)

    def as_latex(self) -> str:
        """The summary as a LaTeX fragment that needs no package."""
        return as_latex(self._page)

    __repr__ = as_text
    _repr_html_ = as_html


class Tabled(Printable):
    """A summary that shows one page, and hands over its tables whole."""

    def __init__(self, page: Page, tables: dict[str, Tabulation]) -> None:
        self._whole_page, self._tables = page, tables

    @property
    def _page(self) -> Page:
        return self._whole_page

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every row of each table, by name."""
        return {name: table.frame() for name, table in self._tables.items()}


def as_text(page: Page) -> str:
    """Lines of at most `WIDTH` characters."""
    indent = max(map(len, page.facts)) + 2
    facts = [
        textwrap.fill(
            text, WIDTH, initial_indent=name.ljust(indent), subsequent_indent=" " * indent
        )
        for name, text in page.facts.items()
    ]
    notes = "\n".join(textwrap.fill(note, WIDTH) for note in page.notes)
    parts = [shorten(page.title, WIDTH), "\n".join(facts), *map(text_table, page.tables), notes]
    return "\n\n".join(filter(None, parts))


def text_table(table: Tabulation) -> str:
    rows, stubs = [(table.header(whole=False), False), *table.body(whole=False)], len(table.labels)
    widths = [max(map(len, cells)) for cells in zip(*(row for row, _ in rows), strict=True)]
    headings, start = [], 0
    for name, span in table.groups():
        room = sum(widths[start : start + span]) + 2 * (span - 1)
        widths[start] += max(len(name) + 2 - room, 2) if name else 0
        headings.append(name.rjust(sum(widths[start : start + span]) + 2 * (span - 1)))
        start += span
    lines = [table.caption, "  ".join(headings)]
    for place, (row, chosen) in enumerate(rows, -1):
        if place == table.ruled:
            lines.append("-" * (sum(widths) + 2 * (len(widths) - 1)))
        cells = [c.ljust(widths[j]) if j < stubs else c.rjust(widths[j]) for j, c in enumerate(row)]
        lines.append("  ".join([*cells, "*"] if chosen else cells))
    return "\n".join(line.rstrip() for line in lines if line)


def _tag(name: str, text: str, style: str, span: int = 1) -> str:
    # A notebook looks for formulas in each run of text, so a dollar gets a run of its own.
    text = escape(text).replace("$", "<span>$</span>")
    colspan = f" colspan={span}" if span > 1 else ""
    return f'<{name}{colspan} style="{style}">{text}</{name}>'


_LEFT, _RIGHT = (f"text-align:{side};padding:.15em .7em" for side in ("left", "right"))
_TABLE = '<table style="border-collapse:collapse;margin:.8em 0;font-variant-numeric:tabular-nums">'


def as_html(page: Page) -> str:
    """A fragment with no style sheet and no colours, so that it suits any notebook theme."""
    facts = "".join(
        f"<tr>{_tag('th', name, _LEFT)}{_tag('td', text, _LEFT)}</tr>"
        for name, text in page.facts.items()
    )
    parts = [
        '<div class="contreg-summary tex2jax_ignore mathjax_ignore">',
        _tag("p", page.title, "font-weight:bold;font-size:1.1em"),
        f"{_TABLE}{facts}</table>",
        *map(html_table, page.tables),
        *(_tag("p", note, "margin:.3em 0;font-size:.9em") for note in page.notes),
        "</div>",
    ]
    return "\n".join(parts)


def html_table(table: Tabulation) -> str:
    def row(tag: str, cells: list[str], chosen: bool = False, ruled: bool = False) -> str:
        stubs, weight = len(table.labels), ";font-weight:bold" if chosen else ""
        weight += ";border-top:1px solid" if ruled else ""
        tags = [
            _tag(tag, c, (_LEFT if j < stubs else _RIGHT) + weight) for j, c in enumerate(cells)
        ]
        if table.chosen is not None:
            tags.append(_tag(tag, "*" if chosen else "", _LEFT))
        return f"<tr>{''.join(tags)}</tr>"

    caption, head = "", row("th", table.header())
    if table.caption:
        caption = _tag("caption", table.caption, _LEFT + ";caption-side:top;white-space:nowrap")
    if table.groups():
        groups = "".join(_tag("th", name, _RIGHT, span) for name, span in table.groups())
        head = f"<tr>{groups}</tr>{head}"
    body = "\n".join(row("td", *line, i == table.ruled) for i, line in enumerate(table.body()))
    return (
        f'{_TABLE}{caption}<thead style="border-bottom:1px solid">{head}'
        f"</thead>\n<tbody>{body}</tbody></table>"
    )


_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    # Braces keep these from being read as arguments of the \\ that ends the row before.
    | {char: "{" + char + "}" for char in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "²": r"\textsuperscript{2}",
    }
)


def as_latex(page: Page) -> str:
    """A fragment that needs no package."""
    facts = [_latex_row([name, text]) for name, text in page.facts.items()]
    parts = [
        rf"\textbf{{{page.title.translate(_LATEX)}}}",
        _tabular(r"lp{0.75\linewidth}", facts),
        *map(latex_table, page.tables),
        *(note.translate(_LATEX) for note in page.notes),
    ]
    return "\n\n\\medskip\n".join(r"\noindent " + part for part in parts) + "\n"


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"


def _tabular(layout: str, lines: list[str]) -> str:
    return "\n".join([rf"\begin{{tabular}}{{{layout}}}", *lines, r"\end{tabular}"])


def latex_table(table: Tabulation) -> str:
    layout, blank = "l" * len(table.labels) + "r" * len(table.columns), []
    if table.chosen is not None:  # a last column holds the mark
        layout, blank = layout + "l", [""]
    lines = [r"\hline"]
    if table.groups():
        groups = [
            rf"\multicolumn{{{n}}}{{r}}{{{text.translate(_LATEX)}}}" for text, n in table.groups()
        ]
        lines.append(" & ".join(groups + blank) + r" \\")
    lines += [_latex_row(table.header() + blank), r"\hline"]
    for place, (cells, chosen) in enumerate(table.body()):
        if place == table.ruled:
            lines.append(r"\hline")
        lines.append(_latex_row(cells + (["*"] if chosen else blank)))
    tabular = _tabular(layout, [*lines, r"\hline"])
    return f"{table.caption.translate(_LATEX)}\\\\[2pt]\n{tabular}" if table.caption else tabular
