tags: [quick]
vars:
  database: {DATABASE_URL: "${db.url}"}

tests:
  - name: a long silence starts a new flight
    steps:
      - run: [tracker]
        env: ${vars.database}
        stdin: |
          timestamp,icao24,callsign,latitude,longitude,altitude
          1715925600000,f00001,SEA1,46.0,8.0,31000
          1715925660000,f00001,SEA1,46.0,8.2,32000
          1715932800000,f00001,SEA1,46.0,9.0,
          1715932860000,f00001,SEA1,46.0,8.9,
      - sql: select first_seen, heading, max_altitude, distance_km from flights order by first_seen
        expect:
          ordered: true
          tolerance: 0.1
          rows:
            - [2024-05-17T06:00:00Z, eastbound, 32000, 15.4]
            - [2024-05-17T10:00:00+02:00, westbound, null, 7.7]

  - name: a feed that is played twice is stored once
    steps:
      - &play
        run: [tracker]
        env: ${vars.database}
        stdin: {data: adsb, where: {callsign: [SEA101, SEA102]}}
      - *play
      - sql: select callsign from flights
        expect:
          rows: [[SEA101], [SEA102]]

  - name: ten minutes of the morning
    steps:
      - run: [tracker]
        env: ${vars.database}
        stdin: {data: adsb, from: "2024-05-17T07:00:00Z", to: "2024-05-17T07:10:00Z"}
      - sql: select * from flights
        expect:
          golden: ten-minutes.csv
          ignore: [id]
          tolerance: 1e-6

  - name: a bad line is named, and nothing is stored
    steps:
      - run: [tracker]
        env: ${vars.database}
        stdin: |
          timestamp,icao24,callsign,latitude,longitude,altitude
          1715925600000,f00001,SEA1,46.0,8.0,31000
          1715925660000,f00001,SEA1,north,8.2,32000
        expect:
          exit: 1
          stderr: {contains: 'line 3: latitude is "north"'}
      - sql: select * from flights
        expect: {rows: []}
