"""The CI files and the examples of docs/ci.md, held to the services' schemas and to linters."""

import json
import re
import subprocess
import sys

import pytest
import yaml

from tests.ci.services import ACTION, CHECKOUT, TEMPLATE, gitlab_jobs
from tests.tools import need

EXAMPLES = re.findall(r"```yaml\n(.*?)```", (CHECKOUT / "docs" / "ci.md").read_text(), re.DOTALL)


def succeeds(*command, **keywords):
    done = subprocess.run(command, capture_output=True, text=True, **keywords)
    assert done.returncode == 0, done.stdout + done.stderr


def validate(schema, *files):
    succeeds(sys.executable, "-m", "check_jsonschema", f"--builtin-schema={schema}", *files)


@pytest.fixture
def workflows(tmp_path):
    """A repository that holds the action, and the workflows to check."""
    directory = tmp_path / ".github" / "workflows"
    directory.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    (tmp_path / "action.yml").write_text(ACTION.read_text())
    for file in (CHECKOUT / ".github" / "workflows").iterdir():
        (directory / file.name).write_text(file.read_text())
    (example,) = (text for text in EXAMPLES if "runs-on" in text)
    (directory / "example.yml").write_text(re.sub(r"OWNER/dlcov@\S+", "./", example))
    # actionlint reads no action's steps, so they are given to it as those of a workflow.
    action = yaml.safe_load(ACTION.read_text())
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-24.04", "steps": action["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    (directory / "steps.yml").write_text(yaml.safe_dump(steps, width=1000))
    return sorted(directory.iterdir())


def test_actionlint(workflows, tmp_path):
    succeeds(need("actionlint"), f"-shellcheck={need('shellcheck')}", *workflows, cwd=tmp_path)


def test_githubs_schemas(workflows):
    validate("vendor.github-workflows", *workflows)
    validate("vendor.github-actions", ACTION)


def test_gitlabs_schema(tmp_path):
    header = next(yaml.safe_load_all(TEMPLATE.read_text()))
    (example,) = (yaml.safe_load(text) for text in EXAMPLES if text.startswith("include:"))
    assert example["include"][0]["inputs"].keys() <= header["spec"]["inputs"].keys()
    documents = {"header": header, "jobs": gitlab_jobs(), "example": example}
    for name, document in documents.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(document))
    validate("vendor.gitlab-ci", *tmp_path.iterdir())


def test_the_templates_script():
    script = "\n".join(gitlab_jobs()["dlcov"]["script"])
    succeeds(need("shellcheck"), "--shell=bash", "-", input=script)
