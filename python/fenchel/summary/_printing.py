"""A summary as text and as HTML."""

import html
import textwrap
from typing import Any

import numpy as np

from fenchel._text import aligned

NUMBERS = ("coef", "std_error", "statistic", "p_value", "lower", "upper", "error_bound")

# About a screen of rows, and a line or two of names.
_MOST_ROWS = 60
_MOST_NAMES = 10
_WIDTH = 100


def _heading(table: Any) -> list[str]:
    errors = {
        "model": "model-based standard errors",
        "robust": "robust standard errors",
        "cluster": f"standard errors clustered in {table.clusters:,} groups",
        "": "no standard errors",
    }
    return [
        f"Summary: {table.problem}",
        f"{table.observations:,} rows, {errors[table.cov]}, relative gap {table.relative_gap:.2g}",
    ]


def _shown(table: Any) -> Any:
    """A long table loses first the rows that are proven to be zero, and then its end."""
    rows = np.arange(len(table.names))
    if len(rows) > _MOST_ROWS:
        rows = rows[(table.coef != 0) | ~np.isnan(table.std_error)]
    return rows[:_MOST_ROWS]


def _rounded_up(bound: float) -> str:
    """Rounding to the nearest could claim more than is proven."""
    text = f"{bound:.1e}"
    return text if float(text) >= bound else f"{float(text) + 10.0 ** (int(text[4:]) - 1):.1e}"


def _cells(table: Any) -> list[list[str]]:
    rows = _shown(table)

    def column(title: str, values: Any, style: str) -> list[str]:
        return [title, *("" if np.isnan(value) else format(value, style) for value in values[rows])]

    columns = [["", *(table.names[row] for row in rows)], column("coef", table.coef, "#.5g")]
    if table.cov:
        tail = 100 * (1 - table.level) / 2
        columns += [
            column("std error", table.std_error, "#.4g"),
            column("z" if np.isinf(table.df_test) else "t", table.statistic, ".2f"),
            column("p value", table.p_value, ".2g"),
            column(f"{tail:.4g}%", table.lower, "#.4g"),
            column(f"{100 - tail:.4g}%", table.upper, "#.4g"),
        ]
    columns.append(["error bound", *map(_rounded_up, table.error_bound[rows])])
    if not table.cov:
        verdicts = np.select([table.proven_zero, table.proven_nonzero], ["zero", "non-zero"], "")
        columns.append(["proven", *verdicts[rows]])
    return list(map(list, zip(*columns, strict=True)))


def _listed(names: tuple[str, ...]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")


def _footing(table: Any) -> list[str]:
    lines = []
    if hidden := len(table.names) - len(_shown(table)):
        lines.append(f"{hidden:,} more rows: to_frame() has them all.")
    if not table.cov and (table.proven_zero.any() or table.proven_nonzero.any()):
        zero, other = table.proven_zero.sum(), table.proven_nonzero.sum()
        open_ = len(table.names) - zero - other
        lines.append(f"Proven zero: {zero:,}. Proven non-zero: {other:,}. Undecided: {open_:,}.")
    for fields in (
        ("deviance", "null_deviance", "dispersion", "df_model", "df_residual"),
        ("log_likelihood", "aic", "bic"),
    ):
        values = {name.replace("_", " "): np.ravel(getattr(table, name)) for name in fields}
        known = [
            " ".join([name, *(f"{one:.7g}" for one in value[:_MOST_NAMES])])
            for name, value in values.items()
            if not np.isnan(value).any()
        ]
        lines += [", ".join(known)] * bool(known)
    if table.aliased:
        lines.append(f"Aliased, so not determined by the data: {_listed(table.aliased)}.")
    if table.separated:
        lines.append(f"Separated, so with no finite optimum: {_listed(table.separated)}.")
    return lines + list(table.notes)


def as_text(table: Any) -> str:
    footing = [textwrap.fill(line, _WIDTH) for line in _footing(table)]
    return "\n".join([*_heading(table), "", *aligned(_cells(table)), "", *footing]).rstrip()


def as_html(table: Any) -> str:
    def paragraph(lines: list[str]) -> str:
        return f"<p>{'<br>'.join(map(html.escape, lines))}</p>"

    def tagged(tag: str, cells: list[str]) -> str:
        return "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells)

    titles, *rows = _cells(table)
    body = "".join(f"<tr>{tagged('th', row[:1])}{tagged('td', row[1:])}</tr>" for row in rows)
    grid = f"<table><thead><tr>{tagged('th', titles)}</tr></thead><tbody>{body}</tbody></table>"
    return f"<div>{paragraph(_heading(table))}{grid}{paragraph(_footing(table))}</div>"
