import pytest

from tamago.adapters.secret_names import is_secret
from tamago.domain.redaction import MARKER
from tamago.testing import Scenario
from tamago.wiring.workspace import launcher

SECRET = """PGPASSWORD MYSQL_PWD DB_PASS DBPASS SSHPASS STRIPE_KEY OPENAI_API_KEY_2 SECRET_KEY_BASE
GH_PAT GITHUB_TOKEN npm_config__authToken TF_TOKEN_app_terraform_io REDISCLI_AUTH BORG_PASSPHRASE
db.passwd AWS_SECRET_ACCESS_KEY SLACK_WEBHOOK_URL BW_SESSION clientSecret API_KEYS MAPS_KEY_PROD
passwordDb PassWord stripeKey MASTERKEY ENCRYPTIONKEY STRIPE_KEY_EU WALLET_MNEMONIC AUTH_HEADER
DOCKER_AUTH_CONFIG"""
PLAIN = """PWD OLDPWD SSH_AUTH_SOCK SSH_ASKPASS XAUTHORITY PATH KEYMAP MAX_TOKENS PROXY_BYPASS
MONKEY TOKENIZERS_PARALLELISM PGPASSFILE DB_PASSWORD_FILE GIT_CONFIG_KEY_0 PASSWORD_STORE_DIR
GIT_AUTHOR_NAME SSH_PUBLIC_KEY GNOME_KEYRING_CONTROL passwordFile maxTokens AWS_ACCESS_KEY_ID"""


def test_secret_names_are_caught_in_their_usual_spellings():
    assert [name for name in SECRET.split() if not is_secret(name, "x")] == []
    assert [name for name in PLAIN.split() if is_secret(name, "x")] == []


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("DATABASE_URL", "postgres://al:pw@db/x", True),
        ("CACHE", "redis://:pw@cache", True),
        ("DB", "Server=db;User Id=al;Password=pw;", True),
        ("FEED", "https://a.example/x?token=abc", True),
        ("OTLP_HEADERS", "Authorization=Bearer 0123456789abcdef", True),
        ("PLAN", "Basic monthly", False),
        ("DATABASE_URL", "postgres://al@db:5432/x", False),
        ("REMOTE", "ssh://git@a.example:22/x@y", False),
        ("DEPLOY_KEY", "~/.ssh/id_ed25519", False),
        ("TLS_KEY", "certs/site.pem", False),
        ("SIGNING_KEY", __file__, False),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/robot.json", False),
        ("AWS_SECRET_ACCESS_KEY", "/Jalr/K7MDENG/bPxRfiCY", True),
    ],
)
def test_a_value_can_make_or_unmake_a_secret(name, value, secret):
    assert is_secret(name, value) == secret


async def test_passwords_are_kept_from_commands_and_hidden_on_their_own(tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "short")
    monkeypatch.setenv("DATABASE_URL", "postgres://al:long%2Fpassword-1@db/x")
    async with Scenario(tmp_path) as scenario:
        assert not {"PGPASSWORD", "DATABASE_URL"} & launcher(scenario.app).environment().keys()
        assert scenario.app.redactor.text("long/password-1") == MARKER


async def test_a_command_that_prints_utf_16_shows_no_secret(tmp_path):
    key = "sk-" + "QZ" * 12
    async with Scenario(tmp_path, real_shell=True, llm_api_key=key) as scenario:
        for order in ("le", "be"):
            (scenario.workspace / order).write_text(f"{key}\n" * 2000, f"utf-16-{order}")
        shown = (await scenario.when(",bash cat le be")).output
        assert (MARKER in shown, "Q" in shown) == (True, False)
