flows:
  open:
    - publish: depth
      json: {received: 1, product_id: AB-USD, bids: [["9.90", "5"]], asks: [["10.10", "5"]]}
    - publish: requests
      each:
        - {received: 2, trade_id: 1, product_id: AB-USD, side: buy}
        - {received: 2, trade_id: 2, product_id: AB-USD, side: sell}
    - publish: reference
      each: [{trade_id: 1, open_24h: "9.50"}, {trade_id: 2, open_24h: "9.50"}]

tests:
  - name: a request gets the quote of its own time
    steps:
      - use: open
      - publish: depth
        json: {received: 3, product_id: AB-USD, changes: [[sell, "10.05", "1"]]}
      - messages: prices
        within: 5s
        expect:
          columns: [id, price, open]
          rows:
            - [1, 10.10, "9.50"]
            - [2, 9.90, "9.50"]

  - name: no price is given before the depth has caught up
    steps:
      - use: open
      - messages: prices
        holds: 100ms
        expect: {rows: []}
