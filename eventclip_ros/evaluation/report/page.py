"""One self-contained HTML page about an evaluation."""

import base64
import io
from pathlib import Path

import jinja2
import matplotlib

from eventclip_ros.evaluation.metrics import summarise
from eventclip_ros.evaluation.report import plots
from eventclip_ros.evaluation.report.sheet import figure_rows
from eventclip_ros.evaluation.results import Results
from eventclip_ros.frames.overlay import as_image
from eventclip_ros.frames.view import View
from eventclip_ros.models.model import Model
from eventclip_ros.support.atomic import draft_of


def write_report(path: Path, title: str, results: Results, model: Model) -> None:
    summary, known = summarise(results), results.known
    with matplotlib.rc_context(plots.STYLE):  # type: ignore[arg-type]
        figures = {
            "timeline": results.timeline and plots.timeline_plot(results.timeline),
            "confidence": results.timeline
            and plots.confidence_plot(results.timeline, results.threshold),
            "sweep": plots.sweep_plot(results),
            "confusion": plots.confusion_plot(results.outcomes, set(results.labels)),
            "reliability": known and plots.reliability_plot(known),
        }
    mistakes = [
        (outcome, [_frame(model, view) for view in results.views.get(outcome.name, [])])
        for outcome in results.worst()
    ]
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    page = templates.get_template("page.html").render(
        title=title,
        model=model,
        figures=figure_rows(summary),
        plots={name: _uri("svg+xml", plots.as_svg(f)) for name, f in figures.items() if f},
        most_classes=plots.MOST_CLASSES,
        classes=sorted(summary["per_class"].items(), key=lambda item: item[1]["top1"]),
        mistakes=mistakes,
        silences=[(*facts, _frame(model, view)) for *facts, view in results.silences],
        unreadable=results.unreadable,
    )
    with draft_of(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _frame(model: Model, view: View) -> str:
    buffer = io.BytesIO()
    as_image(model.frames([view])[0]).save(buffer, "PNG")
    return _uri("png", buffer.getvalue())


def _uri(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
