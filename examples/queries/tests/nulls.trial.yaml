tags: [quick]
driver: miller
tests:
  - name: is null
    script: [filter, 'is_empty($customer)', "${data.orders}"]
    sql: select * from orders where customer is null
  - name: is not null
    script: [filter, 'is_not_empty($discount)', "${data.orders}"]
    sql: select * from orders where discount is not null
  - name: coalesce
    script: [fill-empty, -v, unknown, then, cut, -f, 'customer,city', "${data.customers}"]
    sql: select customer, coalesce(city, 'unknown') from customers
  - name: a group of nulls
    script: [put, '$city = "in " . $city', then, count, -g, city, then, put, '$city = sub($city, "in ", "")', "${data.customers}"]
    sql: select city, count(*) from customers group by 1
  - name: aggregates skip them
    script: [stats1, -a, 'count,sum', -f, stars, "${data.reviews}"]
    sql: select count(stars), sum(stars) from reviews
  - name: arithmetic keeps them
    script: [put, '$double = $stars * 2', then, cut, -f, 'review,double', "${data.reviews}"]
    sql: select review, stars * 2 from reviews
  - name: a null key joins nothing
    script: [join, --np, --ur, -j, customer, -f, "${data.customers}", "${data.orders}"]
    sql: select orders.* from orders left join customers using (customer) where customers.customer is null
  - name: a row that is nearly all nulls
    script: [filter, '$id < 1', "${data.orders}"]
    sql: select * from orders where id < 1
    data: {orders: {add: [{id: 0, status: open}]}}
