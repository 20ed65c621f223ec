"""`eventclip info`"""

from dataclasses import asdict

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json, print_table


def info(
    recording: options.RecordingPath,
    sensor: options.SensorSize = "",
    topic: options.Topic = "",
    time_unit: options.TimeUnit = "",
    json: options.Json = False,
) -> None:
    """Say what a recording holds."""
    from eventclip_ros.recordings.summary import summarise

    summary = summarise(options.open_aloud(recording, options.read_options(locals())))
    if json:
        print_json(asdict(summary))
        return
    seconds = (summary.t_last_us - summary.t_first_us) / 1e6
    print_table(
        [
            ("format", summary.format),
            ("sensor", f"{summary.width}x{summary.height}"),
            ("events", f"{summary.events:,}, of which {summary.on_events:,} ON"),
            ("time", f"{seconds:.3f} s, from {summary.t_first_us} to {summary.t_last_us} µs"),
            ("rate", f"{summary.events / seconds:,.0f} events/s" if seconds > 0 else "-"),
            *([("images", summary.images)] if summary.images else []),
        ]
    )
