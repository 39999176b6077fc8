"""S3: regions, addressing, listings, and each source of credentials."""

import datetime
import itertools
import json
import os
import shlex
import threading
import time
from xml.sax.saxutils import escape

import pytest
from harness import query, query_error
from remote_files import TOTALS, encoded, ranged, source, totals

from loopback.proxy import Reply, Upstream

ONE = "s3://data/one.csv"
ROLE = "arn:aws:iam::123456789012:role/reader"


@pytest.fixture(scope="module", autouse=True)
def objects(minio):
    minio.put({"one.csv": b"n\n1\n", "s3/rows.parquet": encoded("parquet")})
    minio.put({f"many/{i // 600}/{i:04}.csv": b"n\n%d\n" % i for i in range(1100)})


def environment(server, **more):
    return {**os.environ, "AWS_ENDPOINT_URL": server.endpoint, **more}


def reads(env, **options):
    return query(source(ONE, options), env=env).rows == [[1]]


def issued(minio, seconds=3600):
    expiry = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=seconds)
    keys = {"AccessKeyId": minio.access_key, "SecretAccessKey": minio.secret_key}
    return {**keys, "Expiration": expiry.isoformat()}


def role_reply(credentials):
    members = "".join(f"<{name}>{escape(value)}</{name}>" for name, value in credentials.items())
    return Reply(200, f"<R><Result><Credentials>{members}</Credentials></Result></R>".encode())


# ---- Regions and addresses


def test_a_bucket_in_another_region_is_found(minio_in_europe):
    minio_in_europe.put({"far/rows.parquet": encoded("parquet")})
    for key in ("far/rows.parquet", "far/*.parquet"):
        text = source(f"s3://data/{key}", minio_in_europe.options)
        assert query(f"{text} | {TOTALS}").rows == totals()


def test_the_body_of_a_region_redirect_is_not_data(web):
    def answer(request):
        if "/ap-south-1/s3/" in request.headers["authorization"]:
            return ranged(request, b"n\n1\n")
        body = b"<Error><Code>PermanentRedirect</Code></Error>"
        return Reply(301, body, {"x-amz-bucket-region": region})

    options = {"endpoint": web(answer).endpoint, "access_key": "a", "secret_key": "b"}
    region = "ap-south-1"
    assert reads(None, **options)
    for region in ("eu-west-1", "elsewhere/?"):
        assert "HTTP 301 (PermanentRedirect)" in query_error(source(ONE, options)), region


def test_virtual_hosted_addressing(web):
    server = web(lambda request: ranged(request, b"n\n1\n"))
    endpoint = f"http://localhost:{server.port}"
    assert reads(None, endpoint=endpoint, addressing_style="virtual_hosted")
    assert reads(None, endpoint=endpoint + "/")
    assert [(r.headers["host"], r.path) for r in server.requests] == [
        (f"data.localhost:{server.port}", "/one.csv"),
        (f"localhost:{server.port}", "/data/one.csv"),
    ]


def test_hadoop_schemes(minio):
    assert query(source("s3a://data/one.csv", minio.options)).rows == [[1]]


@pytest.mark.parametrize(
    ("location", "options", "cause"),
    [
        ("s3://a@b/c.csv", {}, "the name of a bucket"),
        (ONE, {"region": "a.com/"}, "the name of a region"),
        (ONE, {"endpoint": "localhost:9000"}, "starts with http"),
        (ONE, {"secret_key": ""}, "go together"),
        (ONE, {"profile": "absent"}, "no AWS profile [absent]"),
        (ONE, {"regoin": "x"}, "region"),
    ],
)
def test_bad_settings_are_named(minio, location, options, cause):
    assert cause in query_error(source(location, minio.options, **options))


# ---- Listings


def page(keys=(), token=None, truncated=None):
    entries = "".join(f"<Contents><Key>{key}</Key><Size>4</Size></Contents>" for key in keys)
    more = f"<IsTruncated>{json.dumps(truncated or bool(token))}</IsTruncated>"
    more += f"<NextContinuationToken>{token}</NextContinuationToken>" if token else ""
    return Reply(200, f"<ListBucketResult>{more}{entries}</ListBucketResult>".encode())


def listing(web, pages):
    def answer(request):
        if "prefix" in request.query:
            return pages[request.query.get("continuation-token")]
        return ranged(request, b"n\n1\n")

    return source("s3://data/p/*.csv", endpoint=web(answer).endpoint) + " | STATS SUM(n)"


