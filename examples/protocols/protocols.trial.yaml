tests:
  - name: simple broadcast loses a message
    steps:
      - {model: broadcast/simple.ded, nodes: [a, b, c], eot: 4, eff: 2, crashes: 0, expect: {verdict: counterexample}}
  - name: retries outlast lost messages
    steps:
      - {model: broadcast/retry.ded, nodes: [a, b, c], eot: 8, eff: 6, crashes: 0}
  - name: retries end with their sender
    steps:
      - {model: broadcast/retry.ded, nodes: [a, b, c], eot: 4, eff: 2, crashes: 1, expect: {verdict: counterexample}}
  - name: relays outlast crashes
    steps:
      - {model: broadcast/relay.ded, nodes: [a, b, c], eot: 5, eff: 0, crashes: 2}
  - name: relays do not outlast lost messages
    steps:
      - {model: broadcast/relay.ded, nodes: [a, b, c], eot: 5, eff: 3, crashes: 0, expect: {verdict: counterexample}}
  - name: redundant broadcast outlasts both
    steps:
      - {model: broadcast/redundant.ded, nodes: [a, b, c], eot: 22, eff: 20, crashes: 1}
  - name: acknowledged broadcast outlasts both
    steps:
      - {model: broadcast/acknowledged.ded, nodes: [a, b, c], eot: 16, eff: 14, crashes: 1}
  - name: two-phase commit outlasts lost messages
    steps:
      - {model: commit/two-phase.ded, nodes: [co, a, b, c], eot: 8, eff: 6, crashes: 0}
  - name: two-phase commit blocks on a crash
    steps:
      - {model: commit/two-phase.ded, nodes: [co, a, b, c], eot: 5, eff: 0, crashes: 1, expect: {verdict: counterexample}}
  - name: cooperative termination still blocks
    steps:
      - {model: commit/termination.ded, nodes: [co, a, b, c], eot: 8, eff: 0, crashes: 1, expect: {verdict: counterexample}}
  - name: three-phase commit outlasts a crash
    steps:
      - {model: commit/three-phase.ded, nodes: [co, a, b, c], eot: 9, eff: 0, crashes: 1}
  - name: three-phase commit splits on lost messages
    steps:
      - {model: commit/three-phase.ded, nodes: [co, a, b, c], eot: 9, eff: 7, crashes: 1, expect: {verdict: counterexample}}
  - name: an in-sync set of one loses a write
    steps:
      - {model: kafka/in-sync.ded, nodes: [a, b, c, zk, client], eot: 6, eff: 4, crashes: 1, expect: {verdict: counterexample}}
  - name: a minimum of two keeps it
    steps:
      - {model: kafka/min-in-sync.ded, nodes: [a, b, c, zk, client], eot: 10, eff: 8, crashes: 1}
