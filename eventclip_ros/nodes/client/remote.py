"""A running pipeline, as another program sees it."""

from typing import Any

from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.expand_topic_name import expand_topic_name
from rclpy.parameter import Parameter, parameter_value_to_python
from vision_msgs.msg import LabelInfo

from eventclip_ros.nodes.client.client import DISCOVERY_S, Client
from eventclip_ros.nodes.common.messages import LATCHED
from eventclip_ros.nodes.launch.plan import full_namespace
from eventclip_ros.spec.settings import NODE_SETTINGS
from eventclip_ros.support.errors import NodeError

_CHANGE_S = 20.0
_LOAD_S = 600.0


class Remote:
    """Reads and sets the parameters of the nodes in a namespace."""

    def __init__(self, client: Client, namespace: str) -> None:
        self._client = client
        self.namespace = f"/{namespace.strip('/')}".rstrip("/")
        self._label_info = client.collect(LabelInfo, f"{self.namespace}/label_info", LATCHED)

    def resolve(self, topic: str, node: str = "windower") -> str:
        return resolve(topic, node, self.namespace)

    def runs(self, node: str) -> bool:
        names = self._client.node.get_node_names_and_namespaces
        return self._client.discover(lambda: (node, self.namespace or "/") in names())

    def parameters(self, node: str) -> dict[str, Any]:
        names = list(NODE_SETTINGS[node].model_fields)
        answer = self.call(
            GetParameters, f"{node}/get_parameters", GetParameters.Request(names=names)
        )
        return dict(zip(names, map(parameter_value_to_python, answer.values), strict=True))

    def set(self, node: str, name: str, value: Any) -> None:
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        (result,) = self.call(SetParameters, f"{node}/set_parameters", request).results
        if not result.successful:
            raise NodeError(f"the {node} refused: {result.reason}")

    def vocabulary(self) -> list[str]:
        if not self._client.wait(lambda: self._label_info, _LOAD_S):
            raise NodeError(f"the recognizer in {self.namespace} has loaded no model")
        return [entry.class_name for entry in self._label_info[-1].class_map]

    def call(self, service_class: Any, name: str, request: Any) -> Any:
        service = self._client.node.create_client(service_class, f"{self.namespace}/{name}")
        try:
            if self._client.wait(service.service_is_ready, 10 * DISCOVERY_S):
                self._client.wait(lambda: False, 0.2)  # The reply's path is matched a moment later.
                # A request or its reply is lost if one end has not matched the other, or has just
                # been respawned. All of these calls bear repeating, but a change may take long.
                answers: list[Any] = []
                wait_s, waited_s = _CHANGE_S if service_class is SetParameters else DISCOVERY_S, 0.0
                while waited_s < _LOAD_S and service.service_is_ready():
                    service.call_async(request).add_done_callback(answers.append)
                    if (
                        self._client.wait(lambda: answers or not service.service_is_ready(), wait_s)
                        and answers
                    ):
                        return answers[0].result()
                    wait_s, waited_s = 2 * wait_s, waited_s + wait_s
            raise NodeError(f"{service.srv_name} does not answer")
        finally:
            self._client.node.destroy_client(service)


def resolve(topic: str, node: str, namespace: str) -> str:
    """A topic's full name, as that node reads it."""
    return str(expand_topic_name(topic, node, full_namespace(namespace)))
