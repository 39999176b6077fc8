"""Credentials and paged listings of Azure and Google Cloud Storage."""

import base64
import json
import os
import subprocess

import pytest
from harness import query, query_error
from remote_files import ranged, source

from loopback.proxy import Reply, Upstream

# ---- Azure

FILES = "az://data/accounts/*.csv"


@pytest.fixture(scope="module")
def azure(azurite):
    azurite.put({f"accounts/{n}.csv": b"n\n%d\n" % n for n in (1, 2, 3)})
    return azurite


def total(location, options=None, **how):
    return query(f"{source(location, options)} | STATS SUM(n)", **how).rows[0][0]


def test_azure_connection_strings(azure):
    text = f"AccountName={azure.account};AccountKey={azure.key};"
    text += f"BlobEndpoint={azure.options['endpoint']};"
    assert total(FILES, {"connection_string": text}) == 6
    assert total(FILES, env={**os.environ, "AZURE_STORAGE_CONNECTION_STRING": text}) == 6


def test_azure_shared_access_signatures(azure):
    token, endpoint = azure.shared_access_signature, azure.options["endpoint"]
    assert total(FILES, {"endpoint": endpoint, "sas_token": "?" + token}) == 6
    text = f"BlobEndpoint={endpoint};SharedAccessSignature={token}"
    assert total(FILES, {"connection_string": text}) == 6


@pytest.mark.parametrize("scheme", ["abfs", "abfss", "wasb", "wasbs"])
def test_azure_hadoop_addresses(azure, scheme):
    location = f"{scheme}://data@{azure.account}.dfs.core.windows.net/accounts"
    assert total(location, {"endpoint": azure.options["endpoint"], "key": azure.key}) == 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"key": "sesameAA"}, "HTTP 403"),
        ({"key": "sesame!"}, "not in base64"),
        ({"sas_token": "sig=sesame"}, "HTTP 403"),
        ({"connection_string": "sesame"}, "Name=value"),
        ({"auth": "anonymous"}, "the request was anonymous"),
    ],
)
def test_azure_refusals_show_no_secret(azure, options, cause):
    message = query_error(source(FILES, azure.options, **options))
    assert cause in message and "sesame" not in message


def test_azure_addresses_must_fit_the_connection_string(web):
    server = web(lambda request: ranged(request, b"n\n1\n"))
    text = "DefaultEndpointsProtocol=http;AccountName=mine;SharedAccessSignature=sig=x"
    text += ";EndpointSuffix=cloud.localhost"
    env = {**os.environ, "http_proxy": server.endpoint}
    location = "abfss://data@mine.dfs.cloud.localhost/a.csv"
    assert total(location, {"connection_string": text}, env=env) == 1
    assert server.requests[0].headers["host"] == "mine.blob.cloud.localhost"
    other = source(location.replace("mine", "other"), connection_string=text)
    assert "not for the account [other]" in query_error(other, env=env)


def test_azure_listings_are_paged(azure, web):
    upstream = Upstream(azure.port)

    def one_a_page(request):
        request.head = request.head.replace(b"comp=list", b"comp=list&maxresults=1")
        return upstream.fetch(request)

    proxy = web(one_a_page)
    options = {"endpoint": f"{proxy.endpoint}/{azure.account}"}
    assert total(FILES, {**options, "sas_token": azure.shared_access_signature}) == 6
    assert sum("marker" in request.query for request in proxy.requests) == 2


# ---- Google

OBJECT = "gs://data/a.csv"


def decode_segment(text):
    return base64.urlsafe_b64decode(text + "==")


def openssl(*arguments, stdin=b""):
    return subprocess.run(["openssl", *arguments], input=stdin, capture_output=True, check=True)


@pytest.fixture
def google(web):
    """Issues one token, and serves only those who hold it."""

    def answer(request):
        if request.path == "/token":
            return Reply(200, b'{"access_token": "issued", "expires_in": 3599}')
        if request.headers.get("authorization") != "Bearer issued":
            return Reply(401, b'{"error": {"errors": [{"reason": "required"}]}}')
        return ranged(request, b"n\n1\n")

    return web(answer)


def test_google_service_accounts(google, tmp_path):
    openssl("genrsa", "-out", tmp_path / "key.pem", "2048")
    key = {"type": "service_account", "client_email": "reader@example.com"}
    key |= {"private_key": (tmp_path / "key.pem").read_text()}
    key |= {"token_uri": google.endpoint + "/token"}
    (tmp_path / "key.json").write_text(json.dumps(key))
    options = {"endpoint": google.endpoint}
    assert total(OBJECT, {**options, "credentials": json.dumps(key)}) == 1
    env = {**os.environ, "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "key.json")}
    assert total(OBJECT, options, env=env) == 1

    form = google.requests[0].form
    assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
    signed, _, signature = form["assertion"].rpartition(".")
    expected = openssl("dgst", "-sha256", "-sign", tmp_path / "key.pem", stdin=signed.encode())
    assert decode_segment(signature) == expected.stdout
    header, claims = (json.loads(decode_segment(part)) for part in signed.split("."))
    assert (header["alg"], claims["iss"]) == ("RS256", key["client_email"])
    assert (claims["aud"], claims["exp"] - claims["iat"]) == (key["token_uri"], 3600)


def test_google_user_logins(google, tmp_path):
    login = {"client_id": "i", "client_secret": "s", "refresh_token": "1//r"}
    text = json.dumps({"type": "authorized_user", **login})
    (tmp_path / "application_default_credentials.json").write_text(text)
    options = {"endpoint": google.endpoint, "token_uri": google.endpoint + "/token"}
    assert total(OBJECT, options, env={**os.environ, "CLOUDSDK_CONFIG": str(tmp_path)}) == 1
    assert google.requests[0].form == {**login, "grant_type": "refresh_token"}


def test_google_access_tokens(google):
    assert total(OBJECT, {"endpoint": google.endpoint, "access_token": "issued"}) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "HTTP 401 (required); the request was anonymous"),
        ({"access_token": "sesame"}, "HTTP 401"),
        ({"credentials": "sesame"}, "cannot open"),
        ({"credentials": "{sesame"}, "expected a JSON object"),
        ({"credentials": '{"type": "sesame"}'}, "its type must be"),
    ],
)
def test_google_refusals_show_no_secret(google, options, cause):
    message = query_error(source(OBJECT, options, endpoint=google.endpoint))
    assert cause in message and "sesame" not in message


def test_google_listings_go_on_past_an_empty_page(web):
    pages = {
        None: {"items": [{"name": "a.csv", "size": "4"}], "nextPageToken": "x+"},
        "x+": {"nextPageToken": "y"},
        "y": {"items": [{"name": "b.csv", "size": "4"}]},
    }

    def answer(request):
        if request.query.get("alt") == "media":
            return ranged(request, b"n\n1\n")
        return Reply(200, json.dumps(pages[request.query.get("pageToken")]).encode())

    assert total("gs://data/*.csv", {"endpoint": web(answer).endpoint}) == 2


def test_an_azure_address_cannot_take_secrets_out_of_azure():
    text = source("abfss://data@acme.blob.localhost/a.csv", sas_token="sig=sesame")
    assert "[localhost] is none of Azure's clouds" in query_error(text)
