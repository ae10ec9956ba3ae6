vars: {orders: 2000, customers: 150}

data:
  customers:
    generate:
      rows: ${vars.customers}
      columns:
        customer: sequence
        name: name
        city: {type: city, nulls: 10%}
        tier: {values: {basic: 6, plus: 3, pro: 1}}
        joined: {type: date, min: 2020-01-01, max: 2023-12-31}
  products:
    generate:
      rows: 40
      columns:
        product: {type: sequence, min: 100}
        maker: company
        aisle: [deck, engine, galley, rigging, safety]
        weight: {type: decimal, min: 0.05, max: 80, places: 3}
  orders:
    generate:
      rows: ${vars.orders}
      columns:
        id: sequence
        placed: {type: timestamp, min: 2024-01-01, max: 2024-12-31, sorted: true}
        customer: {ref: customers.customer, skew: 80%, nulls: 3%}   # a guest has none
        product: {ref: products.product}
        quantity: {type: integer, min: 1, max: 12, skew: 70%}
        price: {type: decimal, min: 0.5, max: 400}
        discount: {type: decimal, min: 0, max: 0.3, nulls: 60%}
        status: {values: {shipped: 80, open: 12, returned: 5, lost: 3}}
  reviews:
    generate:
      rows: 300
      columns:
        review: sequence
        product: {type: integer, min: 120, max: 150}   # some products have none, and some are gone
        stars: {type: integer, min: 1, max: 5, nulls: 5%}
        comment: sentence

drivers:
  miller:
    run: [mlr, --csv, "${vars.script}"]
    output: csv
    oracle: {sql: "${vars.sql}"}
