"""One self-contained HTML page about an evaluation."""

import base64
import io
from pathlib import Path

import jinja2
import matplotlib
from PIL import Image

from eventclip_ros.evaluation.box_results import BoxResults
from eventclip_ros.evaluation.metrics import summarise
from eventclip_ros.evaluation.report import plots
from eventclip_ros.evaluation.report.sheet import box_rows, figure_rows
from eventclip_ros.evaluation.results import Results
from eventclip_ros.frames.overlay import as_image, draw_boxes
from eventclip_ros.frames.view import View
from eventclip_ros.models.model import Model
from eventclip_ros.support.atomic import draft_of
from eventclip_ros.support.subsampling import middles

_BOX_PICTURES = 24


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
    _write(
        path,
        "page.html",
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


def write_box_report(path: Path, title: str, results: BoxResults, model: Model) -> None:
    pictures = []
    for compared in middles(results.pictures.kept, _BOX_PICTURES):
        boxes = [(own.box, own.label, "#f2b84b") for own in compared.missed]
        for tracks, colour in ((compared.false, "#f26d6d"), (compared.hits, "#3ecf8e")):
            boxes += [(own.box, f"{own.label} {own.confidence:.0%}", colour) for own in tracks]
        frame = None if compared.frame is None else as_image(compared.frame)
        pictures.append((compared, _png(draw_boxes(frame, compared.view, boxes))))
    _write(
        path,
        "boxes.html",
        title=title,
        model=model,
        figures=box_rows(results.summary()),
        pictures=pictures,
    )


def _write(path: Path, template: str, **values: object) -> None:
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    with draft_of(path) as draft:
        draft.write_text(templates.get_template(template).render(values), "utf-8", "replace")


def _frame(model: Model, view: View) -> str:
    return _png(as_image(model.frames([view])[0]))


def _png(picture: Image.Image) -> str:
    picture.save(buffer := io.BytesIO(), "PNG")
    return _uri("png", buffer.getvalue())


def _uri(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
