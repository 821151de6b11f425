"""npm's oidc-provider, a service that trusts it, and a sign-in without a browser."""

import contextlib
import json
import subprocess
import urllib.parse
import urllib.request

from harness import PATIENCE_S, ROOT, Caller, Service

SECRET = "a secret: with+odd%characters"
GROUPS = {
    "it": {"permissions": ["admin"]},
    "finance": {"permissions": ["view", "act", "snapshot", "recordings", "audit"],
                "identities": ["books", "ap-*"]},
    "watchers": {"permissions": ["view"], "identities": ["*"]},
    "auditors": {"permissions": ["audit"], "identities": ["*"]},
}


class Provider:
    def __init__(self):
        self.process = subprocess.Popen(["node", ROOT / "tests/vm/oidc_provider.mjs"], text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.issuer = self.process.stdout.readline().strip()
        self.accounts, self.clients = {}, []

    def close(self):
        if self.process.poll() is None:
            self.process.communicate(timeout=PATIENCE_S)

    def set(self, **settings):
        print(json.dumps(settings), file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def add(self, account, *groups, **claims):
        self.accounts[account] = {"email": f"{account}@example.test", "groups": groups, **claims}
        self.set(accounts=self.accounts)
        return account

    @contextlib.contextmanager
    def faulty(self, **fault):
        self.set(fault=fault)
        try:
            yield
        finally:
            self.set(fault={})

    @contextlib.contextmanager
    def service(self, directory, client=None, **settings):
        """A service that is a client of this provider. A setting of None is left out."""
        client_id = f"hotdesk{len(self.clients)}"
        settings = {"issuer": self.issuer, "client_id": client_id, "client_secret_file": "secret",
                    "label": "Example ID", "groups": GROUPS, **settings}
        (directory / "secret").write_text(SECRET + "\n")
        file = directory / "sign-on.yaml"
        file.write_text(json.dumps({key: value for key, value in settings.items() if value}))
        with Service(directory, "--pool", "0", "--sign-on", file) as service:
            self.clients.append({"client_id": client_id, "client_secret": SECRET,
                                 "redirect_uris": [f"{service.url}/"], **(client or {})})
            self.set(clients=self.clients)
            yield service


def visit_provider(service, account):
    """Does a browser's part, and gives the body for /v1/sign-on/finish."""
    started = Caller(service, None).post("/v1/sign-on/start")
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                          urllib.request.HTTPCookieProcessor())
    with browser.open(started["url"]) as form:
        with browser.open(form.url, urllib.parse.urlencode({"account": account}).encode()) as back:
            answer = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(back.url).query))
    return {"ticket": started["ticket"], "state": answer["state"], "code": answer["code"]}


def finish(service, body):
    return Caller(service, Caller(service, None).post("/v1/sign-on/finish", **body)["token"])


def sign_on(service, account):
    return finish(service, visit_provider(service, account))
