"""A stand-in for GitHub on loopback: a private git repository, and the REST calls that we make."""

import base64
import json
import os
import re
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

REPOSITORY = "acme/shop"
TOKEN = "ghs_aTokenForTheTests"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
NO_COMMIT = "0" * 40


class Git:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True)
        self("init", "-q", "-b", "main")
        self("config", "user.name", "A")
        self("config", "user.email", "a@example.com")
        self("config", "uploadpack.allowFilter", "true")

    def __call__(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.folder, text=True).strip()

    def stage(self, files):
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(content, newline="")
        self("add", "-A")

    def commit(self, files, message="Change"):
        self.stage(files)
        self("commit", "-q", "--allow-empty", "-m", message)
        return self("rev-parse", "HEAD")


class GitHub(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folder = folder
        self.git = Git(folder / REPOSITORY)
        self.pulls, self.comments, self.checks, self.calls = [], [], [], []
        self.refusals = []  # (status, headers, message), given in turn before any real answer
        self.user = BOT
        self.read_only = False

    def open_pull(self, files, message="Change", *, labels=(), owner="acme", base="main"):
        """The head is left on no branch, as a fork's is."""
        self.git("checkout", "-q", "--detach", base)
        pull = {
            "number": len(self.pulls) + 1,
            "state": "open",
            "title": "$(touch title) ::error::x",
            "labels": [{"id": 1, "name": name, "color": "ededed"} for name in labels],
            "merge_commit_sha": None,
            "head": {"ref": "topic", "label": f"{owner}:topic", "repo": _repository(owner)},
            "base": {"ref": base, "sha": self.git("rev-parse", base), "repo": _repository("acme")},
        }
        self.pulls.append(pull)
        pull["head"]["sha"] = "HEAD"
        return self.extend(pull, files, message)

    def extend(self, pull, files, message="Change"):
        self.git("checkout", "-q", "--detach", pull["head"]["sha"])
        pull["head"]["sha"] = self.git.commit(files, message)
        self.git("update-ref", f"refs/pull/{pull['number']}/head", "HEAD")
        self.git("checkout", "-q", "main")
        return pull

    def answer(self, method, path, query, body):
        if path == "/user":
            return (403, "Resource not accessible by integration") if self.user is BOT else (200, self.user)
        if method != "GET" and self.read_only:
            return 403, "Resource not accessible by integration"
        output = body.get("output", {})
        if (
            len(body.get("body", output.get("summary", "")).encode()) > 65535
            or output.get("annotations", [])[50:]
        ):
            return 422, "Validation Failed"

        def page(items):
            size = min(100, int(query.get("per_page", 30)))
            return 200, items[size * (int(query.get("page", 1)) - 1) :][:size]

        match method, *path.removeprefix(f"/repos/{REPOSITORY}/").split("/"):
            case "GET", "pulls":
                return page([pull for pull in self.pulls if pull["head"]["label"] == query["head"]])
            case "GET", "pulls", number:
                return 200, self.pulls[int(number) - 1]
            case "GET", "commits", commit, "pulls":
                return page([p for p in self.pulls if commit in (p["merge_commit_sha"], p["head"]["sha"])])
            case "GET", "issues", _, "comments":
                return page(self.comments)
            case "POST", "issues", _, "comments":
                self.comments.append(body | {"id": len(self.comments), "user": self.user})
                return 201, self.comments[-1]
            case "PATCH", "issues", "comments", number:
                self.comments[int(number)] |= body
                return 200, self.comments[int(number)]
            case "POST", "check-runs":
                self.checks.append(body | {"id": len(self.checks)})
                return 201, self.checks[-1]
            case "PATCH", "check-runs", number:
                self.checks[int(number)]["output"]["annotations"] += output["annotations"]
                return 200, self.checks[int(number)]
        return 404, "Not Found"


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if address.path.startswith("/api/"):
            self.serve_api(address.path.removeprefix("/api"), dict(parse_qsl(address.query)), body)
        else:
            self.serve_git(address, body)

    do_GET = do_POST = do_PATCH = serve

    def serve_api(self, path, query, body):
        github, headers = self.server, {}
        github.calls.append((self.command, path))
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            status, data = 401, "Bad credentials"
        elif github.refusals:
            status, headers, data = github.refusals.pop(0)
        else:
            status, data = github.answer(self.command, path, query, json.loads(body or "{}"))
        self.reply(status, headers, json.dumps({"message": data} if status >= 300 else data).encode())

    def serve_git(self, address, body):
        login = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
        if self.headers.get_all("Authorization") != [f"Basic {login}"]:
            return self.reply(401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b"")
        request = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": address.path,
            "QUERY_STRING": address.query,
        }
        answer = subprocess.run(["git", "http-backend"], input=body, capture_output=True, env=request).stdout
        head, _, content = answer.partition(b"\r\n\r\n")
        headers = dict(re.findall(r"([\w-]+): ([^\r]*)", head.decode()))
        return self.reply(int(headers.pop("Status", "200")[:3]), headers, content)

    def reply(self, status, headers, content):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@contextmanager
def running_github(folder):
    with GitHub(folder) as github:
        threading.Thread(target=github.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield github
        finally:
            github.shutdown()


def _repository(owner):
    return {"full_name": f"{owner}/shop", "owner": {"login": owner}, "default_branch": "main"}


def _event(name, **fields):
    return name, json.dumps(fields | {"repository": _repository("acme"), "sender": {"login": "a"}})


def pull_request(pull):
    return _event("pull_request", action="synchronize", number=pull["number"], pull_request=pull)


def workflow_run(pull):
    head = pull["head"]
    run = {"head_sha": head["sha"], "head_branch": head["ref"], "head_repository": head["repo"]}
    return _event(
        "workflow_run", action="completed", workflow_run=run | {"event": "pull_request", "pull_requests": []}
    )


def merge_group(pull, base, head):
    queue = f"refs/heads/gh-readonly-queue/main/pr-{pull['number']}-{base}"
    group = {"head_sha": head, "head_ref": queue, "base_sha": base, "base_ref": "refs/heads/main"}
    return _event("merge_group", action="checks_requested", merge_group=group)


def push(before, after, branch="main"):
    ends = {"before": before, "after": after, "created": before == NO_COMMIT, "deleted": after == NO_COMMIT}
    return _event("push", ref=f"refs/heads/{branch}", **ends)
