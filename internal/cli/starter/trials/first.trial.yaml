# yaml-language-server: $schema=../.schemas/seatrial-test.json
tests:
  - name: a command gets its input
    steps:
      # Your program goes here. To give it the database: env: {DATABASE_URL: "${db.url}"}
      - run: [sort]
        stdin: |
          rope
          anchor
        expect:
          stdout: |
            anchor
            rope

  - name: an order is stored
    steps:
      - sql: insert into orders values (2, 'anchor', 9900)
      - sql: select item, cents from orders
        expect:
          rows:
            - [rope, 1250]
            - [anchor, 9900]

  - name: no test sees the orders of another
    steps:
      - sql: select count(*) from orders
        expect:
          rows: [[1]]
