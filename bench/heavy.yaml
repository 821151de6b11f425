# The heavy guest of the benchmarks.
version: 1
name: bench-heavy
base: desktop

packages:
  - chromium
