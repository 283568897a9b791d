"""Runs in a sandbox as `~/submit` and its like: calls the harness, and prints the answer."""

import json
import sys
from http.client import HTTPConnection

address, route, token, *arguments = sys.argv[1:]
connection = HTTPConnection(address)
connection.request("POST", route, json.dumps(arguments), {"Authorization": f"Bearer {token}"})
response = connection.getresponse()
sys.stdout.buffer.write(response.read() + b"\n")
sys.exit(int(response.getheader("sla-exit-status", "1")))
