build: [go, build, -o, "${dir.bin}/", ./store]
timeout: 15s

vars:
  store: [store]

services:
  db:
    postgres: {init: [schema.sql]}
  cache:
    run: [redis-server, --bind, 127.0.0.1, --port, "${cache.port}", --dir, "${cache.state}"]
    ready: {log: Ready to accept}
    grace: 1ms
  rates:
    stub:
      - request: GET /vat
        response: {json: {percent: 20}}
  tips:
    stub:
      - request: GET /tip
        response: {json: {tip: a second oar}}
  auth:
    run: ["${vars.store}", auth, "${auth.addr}"]
    ready: {log: listening}
  prices:
    run: ["${vars.store}", prices, "${prices.addr}"]
    env: {REDIS_ADDR: "${cache.addr}"}
    ready: {log: listening}
  catalog:
    run: ["${vars.store}", catalog, "${catalog.addr}"]
    env: {REDIS_ADDR: "${cache.addr}", DATABASE_URL: "${db.url}"}
    ready: {log: listening}
  tax:
    run: ["${vars.store}", tax, "${tax.addr}"]
    env: {RATES_URL: "${rates.url}"}
    ready: {log: listening}
  payments:
    run: ["${vars.store}", payments, "${payments.addr}"]
    env: {DATABASE_URL: "${db.url}"}
    ready: {log: listening}
  shop:
    run: ["${vars.store}", shop, "${shop.addr}"]
    env:
      AUTH_URL: ${auth.url}
      PRICES_URL: ${prices.url}
      CATALOG_URL: ${catalog.url}
      TAX_URL: ${tax.url}
      PAYMENTS_URL: ${payments.url}
      TIPS_URL: ${tips.url}
    ready: {log: listening}

setup:
  - run: [redis-cli, -p, "${cache.port}"]
    stdin: |
      mset price:7 1000 price:8 2500
      save

profiles:
  fixed:
    vars:
      store: [store, -fixed]
