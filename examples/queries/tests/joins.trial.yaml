tags: [quick]
driver: miller
tests:
  - name: inner
    script: [join, -j, product, -f, "${data.products}", "${data.orders}"]
    sql: select * from products join orders using (product)
  - name: left
    script: [join, --ul, -j, product, -f, "${data.products}", then, unsparsify, "${data.reviews}"]
    sql: select * from products left join reviews using (product)
  - name: right
    script: [join, --ur, -j, product, -f, "${data.products}", then, unsparsify, "${data.reviews}"]
    sql: select * from products right join reviews using (product)
  - name: full
    script: [join, --ul, --ur, -j, product, -f, "${data.products}", then, unsparsify, "${data.reviews}"]
    sql: select * from products full join reviews using (product)
  - name: anti
    script: [join, --np, --ul, -j, product, -f, "${data.products}", "${data.reviews}"]
    sql: select * from products where product not in (select product from reviews)
  - name: semi
    script: [join, -j, product, -f, "${data.reviews}", then, head, -n, 1, -g, product, then, cut, -f, 'product,maker', "${data.products}"]
    sql: select product, maker from products where product in (select product from reviews)
  - name: many to many
    script: [join, -j, product, -f, "${data.reviews}", then, cut, -f, 'review,id', "${data.orders}"]
    sql: select review, id from reviews join orders using (product)
  - name: self
    script: [join, -j, aisle, --lp, a_, --rp, b_, -f, "${data.products}", then, cut, -f, 'aisle,a_product,b_product', "${data.products}"]
    sql: select aisle, a.product as a_product, b.product as b_product from products a join products b using (aisle)
  - name: cross
    script: [put, -q, 'FILENUM == 1 { @all[NR] = $product } FILENUM == 2 { for (_, p in @all) { row = {"customer": $customer, "product": p}; emit row } }', "${data.products}", "${data.customers}"]
    sql: select customer, product from customers cross join products
  - name: three tables
    script: [join, -j, customer, -f, "${data.customers}", then, join, -j, product, -f, "${data.products}", then, count, -g, 'tier,aisle', "${data.orders}"]
    sql: select tier, aisle, count(*) from orders join customers using (customer) join products using (product) group by 1, 2
