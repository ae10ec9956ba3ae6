build: [go, build, -o, "${dir.bin}/", ./pricer]

vars:
  bug: none

data:
  market:
    time: received
    files:
      depth: market/depth.jsonl
      reference: market/reference.jsonl
      requests: market/requests.jsonl

services:
  bus:
    nats: {}
  pricer:
    run: [pricer, -bus, "${bus.url}", -bug, "${vars.bug}"]
    ready: {log: ready}

profiles:
  kafka:
    services:
      bus:
        kafka: {topics: [depth, reference, requests, prices]}
  mqtt:
    services:
      bus:
        mqtt: {}