def test_a_listing_goes_on_past_an_empty_page(web):
    pages = {None: page(["p/a.csv"], "1+/="), "1+/=": page([], "2"), "2": page(["p/", "p/b.csv"])}
    assert query(listing(web, pages)).rows == [[2]]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (page(["p/b.csv"], truncated=True), "cut its listing short"),
        (page(["p/b.csv"], "1"), "repeats a page"),
        (page(["other/b.csv"]), "malformed entry"),
        (Reply(200, b"<html>Welcome</html>"), "no S3 listing"),
        (Reply(200, page(["p/b.csv"]).body[:-9]), "not valid XML"),
        (Reply(403, b"<Error><Code>AccessDenied</Code></Error>"), "HTTP 403 (AccessDenied)"),
    ],
)
def test_a_broken_listing_is_never_a_short_one(web, second, cause):
    assert cause in query_error(listing(web, {None: page(["p/a.csv"], "1"), "1": second}))


def test_a_cycle_of_pages_is_an_error(web):
    pages = {None: page(["p/a.csv"], "0")}
    pages |= {str(n): page([], str(n + 1 if n < 9 else 3)) for n in range(10)}
    assert "repeats a page" in query_error(listing(web, pages))


@pytest.mark.parametrize("pattern", ["t.csv", "t.csv/**", "t*", "t.csv/*"])
def test_an_empty_object_with_children_is_a_folder(web, pattern):
    """MinIO keeps no such objects, but Amazon does."""
    objects = dict.fromkeys(["t.csv", "t.csv/y=1"], b"")
    objects |= dict.fromkeys(["t.csv/y=1-/a.csv", "t.csv/y=1/a.csv"], b"n\n1\n")

    def answer(request):
        if "prefix" not in request.query:
            return ranged(request, objects[request.path.removeprefix("/data/")])
        prefix, entries = request.query["prefix"], set()
        for key in filter(lambda key: key.startswith(prefix), objects):
            end = key.find("/", len(prefix)) + 1 if "delimiter" in request.query else 0
            entries.add(
                f"<CommonPrefixes><Prefix>{key[:end]}</Prefix></CommonPrefixes>"
                if end
                else f"<Contents><Key>{key}</Key><Size>{len(objects[key])}</Size></Contents>"
            )
        return Reply(200, f"<ListBucketResult>{''.join(entries)}</ListBucketResult>".encode())

    text = source(f"s3://data/{pattern}", endpoint=web(answer).endpoint)
    assert query(f"{text} | STATS SUM(n)").rows == [[2]]


def test_a_folder_is_read_with_rights_only_to_what_is_in_it(minio, web):
    upstream = Upstream(minio.port)
    proxy = web(lambda r: Reply(403) if r.path in ("/data/s3", "/data/no") else upstream.fetch(r))
    options = {**minio.options, "endpoint": proxy.endpoint}
    assert query(f"{source('s3://data/s3', options)} | {TOTALS}").rows == totals()
    assert "HTTP 403" in query_error(source("s3://data/no", options))


def test_more_objects_than_a_page_holds_are_opened_at_once(minio, web):
    upstream, all_asked = Upstream(minio.port), threading.Barrier(64, timeout=60)
    arrivals = itertools.count()

    def answer(request):
        if request.path.endswith(".csv") and next(arrivals) < all_asked.parties:
            all_asked.wait()
        return upstream.fetch(request)

    text = source("s3://data/many", minio.options, endpoint=web(answer).endpoint)
    result = query(f"{text} | STATS COUNT(*), SUM(n)", "--threads", 1, "--memory-limit", "2GB")
    assert result.rows == [[1100, sum(range(1100))]]
    assert result.profile["requests"] < 1110


# ---- Credentials


def test_a_wrong_key_is_refused_and_not_shown(minio):
    message = query_error(source(ONE, minio.options, secret_key="sesame"))
    assert "s3://data/one.csv: the server answered HTTP 403 (SignatureDoesNotMatch)" in message
    assert "sesame" not in message


def test_without_credentials_requests_are_anonymous(minio):
    assert "the request was anonymous" in query_error(source(ONE), env=environment(minio))
    assert "the request was anonymous" in query_error(source(ONE, minio.options, auth="anonymous"))


def test_options_come_before_the_environment(minio):
    env = environment(minio, AWS_ACCESS_KEY_ID=minio.access_key, AWS_SECRET_ACCESS_KEY="wrong")
    assert reads(env, **minio.options)
    assert reads({**env, "AWS_SECRET_ACCESS_KEY": minio.secret_key})


