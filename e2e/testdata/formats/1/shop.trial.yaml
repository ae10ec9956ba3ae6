tests:
  - name: recording
    services:
      payments: {recording: {upstream: "http://127.0.0.1:8701"}}
      spare: {run: [sleep, "600"]}
    steps: [{http: "${payments.url}/charge.json", expect: {json: {paid: true}}}]
  - name: capture
    steps: [{run: [cat], stdin: {data: orders}, expect: {stdout: "{\"order\": 41}\nnot json"}}]
  - name: refund
    services: {db: {sqlite: {}}}
    steps:
      - sql: create table refunds as select 1250 as cents
      - {sql: select cents from refunds, expect: {rows: [[300]]}}
