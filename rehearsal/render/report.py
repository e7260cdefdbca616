"""The builder of every text report."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Column, Table
from rich.text import Text

from rehearsal.models import Page
from rehearsal.next_steps import HERMES_TERMINAL
from rehearsal.render.text import command, safe

Part = str | tuple[str, str]
"""Text, or text and its Rich style. It is never read as markup."""

Cell = Part | list[Part]


class Report:
    """Lines and tables. Whatever is put in is made safe, and colour never carries a meaning alone."""

    def __init__(self, prefix: str = "rehearsal") -> None:
        self.prefix = prefix
        self._blocks: list[Text | Padding | None] = []

    def line(self, *parts: Part, indent: int = 0, hang: int = 0) -> Self:
        """Add prose, wrapped to the page. Lines after the first are indented by `hang` more."""
        self._blocks.append(Padding(_Hanging(_text(list(parts)), hang), (0, 0, 0, indent), expand=False))
        return self

    def flow(self, items: Sequence[str], *, indent: int = 0) -> Self:
        """Add items with commas between them, wrapped between items wherever one fits on a line."""
        self._blocks.append(Padding(_Flow(items), (0, 0, 0, indent), expand=False))
        return self

    def verbatim(self, *parts: Part, indent: int = 0) -> Self:
        """Add a line to copy, which is never wrapped."""
        self._blocks.append(_text([" " * indent, *parts]))
        return self

    def gap(self) -> Self:
        """Add an empty line, unless it would come first, last or twice."""
        self._blocks.append(None)
        return self

    def heading(self, title: str, aside: str = "", style: str = "bold") -> Self:
        return self.gap().line((title, style), (f"  {aside}", "dim"))

    def table(self, rows: Iterable[Sequence[Cell]], header: Sequence[str] = (), *, indent: int = 2) -> Self:
        """Add aligned columns. A long cell is folded, never cut."""
        body = [[_text(cell) for cell in row] for row in rows]
        if body:
            titles = header or [""] * len(body[0])
            columns = [Column(_text(title), overflow="fold") for title in titles]
            table = Table(*columns, box=None, pad_edge=False, show_header=bool(header), header_style="dim")
            for row in body:
                table.add_row(*row)
            self._blocks.append(Padding(table, (0, 0, 0, indent), expand=False))
        return self

    def hint(self, purpose: str, *words: object, indent: int = 0) -> Self:
        """Add a command to type next, and its purpose."""
        return self.verbatim(f"{purpose}: ", (command(self.prefix, *words), "bold cyan"), indent=indent)

    def shell_hint(self, purpose: str, *words: object, indent: int = 0) -> Self:
        """Add a hint that only the command line can follow, wherever the report is read."""
        if not self.prefix.startswith("/"):
            return self.hint(purpose, *words, indent=indent)
        return self.add(Report(HERMES_TERMINAL).hint(f"{purpose} (in a terminal)", *words, indent=indent))

    def cut(self, page: Page[Any], *words: object) -> Self:
        """If `page` is not the whole list, say so, and that the command `words` shows more."""
        end = page.offset + len(page.items)
        if len(page.items) == page.total:
            return self
        shown = f"{page.offset + 1:,} to {end:,}" if page.items else "none"
        self.line((f"Showing {shown} of {page.total:,}.", "yellow"), indent=2)
        hint = self.hint if words[0] in ("review", "guest-orders") else self.shell_hint
        return hint("More", *words, "--offset", end, indent=2) if end < page.total else self

    def add(self, other: "Report") -> Self:
        self._blocks.extend(other._blocks)
        return self

    def plain(self, width: int = 100) -> str:
        """Return the text without colour."""
        out = io.StringIO()
        Console(file=out, width=width, color_system=None, force_jupyter=False).print(self, crop=False)
        return out.getvalue().rstrip("\n")

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        started = gap = False
        for block in self._blocks:
            if block is None:
                gap = started
                continue
            if gap:
                yield Segment.line()
            started, gap = True, False
            if isinstance(block, Text):
                lines = [block]
            else:
                drawn = console.render_lines(block, options, pad=False)
                lines = [Text.assemble(*((part.text, part.style or "") for part in row)) for row in drawn]
            for line in lines:
                line.rstrip()
                yield from line.render(console, end="\n")


@dataclass
class _Hanging:
    text: Text
    hang: int

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        room = options.max_width if self.text.cell_len <= options.max_width else options.max_width - self.hang
        for number, line in enumerate(self.text.wrap(console, max(room, 1), overflow="fold")):
            yield Text(" " * self.hang) + line if number else line


@dataclass
class _Flow:
    items: Sequence[str]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines: list[str] = []
        for item in map(safe, self.items):
            if lines and cell_len(f"{lines[-1]}, {item},") <= options.max_width:
                lines[-1] += f", {item}"
            else:
                lines.append(item)
        yield Text(",\n".join(lines))


def _text(cell: Cell) -> Text:
    parts = cell if isinstance(cell, list) else [cell]
    return Text.assemble(*(safe(p) if isinstance(p, str) else (safe(p[0]), p[1]) for p in parts))
