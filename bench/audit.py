"""What an audit entry costs, and reading a long record."""

import contextlib
import subprocess
import tempfile
import time

from harness import HOTDESK, ROOT, Service
from measuring import Samples
from resident import private_mib


def fill(samples: Samples, service: Service, entries: int) -> None:
    program = service.directory / "audit_fill"
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "gio-unix-2.0", "jansson",
                                     "sqlite3", "libsodium", "yaml-0.1"], text=True).split()
    sources = [ROOT / "bench/audit_fill.c", *ROOT.glob("common/*.c"),
               *ROOT.glob("identity/*.c"), *ROOT.glob("audit/*.c")]
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-I", ROOT, "-o", program, *sources, *flags,
                    "-lm"], check=True)
    service.home.mkdir()
    costs = subprocess.check_output([program, service.home, str(entries)]).split()
    for name, cost in zip(("entry_us", "entry_p99_us", "entry_p999_us"), costs):
        samples.add(name, float(cost))
    samples.add("entry_bytes", (service.home / "hotdesk.db").stat().st_size / entries)


def verify(samples: Samples, service: Service, entries: int) -> None:
    started = time.perf_counter()
    process = subprocess.Popen([HOTDESK, "audit", "verify", "--home", service.home],
                               stdout=subprocess.DEVNULL)
    peak_mib = 0.0  # what wait4 gives would count this process's memory too
    while process.poll() is None:
        with contextlib.suppress(IndexError):
            peak_mib = max(peak_mib, private_mib(process.pid))
        time.sleep(0.02)
    assert process.returncode == 0
    samples.add("verify_us", (time.perf_counter() - started) * 1e6 / entries)
    samples.add("verify_mib", peak_mib)


def measure(rounds: int, entries: int) -> Samples:
    samples = Samples()
    with tempfile.TemporaryDirectory() as directory:
        service = Service(directory, "--pool", "0")
        fill(samples, service, entries)
        with service:
            (middle,) = service.admin.get("/v1/audit", cursor=entries // 2, limit=1)["items"]
            queries = {
                "newest": {"order": "newest"},
                "identity": {"identity": middle["identity"]},
                "desktop": {"desktop": middle["desktop"]},
                "rare_event": {"event": "exec"},
                "since": {"since": middle["time"]},
                "no_match": {"identity": middle["identity"], "outcome": "refused"},
            }
            for _ in range(rounds):
                for name, query in queries.items():
                    with samples.time_ms(f"page_{name}_ms"):
                        page = service.admin.get("/v1/audit", **query)
                    assert bool(page["items"]) == (name != "no_match")
            verify(samples, service, entries)
    return samples
