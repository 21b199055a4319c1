"""A daemon that may be killed, and clients that tell a refusal from a request left unanswered."""

import fcntl
import json
import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from harness import BINARY, KEYWORDS_ONLY, Json, Rest, connect

# What was measured, and its value.
Figure = tuple[str, str]

# After 20 s the daemon must answer, if only that the call goes on as a job.
ANSWER_SECONDS = 30
WAIT_SECONDS = 120


class CheckError(Exception):
    """The daemon broke a promise."""


class RefusedError(Exception):
    """The daemon answered with an error."""

    def __init__(self, body: Json) -> None:
        super().__init__(f"{body.get('code')}: {body.get('error', body)}")
        self.code = body.get("code")


def check(is_true: object, otherwise: str) -> None:
    if not is_true:
        raise CheckError(otherwise)


def wait_until(what: str, condition: Callable[[], object], period: float = 0.02) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while not condition():
        check(time.monotonic() < deadline, f"gave up waiting for {what}")
        time.sleep(period)


def refusal(action: Callable[[], object]) -> RefusedError | None:
    try:
        action()
    except RefusedError as error:
        return error
    return None


class Rig:
    """A scratch folder with a home in it, and the record of every request."""

    def __init__(self, base: Path, scale: float) -> None:
        self.base, self._scale = base, scale
        self.home, self.faults = base / "home", base / "faults"
        self.data = self.home / "data"
        self.seconds: list[float] = []
        self.silences: list[str] = []
        self.pid = 0
        self._sockets: Json = {}
        self._mounts: list[Path] = []
        self._bridges: list[subprocess.Popen[bytes]] = []
        self._environment = {**os.environ, "WELLREAD_HOME": str(self.home), "WELLREAD_FAULTS": str(self.faults)}
        # Resolving a backtrace takes longer than the restart that is being timed.
        self._environment.pop("RUST_BACKTRACE", None)
        self.home.mkdir()
        self.faults.mkdir()

    def scaled(self, count: int, at_least: int = 1) -> int:
        return max(at_least, round(count * self._scale))

    def mount_tmpfs(self, folder: Path, options: str) -> None:
        folder.mkdir(exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder], check=True)
        self._mounts.append(folder)

    def configure(self, config: str = KEYWORDS_ONLY, editable: Path | None = None) -> None:
        repos = f"[[repos]]\npath = {json.dumps(str(editable))}\n" if editable else ""
        (self.home / "config.toml").write_text(config + repos)

    def _command(self, name: str) -> Json:
        command = [str(BINARY), "--json", name]
        done = subprocess.run(command, env=self._environment, capture_output=True, check=False, timeout=WAIT_SECONDS)
        reply: Json = json.loads(done.stdout)
        if done.returncode != 0:
            raise RefusedError(reply)
        return reply

    def start(self) -> None:
        """Finds the daemon, as any client does, and starts it if it is not running."""

        def has_answered() -> bool:
            try:
                status = self._command("status")
            except RefusedError as refusal:
                # Like any other reply, this one may meet damage that is being mended.
                if "being rebuilt" in str(refusal):
                    return False
                raise
            self.pid, self._sockets = status["pid"], status["sockets"]
            return True

        wait_until("the daemon's status", has_answered)

    def shut_down(self) -> None:
        self._command("shutdown")
        wait_until("the daemon to stop", lambda: not self.is_running())

    def kill(self) -> None:
        """Returns once all its threads are gone, so that its sockets and its lock are too."""
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)

        def is_gone() -> bool:
            with suppress(OSError):
                return re.search(r"State:\tZ.*Threads:\t1\n", self._process_status(), re.DOTALL) is not None
            return True

        wait_until("the daemon to die", is_gone, period=0.002)

    def is_running(self) -> bool:
        try:
            with (self.data / "daemon.lock").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def _process_status(self) -> str:
        return Path(f"/proc/{self.pid}/status").read_text()

    def peak_megabytes(self) -> int:
        return int(self._process_status().partition("VmHWM:")[2].split()[0]) // 1024

    def log(self) -> str:
        log = self.data / "wellread.log"
        return log.read_text(errors="replace") if log.exists() else ""

    @contextmanager
    def answered(self, request: str) -> Iterator[None]:
        """Times one request. A timeout or a closed connection is a failure, whoever catches it."""
        started = time.monotonic()
        try:
            yield
        except OSError as error:
            self.silences.append(request)
            raise CheckError(f"{request} went unanswered: {error!r}") from error
        self.seconds.append(time.monotonic() - started)

    def client(self) -> "Client":
        return Client(self, connect(self._sockets["mcp"]))

    def bridge(self) -> "Client":
        """A client of `wellread mcp`, which outlives a daemon."""
        ours, theirs = socket.socketpair()
        with theirs:
            pipe = theirs.fileno()
            self._bridges.append(subprocess.Popen([BINARY, "mcp"], env=self._environment, stdin=pipe, stdout=pipe))
        return Client(self, ours)

    def call(self, tool: str, **arguments: object) -> Json:
        with closing(self.client()) as client:
            return client.call(tool, **arguments)

    def status(self, repo: Path) -> Json:
        report: Json = self.call("get_status", repo=str(repo))["repos"][0]
        return report

    def http(self, method: str, path: str, body: bytes | Iterator[bytes] | None = None) -> Json:
        """A body in pieces is sent chunked, so that its length is not known beforehand."""
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        with closing(Rest(self._sockets["http"])) as rest, self.answered(f"{method} {path}"):
            rest.connect()
            rest.sock.settimeout(ANSWER_SECONDS)
            rest.request(method, path, body, headers)
            response = rest.getresponse()
            text = response.read()
        check(text.startswith(b"{"), f"{method} {path} answered {response.status} {text[:200]!r}")
        reply: Json = json.loads(text)
        if response.status >= 400:
            raise RefusedError(reply)
        return reply

    def close(self) -> None:
        for bridge in self._bridges:
            bridge.kill()
            bridge.wait()
        if self.is_running():
            # A bridge may have started one that we have not met. On a full disk it cannot note its pid.
            with suppress(IndexError):
                self.pid = int((self.data / "daemon.lock").read_text().split()[0])
            self.kill()
        for folder in self._mounts:
            subprocess.run(["umount", "--lazy", folder], check=False)


class Client:
    """One MCP session."""

    def __init__(self, rig: Rig, connection: socket.socket) -> None:
        self._rig, self._last_id = rig, 0
        with connection:
            connection.settimeout(ANSWER_SECONDS)
            self._stream = connection.makefile("rwb")
        client = {"name": "stress", "version": "1"}
        self._request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        self._stream.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')

    def _request(self, method: str, params: Json) -> Json:
        self._last_id += 1
        message = json.dumps({"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params})
        with self._rig.answered(params.get("name", method)):
            self._stream.write(message.encode() + b"\n")
            self._stream.flush()
            if not (line := self._stream.readline()):
                raise ConnectionResetError("the connection was closed")
        reply: Json = json.loads(line)
        check(reply["id"] == self._last_id and "result" in reply, f"request {self._last_id} was answered by {reply}")
        result: Json = reply["result"]
        return result

    def call(self, tool: str, **arguments: object) -> Json:
        """A tool's structured content. A call that becomes a job is repeated until that ends."""
        while True:
            result = self._request("tools/call", {"name": tool, "arguments": arguments})
            content: Json = result["structuredContent"]
            if result["isError"]:
                raise RefusedError(content)
            if "job" not in content:
                return content

    def close(self) -> None:
        with suppress(OSError):
            self._stream.close()
