"""Stand-ins for GitHub's and GitLab's runners, which run the real action and the real template.

They follow what the services document for the keywords that those two files use.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.ci.repository import BUILD

CHECKOUT = Path(__file__).parent.parent.parent
ACTION, TEMPLATE = CHECKOUT / "action.yml", CHECKOUT / "ci" / "gitlab.yml"

# A venv whose pip downloads nothing, and installs the dlcov under test.
_PYTHON = f"""#!/bin/bash
[ "$1 $2" = "-m venv" ] || exec "{sys.executable}" "$@"
bin=${{@: -1}}/bin
mkdir -p "$bin"
cp "$0" "$bin/python"
cat >"$bin/pip" <<'END'
#!/bin/bash
printf '#!/bin/sh\\nexec "%s" -m dlcov "$@"\\n' "{sys.executable}" >"${{0%pip}}dlcov"
chmod +x "${{0%pip}}dlcov"
END
chmod +x "$bin/pip"
"""


@dataclass
class Job:
    code: int = 0
    log: str = ""
    findings: list | None = None  # as uploaded for the service to show; None if nothing was
    report: str | None = None  # the first page of the report that was uploaded
    outputs: dict = field(default_factory=dict)

    def run(self, script, directory, environment):
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
            cwd=directory,
            env={**os.environ, **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.log += done.stdout
        self.code = self.code or done.returncode


class Service:
    def __init__(self, repository, directory):
        self.repository = repository
        self.directory = directory
        self.caches = {}  # by key, oldest first
        self.python = directory / "tools" / "python3"
        self.python.parent.mkdir()
        self.python.write_text(_PYTHON)
        self.python.chmod(0o755)
        self.jobs = 0

    def start(self, ref):
        """Return the variables of a new job on a fresh machine."""
        self.jobs += 1
        self.repository.check_out(ref)
        shutil.rmtree(self.directory / "temp", ignore_errors=True)
        (self.directory / "temp").mkdir()
        return {
            "CI": "true",
            "BUILDS": str(self.repository.log),
            "DLCOV_JOBS": "1",
            "TMPDIR": str(self.directory / "temp"),
            "PATH": f"{self.python.parent}:{os.environ['PATH']}",
        }

    def save(self, key, path):
        self.caches[key] = shutil.copytree(path, self.directory / f"cache-{self.jobs}-{key}")

    def restore(self, key, path):
        if key in self.caches:
            shutil.copytree(self.caches[key], path)


class GitHub(Service):
    def push(self, before="0" * 40):
        return self._run("main", {"ref_name": "main", "event.before": before})

    def pull_request(self, branch):
        event = {"ref_name": f"{branch}/merge", "head_ref": branch, "base_ref": "main"}
        return self._run(f"refs/pull/{branch}/merge", event)

    def accept(self):
        return self._run("main", {"ref_name": "main"}, accept="true")

    def _run(self, ref, event, **inputs):
        action = yaml.safe_load(ACTION.read_text())
        temp, job = self.directory / "temp", Job()
        github = {"job": "check", "run_attempt": "1", "workspace": str(self.repository.workspace)}
        github |= {"action_path": str(CHECKOUT), "step_summary": str(temp / "summary"), **event}
        environment = self.start(ref) | {f"GITHUB_{name.upper()}": github[name] for name in github}
        environment |= {"RUNNER_TEMP": str(temp), "GITHUB_OUTPUT": str(temp / "output")}
        github |= {"run_id": str(self.jobs), "event.repository.default_branch": "main"}
        defaults = {name: spec["default"] for name, spec in action["inputs"].items()}
        inputs = {**defaults, "build": BUILD, "sarif": "true", **inputs}
        context = {f"github.{name}": value for name, value in github.items()}
        context |= {f"inputs.{name}": value for name, value in inputs.items()}

        def filled(text):
            return re.sub(r"\$\{\{(.*?)\}\}", lambda found: _evaluate(found[1], context), str(text))

        for step in action["runs"]["steps"]:
            condition = step.get("if", "")
            if (job.code and "cancelled()" not in condition) or (
                condition and not filled(condition)
            ):
                continue
            if "uses" in step:
                given = {name: filled(value) for name, value in step["with"].items()}
                outputs = self._use(step["uses"].partition("@")[0], given, job)
            else:
                (temp / "output").write_text("")
                own = {name: filled(value) for name, value in step["env"].items()}
                directory = self.repository.workspace / filled(step.get("working-directory", "."))
                job.run(step["run"], directory, environment | own)
                lines = (temp / "output").read_text().splitlines()
                outputs = dict(line.split("=", 1) for line in lines)
            context |= {f"steps.{step.get('id')}.outputs.{name}": outputs[name] for name in outputs}
        job.outputs = {name: filled(spec["value"]) for name, spec in action["outputs"].items()}
        return job

    def _use(self, action, given, job):
        if action == "actions/setup-python":
            return {"python-path": str(self.python)}
        if action == "actions/cache/restore":
            prefix = given.get("restore-keys", given["key"])
            key = next((key for key in reversed(self.caches) if key.startswith(prefix)), None)
            self.restore(key, given["path"])
            return {"cache-hit": "true" if key == given["key"] else ""}
        if action == "actions/cache/save":
            assert given["key"] not in self.caches, "GitHub never replaces a cache"
            self.save(given["key"], given["path"])
        elif action == "actions/upload-artifact":
            job.report = Path(given["path"], "index.html").read_text()
        else:
            assert action == "github/codeql-action/upload-sarif"
            job.findings = json.loads(Path(given["sarif_file"]).read_text())["runs"][0]["results"]
        return {}


def _evaluate(expression, context):
    """Return the value of a GitHub expression, with "" for false."""
    words = {"&&": " and ", "||": " or ", "!": " not ", "!=": "!=", "cancelled()": "False"}

    def python(found):
        token = found[0]
        return token if token[0] == "'" else words.get(token) or repr(context.get(token, ""))

    code = re.sub(r"'[^']*'|&&|\|\||!=?|cancelled\(\)|[a-z][\w.-]*", python, expression)
    return str(eval(code.strip()) or "")


def gitlab_jobs(**inputs):
    """Return the template's jobs as GitLab includes them."""
    header, body = yaml.safe_load_all(TEMPLATE.read_text())
    defaults = {name: spec.get("default") for name, spec in header["spec"]["inputs"].items()}
    values = {**defaults, "build": BUILD, "install-from": "dlcov.whl", **inputs}

    def fill(found):
        return json.dumps(values[found[1]]).removeprefix('"').removesuffix('"')

    jobs = json.loads(re.sub(r"\$\[\[ inputs\.([\w-]+) \]\]", fill, json.dumps(body)))
    for name, job in jobs.items():
        if parent := jobs.get(job.pop("extends", None)):
            jobs[name] = {**parent, **job, "variables": parent["variables"] | job["variables"]}
    return jobs


