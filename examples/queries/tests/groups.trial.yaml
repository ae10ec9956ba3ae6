tags: [quick]
driver: miller
tests:
  - name: a count of all
    script: [count, "${data.orders}"]
    sql: select count(*) from orders
  - name: a count for each value
    script: [count, -g, status, "${data.orders}"]
    sql: select status, count(*) from orders group by 1
  - name: two keys
    script: [count-distinct, -f, 'status,quantity', "${data.orders}"]
    sql: select status, quantity, count(*) from orders group by 1, 2
  - name: distinct values
    script: [uniq, -g, product, "${data.orders}"]
    sql: select distinct product from orders
  - name: the number of distinct values
    script: [count-distinct, -n, -f, product, "${data.orders}"]
    sql: select count(distinct product) from orders
  - name: sum, least and most
    script: [stats1, -a, 'sum,min,max', -f, quantity, -g, product, "${data.orders}"]
    sql: select product, sum(quantity), min(quantity), max(quantity) from orders group by 1
  - name: a computed key
    script: [put, '$month = substr($placed, 0, 6)', then, count, -g, month, "${data.orders}"]
    sql: select strftime('%Y-%m', placed), count(*) from orders group by 1
  - name: having
    script: [count, -g, product, then, filter, '$count > 55', "${data.orders}"]
    sql: select product, count(*) from orders group by 1 having count(*) > 55
  - name: the size of its group on each row
    script: [count-similar, -g, product, then, cut, -f, 'id,count', "${data.orders}"]
    sql: select id, count(*) over (partition by product) from orders
  - name: a running total
    script: [step, -a, rsum, -f, quantity, -g, status, then, cut, -f, 'id,quantity_rsum', "${data.orders}"]
    sql: select id, sum(quantity) over (partition by status order by id) from orders
