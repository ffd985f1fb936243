import base64
import json
from urllib.parse import quote

import pytest

from shared.redaction import redact
from tests.rig.credentials import body, private_key

HIDDEN = "«REDACTED:known-secret»"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".env", "DB_PASSWORD=@@\n"),
        (".env.local", 'export DB_PASS="@@" # local\r\n'),
        ("apps/web/.env", "DATABASE_URL=postgres://app:@@@db/x\n"),
        (".envrc", "use nix\nexport API_TOKEN=@@\n"),
        ("config/secrets.yml", "smtp:\n  password: @@\n"),
        ("credentials.json", '{"client_secret":"@@"}'),
        ("prod.tfvars", 'db_password = "@@"\n'),
        (".netrc", "machine host login me password @@\n"),
        (".pgpass", "host:5432:db:me:@@\n"),
        ("config/master.key", "@@\n"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_value_is_hidden_once_its_file_is_written(project, path, text, encoding):
    assert redact("got marmalade.") == "got marmalade."
    project.write(path, text.replace("@@", "marmalade").encode(encoding))
    assert redact("got marmalade.") == f"got {HIDDEN}."


def test_a_replaced_value_stays_hidden(project):
    for value in ("marmalade", "tangerine"):
        project.write(".env", f"PASSWORD={value}\n")
        assert redact(value) == HIDDEN
    assert redact("marmalade, marmalades") == f"{HIDDEN}, marmalades"


def test_a_value_as_programs_print_it(project):
    value = f'é"{body(20)}/&{body(20)}'
    project.write(".env", f"PASSWORD='{value}'\n")
    for text in (
        json.dumps(value)[1:-1],
        quote(value, ""),
        base64.b64encode(value.encode()).decode(),
    ):
        assert redact(text).rstrip("=") == HIDDEN
    shortened = f"assert '{value[:12]}...{value[-13:]}' == ''"
    assert redact(shortened) == f"assert '{HIDDEN}...{HIDDEN}' == ''"


def test_a_random_value_under_any_name_and_a_row_of_a_key(project):
    value, key = body(32), private_key()
    project.write(".env", f"MAILER={value}\n")
    project.write("certs/server.pem", key)
    assert redact(value) == redact(key.split("\n")[2]) == HIDDEN


def test_harmless_values_are_left_alone(project):
    entries = {
        "DEBUG": "true", "PORT": "8080", "HOST": "localhost", "NODE_ENV": "development",
        "PROJECT_NAME": "bookshop", "DB_PASSWORD": "bookshop", "POSTGRES_PASSWORD": "postgres",
        "SECRET_KEY": "changethis", "ADMIN_PASSWORD": "password", "JWT_SECRET": "my repo",
        "TOKEN_URL": "https://auth.example.com/v2/token", "TOKEN_TTL": "3600000",
        "PASSWORD_FILE": "run/db.txt", "MODEL": "claude-sonnet-4-5-20250929", "SORT_KEY": "created",
        "AWS_REGION": "eu-west-1", "REQUIRE_PASSWORD": "always", "PASSWORD_HASHER": "argon2id",
    }  # fmt: skip
    project.write(".env", "".join(f"{name}={value}\n" for name, value in entries.items()))
    project.write(".env.example", "PASSWORD=marmalade\n")
    project.write("node_modules/a/.env", "PASSWORD=marmalade\n")
    text = ", ".join([*entries.values(), "marmalade"])
    assert redact(text) == text


def test_a_link_out_of_the_project_is_not_followed(project, tmp_path):
    (tmp_path / "outside").write_text("PASSWORD=marmalade\n")
    (project.root / ".env").symlink_to(tmp_path / "outside")
    assert redact("marmalade") == "marmalade"
