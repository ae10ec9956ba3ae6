tags: [quick]
driver: miller
tests:
  - name: numbers, falling
    script: [sort, -nr, id, "${data.orders}"]
    sql: select * from orders order by id desc
    ordered: true
  - name: ties in any order
    script: [sort, -nf, quantity, "${data.orders}"]
    sql: select * from orders order by quantity, id desc
    ordered: [quantity]
  - name: text, by its bytes
    script: [sort, -f, name, "${data.customers}"]
    sql: select * from customers order by name
    ordered: [name]
  - name: two keys, in two directions
    script: [sort, -f, status, -nr, price, "${data.orders}"]
    sql: select * from orders order by status, price desc
    ordered: [status, price]
  - name: the top ten
    script: [sort, -nr, price, -nf, id, then, head, -n, 10, "${data.orders}"]
    sql: select * from orders order by price desc, id limit 10
    ordered: true
  - name: the first of each group
    script: [head, -n, 1, -g, product, "${data.orders}"]
    sql: select * from orders where id in (select min(id) from orders group by product)
  - name: empty values last
    script: [sort, -nf, discount, "${data.orders}"]
    sql: select * from orders order by discount nulls last
    ordered: [discount]
