from pathlib import Path

import pytest

from dlcov.source.projects import project_name

CHECKOUT = Path("/work/app")


@pytest.mark.parametrize(
    "url",
    [
        "git@example.org:team/app.git",
        "example.org:team/app",
        "git@example.org:/team/app.git",
        "ssh://git@example.org:2222/team/app.git",
        "ssh://git@ssh.example.org:443/team/app.git",
        "git://example.org/team/app",
        "https://example.org/team/app",
        "https://Example.org:8443/Team/App.git/",
        "https://ci-token:s3cret@example.org/team/app.git",
        "https://user:s3/c@r?et@example.org/team/app.git",
        "https://example.org/team/app.git?private_token=s3cret",
        "https://example.org/scm/team/app.git",
        "helper::https://s3cret@example.org/team/app",
    ],
)
def test_every_spelling_of_a_remote_is_one_project_without_its_credentials(url):
    assert project_name(url, CHECKOUT) == "example.org/team/app"


def test_addresses_whose_paths_differ_by_protocol():
    ssh, https = (
        "git@ssh.dev.azure.com:v3/org/team/app",
        "https://org@dev.azure.com/org/team/_git/app",
    )
    assert project_name(ssh, CHECKOUT) == project_name(https, CHECKOUT)


@pytest.mark.parametrize("url", ["/work/up.git", "../up", "file:///work/up/.git", "/work/up/"])
def test_a_remote_on_this_machine(url):
    assert project_name(url, CHECKOUT) == "/work/up"


def test_a_given_name_stays_unless_it_is_a_url():
    assert project_name("Firmware: main board") == "Firmware: main board"
    assert project_name("https://me:s3cret@example.org/app.git") == "example.org/app"