@pytest.fixture
def profiles(minio, tmp_path):
    keys = f"aws_access_key_id = {minio.access_key}\naws_secret_access_key={minio.secret_key}\n"
    printed = shlex.quote(json.dumps({"Version": 1, **issued(minio)}))
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/credentials").write_bytes(f"[default]\n{keys}".replace("\n", "\r\n").encode())
    (tmp_path / ".aws/config").write_text(f"""
# A comment
[default]
aws_secret_access_key = overridden
[profile plain]
{keys}
s3 =
  aws_secret_access_key = nested
[plain]
aws_secret_access_key = of no profile
[profile process]
credential_process = echo {printed}
[profile failing]
credential_process = echo sesame; exit 3
[profile role]
role_arn = {ROLE}
source_profile = process
[profile loop]
role_arn = {ROLE}
source_profile = loop
[profile sso]
sso_session = work
""")
    env = environment(minio, HOME=str(tmp_path))
    del env["AWS_CONFIG_FILE"], env["AWS_SHARED_CREDENTIALS_FILE"]
    return env


@pytest.mark.parametrize("name", ["", "plain", "process", "role"])
def test_profiles(profiles, name):
    assert reads({**profiles, "AWS_PROFILE": name})


@pytest.mark.parametrize(
    ("name", "cause"),
    [("failing", "credential_process: it failed"), ("loop", "a loop"), ("sso", "single sign-on")],
)
def test_unusable_profiles(profiles, name, cause):
    message = query_error(source(ONE, profile=name), env=profiles)
    assert cause in message and "sesame" not in message


def test_an_assumed_role_signs_with_its_session_token(minio, web):
    proxy = web(Upstream(minio.port).fetch)
    env = environment(minio, AWS_ENDPOINT_URL_STS=proxy.endpoint)
    assert reads(env, **{**minio.options, "endpoint": proxy.endpoint, "role_arn": ROLE})
    assume, read = proxy.requests
    assert (assume.form["Action"], assume.form["RoleArn"]) == ("AssumeRole", ROLE)
    assert read.headers["x-amz-security-token"]
    assert minio.access_key not in read.headers["authorization"]


def test_web_identity(minio, web, tmp_path):
    (tmp_path / "token").write_text("a.b+c\n")
    sts = web(lambda _: role_reply(issued(minio)))
    settings = {"AWS_ROLE_ARN": ROLE, "AWS_WEB_IDENTITY_TOKEN_FILE": str(tmp_path / "token")}
    assert reads(environment(minio, AWS_ENDPOINT_URL_STS=sts.endpoint, **settings))
    assert [(r.form["Action"], r.form["WebIdentityToken"]) for r in sts.requests] == [
        ("AssumeRoleWithWebIdentity", "a.b+c")
    ]


def container(minio, web, seconds):
    agent = web(lambda _: Reply(200, json.dumps(issued(minio, seconds)).encode()))
    settings = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": agent.endpoint + "/role"}
    return agent, environment(minio, AWS_CONTAINER_AUTHORIZATION_TOKEN="sesame", **settings)


@pytest.mark.parametrize(("seconds", "fetches"), [(3600, 1), (1, 2)])
def test_container_credentials_are_renewed_before_they_expire(minio, web, seconds, fetches):
    agent, env = container(minio, web, seconds)
    upstream = Upstream(minio.port)

    def slow_listing(request):
        time.sleep(0.6 if request.query else 0)
        return upstream.fetch(request)

    text = source("s3://data/one.*", endpoint=web(slow_listing).endpoint)
    assert query(text, env=env).rows == [[1]]
    assert [r.headers["authorization"] for r in agent.requests] == ["sesame"] * fetches


def test_a_container_token_goes_to_no_other_host_in_the_clear(minio, web):
    agent, env = container(minio, web, 3600)
    env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = f"http://other.localhost:{agent.port}/role"
    assert "must be https" in query_error(source(ONE), env=env)
    assert not agent.requests


def test_instance_credentials(minio, web):
    def answer(request):
        if (request.method, request.path) == ("PUT", "/latest/api/token"):
            return Reply(200, b"session")
        if request.headers.get("x-aws-ec2-metadata-token") != "session":
            return Reply(401)
        role = request.path.removeprefix("/latest/meta-data/iam/security-credentials/")
        return Reply(200, {"": "reader", "reader": json.dumps(issued(minio))}[role].encode())

    service = web(answer)
    env = environment(minio, AWS_EC2_METADATA_SERVICE_ENDPOINT=service.endpoint)
    assert "anonymous" in query_error(source(ONE), env=env)
    assert not service.requests
    assert reads({**env, "AWS_EC2_METADATA_DISABLED": "false"})


def test_a_delta_table_is_refused_in_a_tree_listing(minio):
    minio.put({"delta/a.csv": b"a\n1\n", "delta/_delta_log/00000000000000000000.json": b"{}"})
    text = source("s3://data/delta/**/*.csv", minio.options)
    assert query(text).rows == [[1]]
    minio.put({"delta/_delta_log/00000000000000000010.json": b"{}"})
    assert "Delta Lake" in query_error(text)
