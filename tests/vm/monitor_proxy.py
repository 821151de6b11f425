"""Stands between the service and a real QEMU's monitor, to add what that QEMU could say or do."""

import contextlib
import json
import os
import socket
import threading


class MonitorProxy:
    """Takes the monitor's place while the service is stopped."""

    def __init__(self, service, desktop):
        machine = service.record(desktop)["machine"]
        directory = os.open(service.home / "machines" / machine, os.O_PATH)
        self.path = f"/proc/self/fd/{directory}/qmp"  # the real path may be too long for a socket
        os.rename(self.path, self.path + ".real")
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(self.path)
        self.listener.listen()
        self.writing = threading.Lock()
        self.may_reply, self.hooks = threading.Event(), {}
        self.may_reply.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            service, _ = self.listener.accept()
            first = service.recv(65536)
            if first:  # otherwise it only looked whether anything listens
                break
        self.service, self.qemu = service, socket.socket(socket.AF_UNIX)
        self.qemu.connect(self.path + ".real")
        self.qemu.sendall(first)
        self.listener.close()
        threading.Thread(target=self._relay, args=[self.qemu, service], daemon=True).start()
        self._relay(service, self.qemu)

    def _relay(self, source, target):
        with contextlib.suppress(OSError):
            while (received := socket.recv_fds(source, 1 << 20, 4))[0]:
                if source is self.qemu:
                    self.may_reply.wait()
                else:
                    for name in [name for name in self.hooks if name in received[0]]:
                        self.hooks.pop(name)()
                with self.writing:
                    socket.send_fds(target, [received[0]], received[1])
                for fd in received[1]:
                    os.close(fd)
            target.shutdown(socket.SHUT_RDWR)

    def before(self, name, hook):
        """The service's next such command reaches QEMU once `hook` has returned."""
        self.hooks[json.dumps(name).encode()] = hook

    def command(self, name):
        """As another program on the host would give it."""
        with self.writing:
            self.qemu.sendall(json.dumps({"execute": name, "id": "other"}).encode() + b"\n")

    def flood(self, event, count):
        """No reply gets through meanwhile."""
        with self.writing:
            self.service.sendall((json.dumps(event).encode() + b"\n") * count)
