"""A web address's login and query are no part of a glob or a list."""

import base64

import pytest
from harness import query, query_error
from remote_files import ranged, source

from loopback.proxy import Reply


@pytest.fixture
def server(web):
    def answer(request):
        if "{" in request.path or "denied" in request.path:
            return Reply(403)
        return Reply(404) if "gone" in request.path else ranged(request, b"n\n1\n")

    return web(answer)


@pytest.mark.parametrize("signed", ["sig=a,sesame", "sig=sesame/*", "sig[0]=sesame"])
def test_a_query_is_sent_whole_and_never_shown(server, signed):
    assert query(source(f"{server.endpoint}/a.csv?{signed}")).rows == [[1]]
    assert [request.target for request in server.requests] == [f"/a.csv?{signed}"]
    message = query_error(source(f"{server.endpoint}/gone.csv?{signed}"))
    assert f"no file matches [{server.endpoint}/gone.csv]" in message
    assert "sesame" not in message


def test_braces_and_lists_keep_their_queries(server):
    listed = f"{server.endpoint}/{{a,b}}.csv?k=1,2, {server.endpoint}/c.csv?k=3"
    assert query(source(listed)).rows == [[1]] * 3
    targets = {request.target for request in server.requests}
    assert targets >= {"/a.csv?k=1,2", "/b.csv?k=1,2", "/c.csv?k=3"}


def test_a_password_may_hold_a_comma(server):
    url = server.endpoint.replace("//", "//me:open,sesame@")
    assert query(source(f"{url}/a.csv")).rows == [[1]]
    login = base64.b64encode(b"me:open,sesame").decode()
    assert server.requests[0].headers["authorization"] == f"Basic {login}"


def test_a_denied_name_in_braces_is_an_error(server):
    message = query_error(source(f"{server.endpoint}/{{a,denied}}.csv"))
    assert "denied.csv: the server answered HTTP 403" in message


def test_an_azure_address_is_shown_with_its_container(server):
    url = "abfss://data@acme.dfs.core.windows.net/a.csv"
    text = source(url, endpoint=server.endpoint) + " METADATA _file.path"
    assert query(text).rows == [[1, url]]