def gitlab_rule(job, variables):
    """Return the first rule that puts a job into the pipeline with these variables, or None."""
    for rule in job["rules"]:
        code = re.sub(r"\$(\w+)", lambda found: repr(variables.get(found[1])), rule["if"])
        if eval(code.replace("||", "or")):
            return rule
    return None


class GitLab(Service):
    def push(self, before="0" * 40):
        return self._run("dlcov", "main", CI_COMMIT_BRANCH="main", CI_COMMIT_BEFORE_SHA=before)

    def pull_request(self, branch):
        target = {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}
        return self._run("dlcov", branch, CI_MERGE_REQUEST_IID="1", **target)

    def accept(self):
        return self._run("dlcov-accept", "main", CI_COMMIT_BRANCH="main")

    def _run(self, name, ref, **variables):
        spec, job, workspace = gitlab_jobs()[name], Job(), self.repository.workspace
        variables |= self.start(ref) | {"CI_DEFAULT_BRANCH": "main", "CI_COMMIT_REF_NAME": ref}
        own = spec["variables"] | gitlab_rule(spec, variables).get("variables", {})
        variables |= {
            key: text["value"] if isinstance(text, dict) else text for key, text in own.items()
        }
        cache = spec["cache"]
        (cached,) = cache["paths"]
        self.restore(cache["key"], workspace / cached)
        job.run("\n".join(spec["script"]), workspace, variables)
        if variables[cache["policy"].removeprefix("$")] == "pull-push":
            self.save(cache["key"], workspace / cached)
        quality = workspace / spec["artifacts"]["reports"]["codequality"]
        report = workspace / spec["artifacts"]["paths"][0] / "index.html"
        job.findings = json.loads(quality.read_text()) if quality.exists() else None
        job.report = report.read_text() if report.exists() else None
        return job
