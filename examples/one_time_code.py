"""A login code that works once, and for five minutes at most."""

import json
import os
import secrets
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

URL = os.environ.get("HFEXPIRE_URL", "http://127.0.0.1:8080")
TOKEN = os.environ.get("HFEXPIRE_TOKEN")


def call(method, path, body=None):
    headers = {"Authorization": f"Bearer {TOKEN}"} if TOKEN else {}
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(URL + path, data, headers, method=method)) as response:
        return json.load(response)


def code_path(user):
    return f"/hashes/login-codes/fields/{quote(user, safe='')}"


def issue(user):
    code = f"{secrets.randbelow(1_000_000):06}"
    call("PUT", code_path(user), {"value": code, "ttl": "5m"})
    return code


def redeem(user, code):
    """Compare and delete in one step, so that of two racing callers only one succeeds."""
    try:
        call("DELETE", f"{code_path(user)}?if_value={quote(code, safe='')}")
    except HTTPError as error:
        if error.code in (404, 409):  # used or expired; wrong
            return False
        raise
    return True


if __name__ == "__main__":
    issued = issue("user:42")
    print("wrong code:", redeem("user:42", "guess"))
    print("right code:", redeem("user:42", issued))
    print("right code again:", redeem("user:42", issued))
