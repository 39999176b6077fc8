"""A proxy that records what a cluster is asked, spoils its replies, and poses as other versions."""

import json
import threading
import urllib.error
import urllib.request

from loopback.proxy import Reply, WebServer

OPENSEARCH_PIT = "/_search/point_in_time"


class ClusterProxy(WebServer):
    """`spoil(number, reply)` may change the reply to a page, or return another."""

    def __init__(self, cluster, version=None, spoil=None, tls=None):
        self.cluster = cluster
        self.version = version
        self.spoil = spoil
        self.translates = version and "distribution" not in version and cluster.is_opensearch
        self.pages = []
        self.lock = threading.Lock()
        super().__init__(self.answer, tls)

    def count(self, method):
        """Of the calls that open or close a point in time."""
        paths = [request.path for request in self.requests if request.method == method]
        return sum(path.endswith(("/_pit", OPENSEARCH_PIT)) for path in paths)

    @property
    def slices(self):
        return {
            (page["slice"]["id"], page["slice"]["max"]) for page in self.pages if "slice" in page
        }

    def forward(self, method, target, body):
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(
            self.cluster.url + target, body or None, headers, method=method
        )
        try:
            with urllib.request.urlopen(request) as reply:
                return Reply(reply.status, reply.read())
        except urllib.error.HTTPError as refusal:
            return Reply(refusal.code, refusal.read())

    def translate(self, request):
        if request.method == "DELETE":
            body = json.dumps({"pit_id": [json.loads(request.body)["id"]]}).encode()
            return self.forward("DELETE", OPENSEARCH_PIT, body)
        reply = self.forward("POST", request.target.replace("/_pit", OPENSEARCH_PIT), None)
        return Reply(200, json.dumps({"id": json.loads(reply.body)["pit_id"]}).encode())

    def answer(self, request):
        if request.path == "/" and self.version:
            return Reply(200, json.dumps({"version": self.version}).encode())
        if self.translates and request.path.endswith(OPENSEARCH_PIT):
            return Reply(400)
        if self.translates and request.path.endswith("/_pit"):
            return self.translate(request)
        reply = self.forward(request.method, request.target, request.body)
        if request.path != "/_search" or not (search := json.loads(request.body))["size"]:
            return reply
        with self.lock:
            self.pages.append(search)
            number = len(self.pages)
        if not self.spoil:
            return reply
        content = json.loads(reply.body)
        return self.spoil(number, content) or Reply(200, json.dumps(content).encode())
