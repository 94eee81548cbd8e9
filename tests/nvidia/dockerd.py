#!/opt/stand-in/python
"""A stand-in for dockerd, on a throw-away host: as much of its API as the real client needs to pull and run.

A container is a plain process with the asked user, folder and variables; mounts are only recorded.
In /srv/docker: `tags/TAG` holds a digest, `registry/DIGEST` is an image, `pulled/DIGEST` marks it as present,
`info.json` overrides what `docker info` says, and `events` has a line for each thing that happened.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import socketserver
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

STATE = Path("/srv/docker")
CONFIG = Path(
    sys.argv[sys.argv.index("--config-file") + 1] if "--config-file" in sys.argv else "/etc/docker/daemon.json"
)
SOCKET = "/var/run/docker.sock"
runtimes, containers = {"runc": {"path": "/bin/sh"}}, {}


def note(event, **details):
    with (STATE / "events").open("a") as file:
        print(json.dumps({"event": event, **details}), file=file)


def load():
    keys = json.loads(CONFIG.read_text()) if CONFIG.exists() else {}
    if "no-such-option" in keys:
        raise ValueError("the following directives don't match any configuration option: no-such-option")
    if "hosts" in keys and "-H" in sys.argv:
        raise ValueError("the following directives are specified both as a flag and in the configuration file: hosts")
    runtimes.update(keys.get("runtimes", {}))


def reload(*_):
    note("reload")
    if not (STATE / "deaf").exists():
        with contextlib.suppress(ValueError):
            load()


def info():
    changed = json.loads((STATE / "info.json").read_text()) if (STATE / "info.json").exists() else {}
    return {"Runtimes": runtimes, "ContainersRunning": 0, "DockerRootDir": str(STATE), **changed}


class Container:
    def __init__(self, spec):
        self.spec, self.ended, self.status = spec, threading.Event(), None

    def start(self):
        spec, host = self.spec, self.spec["HostConfig"]
        image = STATE / "registry" / spec["Image"].partition("@")[2]
        variables = json.loads((image / "env.json").read_text())
        variables.update(each.split("=", 1) for each in spec["Env"] or () if "=" in each)
        by_runtime = host["Runtime"] == "nvidia" and variables.get("NVIDIA_VISIBLE_DEVICES") == "all"
        if not (by_runtime or host.get("DeviceRequests")):
            variables["STAND_IN_NO_DEVICES"] = "1"
        user, group = map(int, spec["User"].split(":"))
        self.process = subprocess.Popen(
            [image / "bin" / spec["Entrypoint"][0], *(spec["Cmd"] or ())],
            cwd=spec["WorkingDir"] or "/",
            env=variables,
            user=user,
            group=group,
            extra_groups=list(map(int, host["GroupAdd"] or ())),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        threading.Thread(target=self.feed, daemon=True).start()
        threading.Thread(target=self.watch).start()

    def feed(self):
        with contextlib.suppress(OSError, ValueError), self.process.stdin as stdin:
            while data := self.client.rfile.read1():
                stdin.write(data)
                stdin.flush()

    def forward(self, number, stream):
        while data := stream.read1():
            self.client.wfile.write(bytes([number, 0, 0, 0]) + len(data).to_bytes(4, "big") + data)

    def watch(self):
        errors = threading.Thread(target=self.forward, args=(2, self.process.stderr))
        errors.start()
        self.forward(1, self.process.stdout)
        errors.join()
        status = self.process.wait()
        self.status = status if status >= 0 else 128 - status
        self.client.connection.shutdown(2)
        self.ended.set()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, *documents, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Api-Version", "1.41")
        self.end_headers()
        self.wfile.write("".join(json.dumps(document) + "\n" for document in documents).encode())

    def pull(self, name, tag):
        named = STATE / "tags" / tag
        digest = named.read_text() if named.exists() else tag
        if not (STATE / "registry" / digest).exists():
            return self.answer({"message": f"manifest for {name}:{tag} not found: manifest unknown"}, status=404)
        note("pull", tag=tag)
        (STATE / "pulled" / digest).touch()
        return self.answer({"status": f"Pulling from {name}", "id": tag}, {"status": f"Digest: {digest}"})

    def create(self):
        spec = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        host = spec["HostConfig"]
        runtime = host["Runtime"] = host.get("Runtime") or info().get("DefaultRuntime", "runc")
        targets = [bind.split(":")[1] for bind in host["Binds"] or ()] + [m["Target"] for m in host.get("Mounts", ())]
        if len({Path(target) for target in targets}) < len(targets):
            return self.answer({"message": "Duplicate mount point"}, status=400)
        if not (STATE / "pulled" / (spec["Image"].partition("@")[2] or "none")).exists():
            return self.answer({"message": f"No such image: {spec['Image']}"}, status=404)
        if not (runtime in runtimes and shutil.which(runtimes[runtime]["path"])):
            return self.answer({"message": f"Unknown runtime specified {runtime}"}, status=400)
        note("run", **spec)
        containers[name := uuid.uuid4().hex * 2] = Container(spec)
        return self.answer({"Id": name}, status=201)

    def serve(self):
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        tag = STATE / "tags" / address.path.removesuffix("/json").rpartition(":")[2].lstrip("/")
        path = address.path.replace(f":{tag.name}", f"@{tag.read_text()}") if tag.is_file() else address.path
        match re.sub(r"^/(v[\d.]+/)?", "", path).split("/"):
            case ["_ping"]:
                self.answer()
            case ["version"]:
                self.answer({"Version": "20.10.24", "ApiVersion": "1.41"})
            case ["info"]:
                self.answer(info())
            case ["images", "json"]:
                tags = [tag.name for tag in STATE.glob("tags/*") if (STATE / "pulled" / tag.read_text()).exists()]
                self.answer([{"Id": "0" * 64, "RepoTags": [f"tensorflow/tensorflow:{tag}"]} for tag in tags])
            case ["images", "create"]:
                self.pull(query["fromImage"], query["tag"])
            case ["images", *_, name, "json"] if (STATE / "pulled" / (name.partition("@")[2] or "none")).exists():
                self.answer({"Id": name.partition("@")[2]})
            case ["images", *_, name] if self.command == "DELETE" and "@" in name:
                (STATE / "pulled" / name.partition("@")[2]).unlink()
                self.answer([{"Untagged": name}])
            case ["containers", "json"]:
                self.answer([{"Id": "c" * 64, "Names": ["/job"]}] * info()["ContainersRunning"])
            case ["containers", "create"]:
                self.create()
            case ["containers", name, "attach"]:
                containers[name].client = self
                self.wfile.write(b"HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
                containers[name].ended.wait()
            case ["containers", name, "wait"]:
                self.answer()
                containers[name].ended.wait()
                self.wfile.write(json.dumps({"StatusCode": containers[name].status}).encode())
            case ["containers", name, "start"]:
                containers[name].start()
                self.answer(status=204)
            case _:
                self.answer({"message": "No such image, container or call"}, status=404)

    do_GET = do_POST = do_DELETE = do_HEAD = serve


if __name__ == "__main__":
    load()
    if "--validate" not in sys.argv:
        signal.signal(signal.SIGHUP, reload)
        Path(SOCKET).unlink(missing_ok=True)
        server = socketserver.ThreadingUnixStreamServer(SOCKET, Handler)
        shutil.chown(SOCKET, group="docker")
        os.chmod(SOCKET, 0o660)
        note("start")
        Path("/var/run/docker.pid").write_text(str(os.getpid()))
        server.serve_forever()
