"""Companies' endpoints: addresses from variables, headers, extra fields, clouds, certificates.

Every server here is on loopback, and so is the one that gives Google's tokens.
"""

import datetime
import json
import pickle
import ssl
import threading
from contextlib import aclosing, asynccontextmanager, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import pytest
import structlog
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from pydantic import ValidationError
from pydantic_ai.messages import ModelRequest

from orchestrator.agents.builtin.model import ModelClient
from orchestrator.config.load import changed_run_spec, load_run_spec
from orchestrator.config.model import ModelConfig
from orchestrator.config.sdk_address import require_same_address, with_sdk_address
from orchestrator.errors import InputError
from orchestrator.gateway import CallFailed, Upstream, open_gateway, with_prices
from tests.gateway.rig import FAST_RETRIES, KEY, QUESTION, MemoryLedger, in_turn, rig
from tests.support.dialects import Chat, Completion, Messages, Responses
from tests.support.provider import Reply, Request

pytestmark = pytest.mark.anyio

COMPANY = "http://127.0.0.1:9/company/v1"
SECRET = "tenant-secret-0123456789"


@contextmanager
def server(dialect, tls=None):
    """Serve one dialect at any path, and tokens at /token. Yield the address and the requests."""
    requests, tokens = [], iter(range(1, 99))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            content = self.rfile.read(int(self.headers["content-length"]))
            if self.path == "/token":
                lifetime = 1 if (number := next(tokens)) == 1 else 3600
                reply = {"access_token": f"token-{number}", "expires_in": lifetime}
            else:
                headers = {name.lower(): value for name, value in self.headers.items()}
                requests.append(Request(self.path, headers, json.loads(content)))
                usage = dict.fromkeys(dialect.counts, 9)
                reply = dialect.whole(requests[-1], Completion(1, "Hi.", [], False, usage))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        if tls:
            http.socket = tls.wrap_socket(http.socket, server_side=True)
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{http.server_port}", requests
        finally:
            http.shutdown()


@asynccontextmanager
async def granted(model):
    upstream = Upstream.from_config(ModelConfig.model_validate(model))
    assert "://127.0.0.1:" in upstream.base_url
    options = {"tokens": None, "spent_tokens": 0, "retries": FAST_RETRIES}
    async with (
        open_gateway(MemoryLedger(), on_halt=lambda halt: None, **options) as gateway,
        gateway.grant(1, upstream) as grant,
    ):
        yield grant


async def ask(model, times=1):
    async with granted(model) as grant:
        assert [(await grant.ask(QUESTION)).text for _ in range(times)] == ["Hi."] * times


