import json
import time

import pytest

from rehearsal.kata.history.masking import MAX_PAYLOAD, SecretMasker
from rehearsal.kata.history.secret_patterns import MASK, PATTERNS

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
        "define( 'DB_PASSWORD', '{}' );",
        "define('_DB_PASSWD_', '{}');",
        "define('NONCE_SALT', '{}');",
        "'password' => env('DB_PASSWORD', '{}'),",
        "SECRET_KEY = os.environ.get(\n    'SECRET_KEY',\n    default='{}')",
        'password: <%= ENV.fetch("DB_PASSWORD") {{ "{}" }} %>',
        "const password = process.env.DB_PASSWORD || '{}'",
        "os.environ['STRIPE_KEY'] = '{}'",
        'db_password: str | None = "{}"',
        'const apiKey: string = "{}";',
        'var password string = "{}"',
        'password: {} user="bob"',
        'password := "{}"',
        "SECRET_KEY = b'{}'",
        'password = """{}"""',
        "'password'            => '{}',",
        "SERVICE_KEY           = {}",
        '"password":\n  "{}"',
        "encryption_key: {}",
        'signing_key = "{}"',
        "'crypt' => [\n  'key' => '{}'",
        "wp config create --dbpass={}",
        "- name: DB_PASSWORD\n  value: {}",
        "7|- name: DB_PASSWORD\n8|  value: {}",
        "<password><![CDATA[{}]]></password>",
        '<add key="DbPassword" value="{}" />',
        "password: ab&{}",
        "DB_PASSWORD=ab&x={}",
        "postgres://me:ab/{}@db/shop",
        "sb_secret_{}",
        "shpat_{}",
        "whsec_{}",
        "ghp_{}",
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_a_secret_in_text_is_masked(form):
    text = form.format(SECRET)
    for arguments, result in [({"command": text}, ""), ({}, text), ({}, json.dumps({"output": text}))]:
        stored = str(SecretMasker().payload(arguments, result))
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
        {"masterKey": SECRET},
        {"service_role_key": SECRET},
        {"dbPass": SECRET},
    ],
)
def test_a_secret_in_a_structure_is_masked(value):
    assert SECRET not in str(
        [SecretMasker().payload(value, ""), SecretMasker().payload({}, json.dumps(value))]
    )


@pytest.mark.parametrize("row", PATTERNS, ids=lambda row: row.name)
def test_each_pattern_masks_its_own_example(row):
    text = row.example.format(SECRET * 3)
    assert row.regex.search(text)
    assert any(hint in text.lower() for hint in row.hints)
    assert SECRET not in SecretMasker().text(text)


def test_json_escapes_do_not_hide_a_secret():
    assert SECRET not in str(SecretMasker().payload({}, f'{{"url": "db:\\/\\/me:{SECRET}@host"}}'))


@pytest.mark.parametrize(
    "arguments",
    [{"path": "src/token_parser.py"}, {"max_tokens": 500}, {"key": "colour"}, {"text": "--- PASS: TestCart"}],
)
def test_ordinary_values_are_kept(arguments):
    assert json.loads(SecretMasker().payload(arguments, "")[0]) == arguments


@pytest.mark.parametrize("name", ["primary_key", "sort_key", "cache_key", "idempotencyKey", "bypass"])
def test_an_ordinary_key_is_kept(name):
    forms = [
        "{}: str = 'order1234'",
        "get('{}', 'order1234')",
        "- name: {}\n  value: order1234",
        "{}=order1234",
    ]
    arguments = {name: "order1234", "lines": [form.format(name) for form in forms]}
    assert json.loads(SecretMasker().payload(arguments, "")[0]) == arguments


@pytest.mark.parametrize("text", ["['user', 'password', 'email']", "http://localhost:5173/@vite/client"])
def test_text_that_only_resembles_a_secret_is_kept(text):
    assert SecretMasker().text(text) == text


@pytest.mark.parametrize("name", ["token", "API_KEY"])
def test_a_query_keeps_its_other_parameters(name):
    assert SecretMasker().text(f"/?{name}={SECRET}&page=2") == f"/?{name}={MASK}&page=2"


@pytest.mark.parametrize(
    "opening", ["", "password", "('API_KEY',", "token: ", "token=", "pwd><![CDATA[", "://a:"]
)
def test_masking_takes_linear_time(opening):
    for text in (opening * 20_000, *(opening + filler * 100_000 for filler in " \n1&(")):
        began = time.process_time()
        SecretMasker().text(f"key {text}")
        assert time.process_time() - began < 2


@pytest.mark.parametrize("value", ["self.token", "/home/user1/project", "keys/server2.pem"])
def test_code_and_paths_are_not_sought_in_later_calls(value):
    masker = SecretMasker()
    masker.payload({}, f"token = {value}")
    assert masker.payload({}, value)[1] == value


def test_a_long_result_is_cut_and_stays_json():
    _, stored = SecretMasker().payload({}, json.dumps({"path": "a.py", "content": "word " * MAX_PAYLOAD}))
    assert len(stored) < MAX_PAYLOAD
    assert json.loads(stored)["path"] == "a.py"
