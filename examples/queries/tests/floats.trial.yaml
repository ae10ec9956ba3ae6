tags: [quick]
driver: miller
tests:
  - name: a sum
    script: [stats1, -a, sum, -f, price, -g, status, "${data.orders}"]
    sql: select status, sum(price) from orders group by 1
    tolerance: {relative: 1e-9, absolute: 1e-9}
  - name: a mean
    script: [stats1, -a, mean, -f, price, -g, product, "${data.orders}"]
    sql: select product, avg(price) from orders group by 1
    tolerance: {relative: 1e-9, absolute: 1e-9}
  - name: a variance
    script: [stats1, -a, var, -f, price, -g, status, "${data.orders}"]
    sql: select status, (sum(price * price) - sum(price) * avg(price)) / (count(*) - 1) from orders group by 1
    tolerance: {relative: 1e-9, absolute: 1e-9}
  - name: a product, with no key to pair by
    script: [put, '$total = $price * $quantity * 1.2', then, cut, -f, total, "${data.orders}"]
    sql: select price * (quantity * 1.2) from orders
    tolerance: {relative: 1e-9, absolute: 1e-9}
  - name: a share of the whole
    script: [fraction, -f, weight, then, cut, -f, 'product,weight_fraction', "${data.products}"]
    sql: select product, weight / sum(weight) over () from products
    tolerance: {relative: 1e-9, absolute: 1e-9}
  - name: roots and logarithms
    script: [put, '$root = sqrt($weight); $log = log($weight)', then, cut, -f, 'product,root,log', "${data.products}"]
    sql: select product, sqrt(weight), ln(weight) from products
    tolerance: {relative: 1e-9, absolute: 1e-9}
  - name: rounded to the cent
    script: [put, '$each = fmtnum($price / 7, "%.2f")', then, cut, -f, 'id,each', "${data.orders}"]
    sql: select id, price / 7 from orders
    tolerance: 0.005
