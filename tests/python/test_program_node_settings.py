"""The node's settings, as people type and save them."""

import re

import pytest
from program_support import ROOT, fail, succeed

EXAMPLE = (ROOT / "module/node/node.ini").read_text()


def understood(tmp_path, content: bytes) -> str:
    (tmp_path / "node.ini").write_bytes(content)
    return succeed("node", tmp_path / "node.ini", "--check")


def test_the_example_shows_the_true_defaults(tmp_path):
    used = [part for part in EXAMPLE.split("\n\n") if "\n#[" not in f"\n{part}"]
    opened = re.sub(r"^#(?!review)(?=[a-z-]+ = )", "", "\n".join(used), flags=re.MULTILINE)
    listing = understood(tmp_path, EXAMPLE.encode())
    assert listing == understood(tmp_path, opened.encode())
    assert "address = 127.0.0.1\nport = 11112\n" in listing
    assert all(f"{key} = " in EXAMPLE for key in re.findall(r"^(\S+) = ", listing, re.MULTILINE))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + EXAMPLE.replace("\n", "\r\n"),
        EXAMPLE.replace("\n", " \t\n  ").replace(" = ", "="),
        EXAMPLE.replace("= leave", '= "Leave"').replace("SUPPORT, ", "'SUPPORT';"),
        EXAMPLE.replace("\n", "\r").replace(" ", "\N{NO-BREAK SPACE}"),
    ],
    ids=["Notepad", "spaces", "quotes", "pasted"],
)
def test_other_spellings_mean_the_same(tmp_path, text):
    assert understood(tmp_path, text.encode()) == understood(tmp_path, EXAMPLE.encode())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("port = 104", "prot = 104", 'no setting "prot"'),
        ("port = 104", "port = 104000", "from 1 to 65535"),
        ("port = 104", "port = 104\nport = 105", "port is given twice"),
        ("[limits]", "[rule equipment]", "[rule equipment] is given twice"),
        ("[limits]", "[limit]", "is not one of"),
        ("ISOCENTER", "ISOCENTER # couch", "line of its own"),
        ("= leave", "= leave\nextend = yes", "cannot both"),
        ("= leave", "= skip", "fill, join, leave"),
        ("#method = deep", "method = best", "smooth"),
        ("types = SUPPORT,", "# SUPPORT,", "needs names or types"),
        ("send-to = PLANNING", "send-to = PACS", "no [destination PACS]"),
        ("host = 127.0.0.1", "host = 127.0.0.1:104", "with no port"),
        ("[caller PLANNING]", "[caller A_TITLE_THAT_IS_TOO_LONG]", "no AE title"),
        ("#address = 127.0.0.1", "address = planning", "IPv4"),
        ("#tls = no", "tls = yes", "needs certificate, key and trusted"),
        ("spool = /var", "spool = ~/var", "with no ~"),
        ("#review-folder = /srv/slicefill/review", "review-folder = /var", "within each other"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    (tmp_path / "node.ini").write_text(EXAMPLE.replace(old, new))
    assert message in fail("node", tmp_path / "node.ini", "--check")


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "node.ini").write_text(EXAMPLE, encoding="utf-16")
    assert "UTF-8" in fail("node", tmp_path / "node.ini", "--check")
