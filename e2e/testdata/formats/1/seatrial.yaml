data: {orders: capture}
cluster: {bucket: s3://test, image: localhost/runner:1, cpu: 100m, pods: 2}
