name: the prices are the same, and on time, at any speed
steps:
  - feed: market
    to: bus
stress:
  outputs: [{topic: prices, key: $.id}]
  latency: {from: {topic: requests, id: $.trade_id}, to: {topic: prices, id: $.id}, max: 500ms}
