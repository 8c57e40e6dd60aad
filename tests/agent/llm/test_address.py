import logging
from base64 import b64encode

import pytest

from hicore_agent.llm.remote import RemoteModel
from hicore_bench import HiCoreError
from tests.agent.llm.asking import PLAN, assert_planned_at_first_try, plan
from tests.stub_server import KEY, completion, error


@pytest.mark.parametrize(
    ("ending", "query", "shown"),
    [
        ("/", "", ""),
        ("/chat/completions/ ", "", ""),
        ("#docs", "", ""),
        ("?api-version=2024-10-21", "?api-version=2024-10-21", "?api-version=2024-10-21"),
        ("/chat/completions?v=2&api-key=abc&a=1", "?v=2&api-key=abc&a=1", "?a=1&v=2"),
        ("?k=a1b2c3d4e5f6a7b8c9d0e1f2&code=abc", "?k=a1b2c3d4e5f6a7b8c9d0e1f2&code=abc", ""),
    ],
)
def test_the_query_is_sent_and_the_server_is_named_without_keys(server, monkeypatch, ending, query, shown):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + ending)
    assert_planned_at_first_try()
    assert server.paths == [f"/v1/chat/completions{query}"]
    assert server.authorizations == [f"Bearer {KEY}"]
    assert RemoteModel("stub").server == server.url + shown


def test_the_default_server_is_openais(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert RemoteModel("stub").server == "https://api.openai.com/v1"


def test_no_secret_of_the_address_reaches_a_message_a_log_or_a_reply(server, monkeypatch, caplog):
    basic = b64encode(b"me:pass/hush-1").decode()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("//", "//me:pass%2Fhush-1@") + f"/{KEY}?token=a%2Bhush-22")
    echo = f"pass/hush-1 a+hush-22 a%2Bhush-22 {basic} {KEY}"
    server.answers = [error(404, echo), completion(f"{echo}\n{PLAN}")]
    with caplog.at_level(logging.DEBUG), pytest.raises(HiCoreError, match="status 404") as stop:
        plan()
    assert "HTTP Request" in caplog.text
    seen = f"{stop.getrepr(style='native')} {caplog.text} {assert_planned_at_first_try().text}"
    assert not [secret for secret in ("hush-", basic, KEY) if secret in seen]
    assert server.authorizations[0] == f"Basic {basic}"
    assert RemoteModel("stub").server == f"{server.url}/[key]"
