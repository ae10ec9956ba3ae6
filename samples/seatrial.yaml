# The keys that the other samples count on.
cluster:
  image: registry.example.com/shop/seatrial:1
  bucket: s3://shop-tests
  endpoint: https://s3.example.com
  namespace: tests
  pods: 20
  cpu: 2
  memory: 4Gi
  node_selector: {pool: spot}
  tolerations: [{key: spot, operator: Exists, effect: NoSchedule}]

notices:
  github: {api: "https://git.example.com/api/v3"}
  mail:
    server: smtp.example.com:587
    from: ci@example.com
    user: ci
    password: ${env.SMTP_PASSWORD}
