"""A client that keeps keying numbers into a desktop, and remembers which were acknowledged."""

import threading

import websocket
from harness import PATIENCE_S, Closed, Refusal, Socket, wait_until

PAUSE_S = 1
REPLY_PATIENCE_S = 30
# The first is only in the guest's memory.
FILES = "/dev/shm/ledger", "ledger"


def patiently(call, *arguments, **fields):
    """Gives the result of a call, which may meet a dead router or a retryable refusal meanwhile."""
    results = []

    def attempt():
        try:
            results.append(call(*arguments, **fields))
        except Refusal as refusal:
            assert refusal.status == 503, refusal
        except OSError:
            pass
        return results

    return wait_until(attempt, f"{call} succeeds", 3 * PATIENCE_S)[0]


class Ledger(threading.Thread):
    """It has one signed URL for its whole life, and never keys a number again."""

    def __init__(self, desktop):
        super().__init__()
        self.desktop, self.ending = desktop, threading.Event()
        self.url = desktop.url(expires_in=6 * 3600)["ws_url"]
        # Not the shell: it changes the terminal's mode, and so can miss a ctrl+u if it lags.
        desktop.type(f"tee {' '.join(FILES)}\n")
        wait_until(lambda: desktop.exec("test", "-e", FILES[-1])["exit_code"] == 0, "it reads")
        self.number = 0
        self.acknowledged, self.forgiven, self.troubles = [], set(), []
        self.replicated = self.snapshot = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.ending.set()
        self.join()

    def key_numbers(self, socket):
        socket.ws.settimeout(REPLY_PATIENCE_S)
        while not self.ending.wait(PAUSE_S):
            self.number += 1
            reply = socket.ask(actions=[
                {"action": "key", "text": "ctrl+u"},  # erases the "x", or a part of a number
                {"action": "type", "text": f"{self.number}\nx"}])
            if reply["ok"]:
                self.acknowledged.append(self.number)
            else:
                self.troubles.append(reply)

    def run(self):
        while not self.ending.wait(PAUSE_S):
            try:
                with Socket(self.url) as socket:
                    self.key_numbers(socket)
            except (OSError, Closed, websocket.WebSocketException) as trouble:
                self.troubles.append(trouble)

    def await_work(self):
        wanted = self.number + 1
        try:
            wait_until(lambda: self.acknowledged[-1:] >= [wanted], "work is acknowledged",
                       3 * PATIENCE_S)
        except AssertionError as failure:
            raise AssertionError(self.troubles[-5:]) from failure

    def replicate(self):
        """Then goes on, so that there is work to lose."""
        self.replicated = self.acknowledged[-1]
        self.snapshot = self.desktop.snapshot(replicated=True)
        self.await_work()

    def forgive(self):
        """Its worker has just been cut off, so what came after the replicated snapshot may go."""
        self.forgiven |= set(range(self.replicated + 1, self.number + 1))

    def check(self):
        """The guest has all that it must, each number once and in order."""
        self.await_work()
        owed = set(self.acknowledged) - self.forgiven
        for path in FILES:
            def read():
                text = patiently(self.desktop.exec, "cat", path)["stdout"]
                numbers = [int(line) for line in text.split()]
                return max(numbers, default=0) >= max(owed) and numbers

            numbers = wait_until(read, f"the guest has written {path}")
            assert numbers == sorted(set(numbers))
            assert not owed - set(numbers), (numbers, self.acknowledged, self.troubles)
