import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.domain.guards.links import links_given, names_host, site_of, stood_in

WIKI = "https://wiki.example/Egg_(food)"


@pytest.mark.parametrize(
    "text", [WIKI, f"See {WIKI}.", f"[egg]({WIKI})", f"## Egg <{WIKI}>", f"({WIKI}#Uses), and more"]
)
def test_a_link_is_found_however_it_is_set_in_the_text(text):
    assert stood_in(WIKI, [text])
    assert stood_in(WIKI, links_given(text))


def test_a_user_may_leave_out_the_scheme_but_a_part_of_a_host_is_another_host():
    assert stood_in("https://eggs.example/", ["Open eggs.example, please"])
    assert not stood_in("https://eggs.example/", ["Open good-eggs.example or eggs.example.org"])


@given(st.text("abcXYZ019-_/?=&%.", min_size=1).filter(lambda more: more != "/"))
def test_no_longer_address_has_stood_in_a_text(more):
    assert not stood_in(WIKI + more, links_given(f"[egg]({WIKI}) and {WIKI}"))


def test_a_files_name_names_no_host():
    assert not names_host(["Run setup.py as SKILLS.md says."], "https://setup.py/secret")
    assert names_host(["Look it up on https://docs.rs."], "https://docs.rs/serde")
    assert not names_host(["Use wttr.example."], "https://wttr.example@other.example/")


def test_subdomains_count_as_one_site():
    assert site_of("https://a.b.eggs.example/x") == site_of("c.eggs.example")
