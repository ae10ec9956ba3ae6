tags: [quick]
driver: miller
tests:
  - name: every row and column
    script: [cat, "${data.orders}"]
    sql: select * from orders
  - name: a number above a limit
    script: [filter, '$quantity > 6', "${data.orders}"]
    sql: select * from orders where quantity > 6
  - name: text that is equal
    script: [filter, '$status == "lost"', "${data.orders}"]
    sql: select * from orders where status = 'lost'
  - name: and, or and not
    script: [filter, '($price < 20 || $price > 380) && !($status == "shipped")', "${data.orders}"]
    sql: select * from orders where (price < 20 or price > 380) and status <> 'shipped'
  - name: a pattern
    script: [filter, '$name =~ "^A.*a$"', "${data.customers}"]
    sql: select * from customers where name glob 'A*a'
  - name: a range of times
    script: [filter, '$placed >= "2024-03-01" && $placed < "2024-04-01"', "${data.orders}"]
    sql: select * from orders where strftime('%m', placed) = '03'
  - name: some columns, in another order
    script: [cut, -o, -f, 'status,id', "${data.orders}"]
    sql: select status, id from orders
  - name: text with commas and accents
    script: [cut, -f, 'product,maker', "${data.products}"]
    sql: select product, maker from products
  - name: nothing at all
    script: [filter, '$quantity > 12', "${data.orders}"]
    sql: select * from orders where quantity > 12