@pytest.fixture
def environment(monkeypatch):
    def set_all(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    set_all(OPENAI_API_KEY=KEY, ANTHROPIC_API_KEY=KEY, TENANT=SECRET)
    return set_all


@pytest.fixture(scope="module")
def private_key():
    key = rsa.generate_private_key(65537, 2048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key, key.private_bytes(*form, serialization.NoEncryption())


@pytest.mark.parametrize(
    ("model", "variable", "dialect", "path"),
    [
        ("openai/m", "OPENAI_BASE_URL", Responses(), "/company/responses"),
        ({"name": "m"}, "OPENAI_BASE_URL", Chat(), "/company/chat/completions"),
        ("anthropic/m", "ANTHROPIC_BASE_URL", Messages(), "/company/v1/messages"),
    ],
)
async def test_the_sdks_variable_gives_the_address_and_takes_the_key(
    environment, model, variable, dialect, path
):
    with server(dialect) as (address, requests):
        environment(**{variable: f"{address}/company/"})
        await ask(model)
    assert requests[0].path == path
    assert KEY in str(requests[0].headers)


def test_the_variable_gives_no_key_to_another_address(environment):
    environment(OPENAI_BASE_URL=COMPANY)
    frozen = with_sdk_address(ModelConfig(name="m"))
    for changes in ({"base_url": "http://127.0.0.1:9/other"}, {"api": "anthropic"}):
        assert KEY not in str(Upstream.from_config(frozen.model_copy(update=changes)).headers())


def test_anthropics_bearer_token_goes_only_to_the_variables_address(environment):
    environment(ANTHROPIC_BASE_URL=COMPANY, ANTHROPIC_API_KEY="", ANTHROPIC_AUTH_TOKEN=SECRET)
    model = ModelConfig(api="anthropic", name="m")
    assert Upstream.from_config(model).headers()["authorization"] == f"Bearer {SECRET}"
    other = model.model_copy(update={"base_url": "http://127.0.0.1:9/other"})
    assert SECRET not in str(Upstream.from_config(other).headers())


@pytest.mark.parametrize(
    ("at_first", "later", "refusal"),
    [
        (COMPANY, {}, None),
        (COMPANY, {"OPENAI_BASE_URL": ""}, None),
        (COMPANY, {"OPENAI_API_KEY": "renewed"}, None),
        (COMPANY, {"OPENAI_BASE_URL": "", "OPENAI_API_KEY": "personal"}, "key has changed"),
        (COMPANY, {"OPENAI_BASE_URL": "http://127.0.0.1:9/other"}, "now names"),
        (COMPANY, {"OPENAI_BASE_URL": "https://api.openai.com/v1"}, "now names"),
        ("", {"OPENAI_BASE_URL": "https://api.openai.com/v1/"}, None),
    ],
)
def test_a_stored_run_keeps_its_address_or_does_not_start(environment, at_first, later, refusal):
    environment(OPENAI_BASE_URL=at_first)
    run_spec = load_run_spec({"task": "count-primes", "model": "openai/m", "budget": {"tokens": 9}})
    assert KEY not in run_spec.config_json
    environment(**later)
    [model] = changed_run_spec(run_spec, ["budget.tokens=1M"]).config.models
    assert model.base_url == (at_first or None)
    if refusal:
        with pytest.raises(InputError, match=refusal):
            require_same_address(model)
        if at_first:  # also for the doctor, and for any other caller
            with pytest.raises(InputError, match=refusal):
                Upstream.from_config(model)
    else:
        require_same_address(model)
        assert "authorization" in Upstream.from_config(model).headers()


def test_a_run_that_began_without_the_variable_follows_it_with_a_warning(environment):
    environment(OPENAI_BASE_URL=COMPANY)
    with structlog.testing.capture_logs() as logs:
        require_same_address(model := ModelConfig(name="m"))
    assert COMPANY in logs[0]["event"]
    assert Upstream.from_config(model).base_url == COMPANY


def test_a_bad_address_in_the_variable_is_refused_without_its_password(environment):
    environment(OPENAI_BASE_URL="http://me:hunter2@127.0.0.1/v1")
    with pytest.raises(InputError, match="OPENAI_BASE_URL.*no password") as refusal:  # noqa: RUF043
        with_sdk_address(ModelConfig(name="m"))
    assert "hunter2" not in str(refusal.value)


async def test_headers_are_sent_and_their_variables_never_shown(environment):
    headers = {"X-Tenant": "id ${TENANT}", "anthropic-workspace-id": "w", "anthropic-beta": "mine"}
    echo = [Reply(f"No {SECRET} here", status=400), Reply(f"Yes {SECRET}")]
    async with rig(in_turn(*echo), api="anthropic") as r:
        upstream = Upstream.from_config(
            ModelConfig(api="anthropic", name="m", base_url=r.provider.base_url, headers=headers)
        )
        async with r.gateway.grant(2, upstream) as grant:
            r.client.headers.update({"authorization": f"Bearer {grant.token}"})
            r.client.headers["anthropic-beta"] = "its"
            replies = [(await r.post()).text for _ in echo]
    sent = r.provider.requests[0].headers
    assert (sent["x-tenant"], sent["anthropic-workspace-id"]) == (f"id {SECRET}", "w")
    assert sent["anthropic-beta"] == "its,mine"
    assert all("[TENANT]" in reply and SECRET not in reply for reply in replies)
    assert SECRET.encode() not in pickle.dumps(upstream.without_key())


@pytest.mark.parametrize("value", ["", "two\r\nlines"])
def test_a_headers_missing_or_mangled_variable_is_named(environment, value):
    environment(TENANT=value)
    with pytest.raises(InputError, match="TENANT"):
        Upstream.from_config(ModelConfig(name="m", headers={"x-tenant": "${TENANT}"}))


async def test_extra_fields_are_merged_into_each_request_and_reserved():
    extra = {"chat_template_kwargs": {"note": "x" * 5000}, "response_format": {"strict": True}}
    async with rig(in_turn("Hi."), extra_body=extra, max_output_tokens=10) as r:
        await r.post(response_format={"type": "json_object", "strict": False})
        assert (await r.post(chat_template_kwargs={})).status_code == 400
    [request] = r.provider.requests
    assert request.body["chat_template_kwargs"] == extra["chat_template_kwargs"]
    assert request.body["response_format"] == {"type": "json_object", "strict": True}
    assert r.ledger.peak > 6000


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        *(
            ({"extra_body": {name: 4}}, f"cannot hold `{name}`")
            for name in ("max_tokens", "n", "best_of", "model", "models", "stream", "store")
        ),
        ({"extra_body": {"options": {"num_predict": -1}}}, "options.num_predict"),
        ({"extra_body": {"tools": [{"type": "web_search"}]}}, "cannot hold `tools`"),
        ({"extra_body": {"plugins": [{"id": "web"}]}}, "no reservation covers"),
        ({"extra_body": {"reasoning": {"mode": "pro"}}}, "several passes"),
        ({"extra_body": {"service_tier": "priority"}}, "give the model's `prices`"),
        ({"extra_body": {"top_k": float("nan")}}, "finite|NaN"),
        ({"headers": {"Host": "elsewhere"}}, "sets itself"),
        ({"headers": {"a b": "c"}}, "not a header's name"),
        ({"headers": {"a": "b\r\nc: d"}}, "printable"),
        ({"headers": {"a": "${NOT CLOSED"}}, "must name a variable"),
        ({"base_url": "https://example.org/v1?api-version=1&key=secret"}, "no query but"),
    ],
)
def test_what_would_break_the_bound_or_the_request_is_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        ModelConfig(name="m", **settings)


