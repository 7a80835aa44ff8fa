"""A profile's flame graph, as HTML with no script. Callers are above what they call."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.resources import files

from markupsafe import Markup

from evolve_lsp.app.present.profiles import LEGEND, table_rows, time_text
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.profiles import Profile, percent
from evolve_lsp.core.text import printable

_NARROWEST = 0.003
_LEAST_FOR_A_NAME = 0.025
_ROW_PIXELS = 22
_HIGHLIGHTED = 3
_STYLE = Markup("""<style>
.flame { position: relative; margin: 10px 0; font: 12px/21px ui-monospace, Menlo, monospace; }
.flame div { position: absolute; box-sizing: border-box; height: 21px; overflow: hidden;
  border-right: 1px solid var(--page, white); border-radius: 3px; color: #1d2228;
  text-indent: 4px; text-overflow: ellipsis; white-space: nowrap; }
.flame div:hover { filter: brightness(0.9); }
.flame .best { background: #ff9d6b; }
.flame .own { background: #f7d99b; }
.flame .outside { background: #cfd6de; }
</style>""")
_BOX = Markup('<div class="{}" style="left:{:.2%};width:{:.2%};top:{}px" title="{}">{}</div>')
_KEY = (
    "Each box is as wide as its share of the time, and lies below its caller. Orange: the best "
    "targets. Yellow: the project's other code. Grey: libraries and the rest."
)
_PAGE = Markup("""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Profile of {command}</title><style>{css}
.targets td, .targets th {{ padding: 2px 18px 2px 0; text-align: right; white-space: nowrap; }}
.targets :is(td, th):last-child {{ text-align: left; white-space: normal; }}</style></head>
<body><main><h1>Profile of <code>{command}</code></h1><p class="muted">{time}</p>{notes}
<h2>Targets, the most promising first</h2><table class="targets">{rows}</table>
<p class="legend">{legend}</p><h2>Where the time goes</h2>{graph}</main></body></html>
""")


@dataclass
class _Box:
    share: float = 0.0
    callees: dict[str, "_Box"] = field(default_factory=dict)


def flame_graph(profile: Profile) -> Markup:
    """The graph with its own styles and its key, to embed in a page."""
    root = _Box()
    for stack in profile.stacks:
        box = root
        for frame in stack.frames:
            box = box.callees.setdefault(profile.frames[frame], _Box())
            box.share += stack.share
    best = {function.label for function in profile.targets[:_HIGHLIGHTED]}
    placed = list(_placed(root, 0.0, 0))
    boxes = Markup().join(_drawn(*each, is_best=each[0] in best) for each in placed)
    height = _ROW_PIXELS * (1 + max((depth for *_, depth in placed), default=0))
    graph = Markup('<div class="flame" role="img" aria-label="Flame graph" style="height:{}px">')
    key = Markup('</div><p class="legend">{}</p>').format(_KEY)
    return _STYLE + graph.format(height) + boxes + key


def flame_page(profile: Profile) -> str:
    """A whole page: the table of targets, and the graph."""
    heading, *rows = table_rows(profile)
    cells = [_row("th", heading), *(_row("td", row) for row in rows)]
    return _PAGE.format(
        command=_shown(profile.command),
        css=Markup(files(__package__).joinpath("page.css").read_text(encoding="utf-8")),
        time=time_text(profile),
        notes=Markup().join(Markup("<p>{}</p>").format(note) for note in profile.notes),
        rows=Markup().join(cells),
        legend=LEGEND,
        graph=flame_graph(profile),
    )


def _placed(caller: _Box, left: float, depth: int) -> Iterator[tuple[str, float, float, int]]:
    """Yields the name, the left edge, the width and the depth of each box, the widest first."""
    for name, box in sorted(caller.callees.items(), key=lambda item: -item[1].share):
        if box.share >= _NARROWEST:
            yield name, left, box.share, depth
            yield from _placed(box, left, depth + 1)
        left += box.share


def _drawn(name: str, left: float, share: float, depth: int, *, is_best: bool) -> Markup:
    kind = "best" if is_best else "outside" if name.startswith("[") else "own"
    name = _shown(name)
    text = f"{name.rpartition('::')[2]} {percent(share)}" if share >= _LEAST_FOR_A_NAME else ""
    return _BOX.format(kind, left, share, depth * _ROW_PIXELS, f"{name}: {percent(share)}", text)


def _row(tag: str, cells: tuple[str, ...]) -> Markup:
    inner = Markup().join(Markup("<{0}>{1}</{0}>").format(tag, _shown(cell)) for cell in cells)
    return Markup("<tr>{}</tr>").format(inner)


def _shown(text: str) -> str:
    return printable(masked(text)).encode(errors="replace").decode()
