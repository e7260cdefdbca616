import json

import pytest

from rehearsal.kata.masking import MASK, MAX_PAYLOAD, Masker

SECRET = "Zq8xW3vLp0Tk"


@pytest.mark.parametrize(
    "form",
    [
        "mysql -u root -p{} shop",
        "curl -u me:{} https://example.com",
        "deploy --password {}",
        "postgresql+psycopg://me:{}@db/shop",
        "https://example.com/?token={}&page=2",
        "https://{}0123456789@example.com/repo",
        'curl -H "Authorization: Basic {}"',
        "PGPASSWORD={} psql",
        "STRIPE_KEY={}",
        "GITHUB_TOKEN_PROD={}",
        "ENCRYPTION_KEY: {}",
        "password_hash = '{}'",
        'curl -d "{{\\"password\\": \\"{}\\"}}"',
        "<password>{}</password>",
        "machine db login me password {}",
        "openssl rsa -passin pass:{}",
        "ghp_{}",
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_a_secret_in_text_is_masked(form):
    text = form.format(SECRET)
    for arguments, result in [({"command": text}, ""), ({}, text), ({}, json.dumps({"output": text}))]:
        stored = str(Masker().payload(arguments, result))
        assert SECRET not in stored
        assert MASK in stored


@pytest.mark.parametrize(
    "value",
    [
        {"echo": SECRET, "password": SECRET},
        {"env": {"STRIPE_KEY": SECRET}},
        {"headers": [{"name": "Authorization", "value": SECRET}]},
        {"selector": "#password", "text": SECRET},
        {"args": ["--password", SECRET]},
        {"auth": ["me", SECRET]},
    ],
)
def test_a_secret_in_a_structure_is_masked(value):
    assert SECRET not in str([Masker().payload(value, ""), Masker().payload({}, json.dumps(value))])


def test_json_escapes_do_not_hide_a_secret():
    assert SECRET not in str(Masker().payload({}, f'{{"url": "db:\\/\\/me:{SECRET}@host"}}'))


@pytest.mark.parametrize(
    "arguments",
    [{"path": "src/token_parser.py"}, {"max_tokens": 500}, {"key": "colour"}, {"text": "--- PASS: TestCart"}],
)
def test_ordinary_values_are_kept(arguments):
    assert json.loads(Masker().payload(arguments, "")[0]) == arguments


@pytest.mark.parametrize("value", ["self.token", "/home/user1/project", "keys/server2.pem"])
def test_code_and_paths_are_not_sought_in_later_calls(value):
    masker = Masker()
    masker.payload({}, f"token = {value}")
    assert masker.payload({}, value)[1] == value


def test_a_long_result_is_cut_and_stays_json():
    _, stored = Masker().payload({}, json.dumps({"path": "a.py", "content": "word " * MAX_PAYLOAD}))
    assert len(stored) < MAX_PAYLOAD
    assert json.loads(stored)["path"] == "a.py"