def test_harmless_extra_fields_are_accepted():
    extra = {"reasoning": {"max_tokens": 2000}, "store": False, "service_tier": "priority"}
    model = ModelConfig(name="m", extra_body=extra, prices={"input": 9, "output": 9})
    assert {model: 1}[ModelConfig.model_validate_json(model.model_dump_json())] == 1


@pytest.mark.parametrize("route", ["", "/chat/completions"])
async def test_azure_gets_its_version_and_its_header(environment, route):
    with server(Chat()) as (address, requests):
        url = f"{address}/openai/deployments/prod{route}?api-version=2024-10-21"
        await ask({"name": "prod", "base_url": url, "api_key_env": "TENANT"})
    assert requests[0].path == "/openai/deployments/prod/chat/completions?api-version=2024-10-21"
    assert requests[0].headers["api-key"] == SECRET
    assert "authorization" not in requests[0].headers


@pytest.mark.slow
async def test_a_deployments_reasoning_is_kept_unless_its_model_has_none():
    def script(request):
        refusal = Reply("Encrypted content is not supported with this model.", status=400)
        return refusal if "include" in request.body else "Hi."

    async with rig(script, api="openai-responses") as r:
        azure = Upstream(r.upstream.config, "https://mine.openai.azure.com/openai/v1", None, None)
        async with aclosing(ModelClient(azure, r.gateway.port, r.grant.token, "s")) as client:
            assert (await client.reply_to([ModelRequest.user_text_prompt("Go.")])).text == "Hi."
    included = [request.body.get("include") for request in r.provider.requests]
    assert included == [["reasoning.encrypted_content"], None]


