name: an order is charged once, with tax
steps:
  - http: POST ${shop.url}/orders
    form: {sku: 7}
    expect:
      json: {cents: 1200}
  - name: nobody pays twice
    sql: select customer, count(*) from charges group by 1 having count(*) > 1
    always: true
    expect: {rows: []}
faults:
  accept:
    - [auth]
    - [payments]
    - [db]
    - [catalog, prices] # both ways to a price
    - [catalog, cache]
