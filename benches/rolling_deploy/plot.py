"""The results as an SVG: failed requests and stop times, side by side."""

from collections.abc import Callable
from html import escape

from real_world.kubernetes.rollout import KEPT_ALIVE, NEW
from scenario import INITS, Init, Outcome

COLOURS = ("#8c959f", "#e08a1e", "#0969da")
CLIENTS = {NEW: "new connections", KEPT_ALIVE: "kept-alive connections"}
WIDTH, TOP, GROUP, BAR = 760, 70, 54, 13
LABELS_END, PANEL, LONGEST_BAR = 180, 280, 220


def svg(outcomes: list[Outcome]) -> str:
    groups = list(dict.fromkeys((each.row.app, each.row.client) for each in outcomes))
    bottom = TOP + GROUP * len(groups)

    def panel(x: int, title: str, measure: Callable[[Outcome], float], form: str) -> list[str]:
        scale = LONGEST_BAR / (max(map(measure, outcomes)) or 1)
        parts = [
            _text(x, TOP - 14, title, 'font-weight="bold"'),
            f'<path d="M{x} {TOP - 6}V{bottom - 6}" stroke="#8c959f"/>',
        ]
        for outcome in outcomes:
            row, value = outcome.row, measure(outcome)
            y = TOP + GROUP * groups.index((row.app, row.client)) + (BAR + 1) * INITS.index(row.init)
            parts.append(_bar(x, y, value * scale, row.init))
            label = form.format(value) if value else "0"
            parts.append(_text(x + value * scale + 5, y + 11, label, f'font-size="11" fill="{_colour(row.init)}"'))
        return parts

    parts, left = [], LABELS_END + 12
    for init, x in zip(INITS, (left, left + 80, left + PANEL), strict=True):
        parts += [_bar(x, 14, BAR, init), _text(x + 19, 25, init.label)]
    for number, (app, client) in enumerate(groups):
        y = TOP + GROUP * number
        parts.append(_text(LABELS_END, y + 18, app.label, 'text-anchor="end"'))
        parts.append(_text(LABELS_END, y + 33, CLIENTS[client], 'text-anchor="end" font-size="11" fill="#57606a"'))
    parts += panel(left, "Failed requests per rolling update", lambda each: each.failed / len(each.updates), "{:.3g}")
    parts += panel(left + PANEL, "Median time for a pod to stop", lambda each: each.median_stop, "{:.1f} s")

    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 6}" '
        f'viewBox="0 0 {WIDTH} {bottom + 6}" font-family="sans-serif" font-size="12" '
        'fill="#1f2328">\n<title>Failed requests and stop times in rolling updates on Kubernetes</title>\n'
        '<rect width="100%" height="100%" fill="#fff"/>'
    )
    return "\n".join([head, *parts, "</svg>\n"])


def _colour(init: Init) -> str:
    return COLOURS[INITS.index(init)]


def _bar(x: float, y: float, length: float, init: Init) -> str:
    return f'<rect x="{x}" y="{y}" width="{length:.1f}" height="{BAR}" fill="{_colour(init)}"/>'


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(text)}</text>'