@pytest.mark.parametrize(
    ("shorthand", "api", "address"),
    [
        ("azure/gpt-5.5", "openai-responses", "mine.openai.azure.com/openai/v1"),
        ("azure/claude-opus-5-5", "anthropic", "mine.services.ai.azure.com/anthropic"),
        (
            "bedrock/anthropic.claude-opus-5-5",
            "anthropic",
            "bedrock-mantle.eu-west-1.api.aws/anthropic",
        ),
        (
            "bedrock/openai.gpt-5.5",
            "openai-responses",
            "bedrock-mantle.eu-west-1.api.aws/openai/v1",
        ),
        (
            "vertex/claude-opus-5-5",
            "anthropic",
            "aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/anthropic",
        ),
        (
            "vertex/google/gemini-2.5-pro",
            "openai-chat",
            "aiplatform.googleapis.com/v1/projects/p/locations/global/endpoints/openapi",
        ),
    ],
)
def test_a_clouds_shorthand_has_its_address_and_prices(environment, shorthand, api, address):
    overriding = (
        "ANTHROPIC_FOUNDRY",
        "ANTHROPIC_BEDROCK_MANTLE",
        "AWS_BEDROCK",
        "ANTHROPIC_VERTEX",
    )
    environment(**{f"{name}_BASE_URL": "" for name in overriding})
    environment(AZURE_OPENAI_ENDPOINT="https://mine.openai.azure.com/", AWS_REGION="eu-west-1")
    environment(ANTHROPIC_FOUNDRY_RESOURCE="mine")
    environment(ANTHROPIC_VERTEX_PROJECT_ID="p", CLOUD_ML_REGION="global")
    model = with_prices(ModelConfig.model_validate(shorthand))
    assert (model.api, model.base_url) == (api, f"https://{address}")
    assert model.prices.output > model.prices.input > 0


@pytest.mark.slow
async def test_bedrock_takes_its_key_as_a_bearer_token(environment):
    with server(Messages()) as (address, requests):
        environment(ANTHROPIC_BEDROCK_MANTLE_BASE_URL=f"{address}/anthropic")
        environment(AWS_BEARER_TOKEN_BEDROCK=SECRET)
        await ask("bedrock/anthropic.claude-opus-5-5")
    [request] = requests
    assert (request.path, request.body["max_tokens"]) == ("/anthropic/v1/messages", 64_000)
    assert request.headers["authorization"] == f"Bearer {SECRET}"
    assert KEY not in str(request.headers)


@pytest.mark.slow
async def test_vertex_gets_its_own_path_and_a_new_token_when_one_expires(
    environment, private_key, tmp_path
):
    file = tmp_path / "account.json"
    with server(Messages()) as (address, requests):
        account = {"type": "service_account", "client_email": "a@example.org"}
        account |= {"private_key": private_key[1].decode(), "token_uri": f"{address}/token"}
        file.write_text(json.dumps(account))
        environment(GOOGLE_APPLICATION_CREDENTIALS=str(file), no_proxy="127.0.0.1")
        environment(ANTHROPIC_VERTEX_PROJECT_ID="p", CLOUD_ML_REGION="r")
        environment(ANTHROPIC_VERTEX_BASE_URL=f"{address}/v1")
        await ask("vertex/claude-opus-5-5@1", times=3)
        file.write_text('{"type": "external_account"}')
        with pytest.raises(InputError, match="neither a service account's key"):
            await ask("vertex/claude-opus-5-5")
    model = "/v1/projects/p/locations/r/publishers/anthropic/models/claude-opus-5-5@1"
    assert requests[0].path == f"{model}:streamRawPredict"
    assert requests[0].body["anthropic_version"] == "vertex-2023-10-16"
    assert "model" not in requests[0].body
    assert [r.headers["authorization"] for r in requests] == [f"Bearer token-{n}" for n in "122"]


@pytest.mark.slow
async def test_a_private_certificate_is_named_as_the_cause_until_it_is_trusted(
    monkeypatch, private_key, tmp_path
):
    key, key_text = private_key
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "company")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    file = tmp_path / "company.pem"
    file.write_bytes(certificate.public_bytes(serialization.Encoding.PEM) + key_text)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)
    with server(Chat(), tls) as (address, requests):
        model = {"name": "m", "base_url": address}
        monkeypatch.setenv("CURL_CA_BUNDLE", str(tmp_path / "missing"))
        with pytest.raises(CallFailed, match=r"not trusted.*REQUESTS_CA_BUNDLE") as failure:
            await ask(model)
        assert "base_url" not in str(failure.value)
        for variable in ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"):
            with monkeypatch.context() as patch:
                patch.setenv(variable, str(file))
                await ask(model)
    assert len(requests) == 2
