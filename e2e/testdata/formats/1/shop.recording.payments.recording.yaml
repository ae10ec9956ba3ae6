format: 1
---
recorded: 2027-01-07T21:03:05Z
---
request:
  method: GET
  url: /charge.json
response:
  status: 200
  headers:
    Content-Type: application/json
    Last-Modified: Thu, 07 Jan 2027 21:02:56 GMT
    Server: SimpleHTTP/0.6 Python/3.11.2
  body: |
    {"paid": true}
---
end: true
