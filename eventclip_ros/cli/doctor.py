"""`eventclip doctor`"""

from typing import Annotated

from typer import Exit, Option

from eventclip_ros.cli import options
from eventclip_ros.cli.output import print_json

EXAMPLE = "--namespace left"


def doctor(
    model: options.Model = "",
    backbone: options.Backbone = "",
    device: options.Device = "",
    namespace: Annotated[str, Option(help="Where the nodes live. If not given, anywhere.")] = "",
    events_topic: Annotated[str, Option(help="The camera's topic, if not the windower's.")] = "",
    json: options.Json = False,
) -> None:
    """Check the interpreter, torch, the model, the camera and the nodes, and say what to do."""
    from eventclip_ros.nodes.client.doctor import examine
    from eventclip_ros.nodes.launch.plan import full_namespace
    from eventclip_ros.spec.robot import RobotSettings

    settings = RobotSettings.read(
        None, model=model, backbone=backbone, device=device, events_topic=events_topic
    )
    findings = []
    for finding in examine(
        settings.recognizer, namespace and full_namespace(namespace), events_topic
    ):
        findings.append(finding)
        if not json:
            remedy = f"\n{'':24}{finding.remedy}" if finding.remedy else ""
            print(f"{finding.level:8}{finding.check:16}{finding.detail}{remedy}", flush=True)
    healthy = all(finding.level != "error" for finding in findings)
    if json:
        print_json({"ok": healthy, "findings": [finding._asdict() for finding in findings]})
    raise Exit(0 if healthy else 1)
