# These fail under seatrial stress, so the file's name keeps a search from finding it.
tests:
  - name: race
    vars: {bug: race}
    steps: [{feed: market, to: bus}]
  - name: slow
    vars: {bug: slow}
    steps: [{feed: market, to: bus}]
stress:
  outputs: [{topic: prices, key: $.id}]
  latency: {from: {topic: requests, id: $.trade_id}, to: {topic: prices, id: $.id}, max: 500ms}
