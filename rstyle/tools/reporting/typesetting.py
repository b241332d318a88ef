"""A table of regressions as text, HTML and LaTeX. Every label is plain text until it gets here."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rstyle.base.results import NOT_MATHEMATICS, Result, Section

LATEX_ESCAPES = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        # After \\, LaTeX would take these for its options; and -- would become a dash.
        **{mark: f"{{{mark}}}" for mark in "[]*-"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\texttt{\char18}",
    }
)


class Cell(NamedTuple):
    text: str = ""
    stars: str = ""
    is_number: bool = False


Block = list[list[Cell]]


@dataclass(frozen=True, repr=False, eq=False)
class RegressionTable(Result):
    """It prints in the format `type`. A notebook shows a real table, unless LaTeX was asked for."""

    type: str
    title: str
    # The headings, the coefficients and the statistics. Each row starts with its label.
    _blocks: list[Block]
    _notes: list[str]

    def to_text(self) -> str:
        """The table as aligned text."""
        hung = [[[row[0], *map(_hung, row[1:])] for row in block] for block in self._blocks]
        rows = [row for block in hung for row in block]
        columns = list(zip(*rows, strict=True))
        stars = max(len(cell.stars) for row in rows for cell in row)
        margin, *widths = (max(len(cell.text) for cell in column) for column in columns)

        def line(row: list[Cell]) -> str:
            cells = (
                cell.text.rjust(width) + cell.stars.ljust(stars)
                for cell, width in zip(row[1:], widths, strict=True)
            )
            return "  ".join([row[0].text.ljust(margin), *cells])

        length = len(line(rows[0]))
        blocks = ("\n".join(line(row).rstrip() for row in block) for block in hung)
        body = f"\n{'-' * length}\n".join(blocks)
        return "\n".join(filter(None, [self.title, "=" * length, body, "=" * length, *self._notes]))

    def to_html(self) -> str:
        """The table as an HTML element."""
        lines = [f'<table class="{NOT_MATHEMATICS}" style="border-collapse:collapse">']
        lines += [f"<caption>{html.escape(self.title)}</caption>"] * bool(self.title)
        for place, block in enumerate(self._blocks):
            part = "tbody" if place else "thead"
            lines.append(f'<{part} style="border-top:1px solid;border-bottom:1px solid">')
            for label, *cells in block:
                entries = (_html_cell(cell, "td" if place else "th", "center") for cell in cells)
                lines.append(f"<tr>{_html_cell(label, 'td', 'left')}{''.join(entries)}</tr>")
            lines.append(f"</{part}>")
        notes, span = "<br>".join(map(html.escape, self._notes)), len(self._blocks[0][0])
        lines.append(f'<tfoot><tr><td colspan="{span}" style="text-align:left">{notes}</td></tr>')
        text = "\n".join([*lines, "</tfoot>", "</table>"])
        return text.encode("ascii", "xmlcharrefreplace").decode()  # It declares no encoding.

    def to_latex(self) -> str:
        """The table as a LaTeX float, which needs no packages."""
        span = len(self._blocks[0][0])
        lines = [r"\begin{table}[!htbp] \centering"]
        lines += [rf"\caption{{{_latex(self.title)}}}"] * bool(self.title)
        lines += [rf"\begin{{tabular}}{{l{'c' * (span - 1)}}}", r"\hline"]
        for block in self._blocks:
            lines += [r"\hline", *(" & ".join(map(_latex_cell, row)) + r" \\" for row in block)]
        lines += [r"\hline", r"\hline"]
        lines += [rf"\multicolumn{{{span}}}{{l}}{{{_latex(note)}}} \\" for note in self._notes]
        return "\n".join([*lines, r"\end{tabular}", r"\end{table}"])

    def _sections(self) -> Iterator[Section]:
        yield getattr(self, f"to_{self.type}")()

    def _repr_html_(self) -> str:
        return super()._repr_html_() if self.type == "latex" else self.to_html()


def _hung(cell: Cell) -> Cell:
    """A closing bracket goes with the stars, so that the last digits line up."""
    if cell.is_number and cell.text.endswith(")"):
        return Cell(cell.text[:-1], f"){cell.stars}")
    return cell


def _html_cell(cell: Cell, tag: str, align: str) -> str:
    stars = f"<sup>{cell.stars}</sup>" if cell.stars else ""
    return (
        f'<{tag} style="text-align:{align};padding:0 .6em">{html.escape(cell.text)}{stars}</{tag}>'
    )


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(LATEX_ESCAPES)


def _latex_cell(cell: Cell) -> str:
    if not (cell.is_number and cell.text):
        return _latex(cell.text)
    text = re.sub(r"e\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", re.sub(r",(?=\d)", "{,}", cell.text))
    return f"${text}$" + (f"$^{{{cell.stars}}}$" if cell.stars else "")
