tags: [nightly]
vars: {orders: 1000000, customers: 50000}
timeout: 5m
driver: miller
tests:
  - name: every row and column
    script: [cat, "${data.orders}"]
    sql: select * from orders
  - name: sum, least and most
    script: [stats1, -a, 'sum,min,max', -f, quantity, -g, product, "${data.orders}"]
    sql: select product, sum(quantity), min(quantity), max(quantity) from orders group by 1
  - name: two keys, in two directions
    script: [sort, -f, status, -nr, price, "${data.orders}"]
    sql: select * from orders order by status, price desc
    ordered: [status, price]
  - name: an inner join
    script: [join, -j, product, -f, "${data.products}", "${data.orders}"]
    sql: select * from products join orders using (product)
  - name: three tables
    script: [join, -j, customer, -f, "${data.customers}", then, join, -j, product, -f, "${data.products}", then, count, -g, 'tier,aisle', "${data.orders}"]
    sql: select tier, aisle, count(*) from orders join customers using (customer) join products using (product) group by 1, 2
  - name: a null key joins nothing
    script: [join, --np, --ur, -j, customer, -f, "${data.customers}", "${data.orders}"]
    sql: select orders.* from orders left join customers using (customer) where customers.customer is null
  - name: a mean
    script: [stats1, -a, mean, -f, price, -g, product, "${data.orders}"]
    sql: select product, avg(price) from orders group by 1
    tolerance: {relative: 1e-9, absolute: 1e-9}
  - name: a product, with no key to pair by
    script: [put, '$total = $price * $quantity * 1.2', then, cut, -f, total, "${data.orders}"]
    sql: select price * (quantity * 1.2) from orders
    tolerance: {relative: 1e-9, absolute: 1e-9}
