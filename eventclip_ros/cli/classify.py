"""`eventclip classify`"""

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json, print_table


def classify(
    recording: options.RecordingPath,
    labels: options.Labels = "",
    model: options.Model = "default",
    backbone: options.Backbone = "",
    style: options.Style = "",
    prompts: options.Prompts = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    sensor: options.SensorSize = "",
    topic: options.Topic = "",
    json: options.Json = False,
) -> None:
    """Name what a recording shows."""
    from eventclip_ros.recordings.formats import open_recording

    settings = options.model_settings(
        labels=labels, model=model, backbone=backbone, style=style, prompts=prompts,
        device=device, precision=precision,
    )  # fmt: skip
    source = open_recording(recording, options.read_options(sensor, topic))

    from eventclip_ros.models.model import load_model
    from eventclip_ros.pipeline.classify import classify_recording

    label, ranking = classify_recording(source, load_model(settings))
    if json:
        print_json({"label": label, "scores": dict(ranking)})
        return
    print(label or "unknown", end="\n\n")
    print_table((name, f"{score:6.1%}", "#" * round(30 * score)) for name, score in ranking[:10])
