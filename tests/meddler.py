"""A stand-in for a data node."""

from pyarrow import flight


class Meddler(flight.FlightServerBase):
    """Stands before a node, and may change each fragment and each reply."""

    def __init__(self, node, on_fragment=bytes, on_reply=bytes):
        super().__init__("grpc://127.0.0.1:0")
        self.node, self.on_fragment, self.on_reply = node, on_fragment, on_reply
        self.flight = f"grpc://127.0.0.1:{self.port}"

    def do_action(self, context, action):
        fragment = self.on_fragment(action.body.to_pybytes())
        yield self.on_reply(send_fragment(self.node, fragment))


def send_fragment(node, fragment):
    with flight.connect(node.flight) as client:
        results = client.do_action(("esqlake.fragment", fragment))
        return b"".join(result.body.to_pybytes() for result in results)
