# Written by suite.awk.
tags: [feed]
tests:
  - name: SEA101 (f00000)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00000", callsign: "SEA101"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA101", 38, 38, 1110, 38000, westbound, 251.768]
  - name: SEA102 (f00001)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00001", callsign: "SEA102"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA102", 29, 29, 840, 37800, westbound, 186.832]
  - name: SEA103 (f00002)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00002", callsign: "SEA103"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA103", 38, 38, 1110, 37000, eastbound, 248.836]
  - name: SEA104 (f00003)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00003", callsign: "SEA104"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA104", 35, 35, 1020, 38000, westbound, 232.586]
  - name: SEA105 (f00004)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00004", callsign: "SEA105"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA105", 23, 23, 660, 36200, eastbound, 149.618]
  - name: SEA106 (f00005)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00005", callsign: "SEA106"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA106", 37, 37, 1080, 30000, westbound, 243.359]
  - name: SEA107 (f00006)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00006", callsign: "SEA107"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA107", 26, 26, 750, 32000, eastbound, 167.978]
  - name: SEA108 (f00007)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00007", callsign: "SEA108"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA108", 39, 39, 1140, 36000, eastbound, 255.220]
  - name: SEA109 (f00008)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00008", callsign: "SEA109"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA109", 25, 25, 720, 37000, eastbound, 161.991]
  - name: SEA110 (f00009)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00009", callsign: "SEA110"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA110", 35, 35, 1020, 31000, westbound, 235.140]
  - name: SEA111 (f0000a)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f0000a", callsign: "SEA111"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA111", 39, 39, 1140, 40800, westbound, 254.430]
  - name: SEA112 (f0000b)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f0000b", callsign: "SEA112"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA112", 24, 24, 690, 35000, eastbound, 155.186]
  - name: SEA113 (f0000c)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f0000c", callsign: "SEA113"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA113", 30, 30, 870, 38900, westbound, 199.038]
  - name: SEA114 (f0000d)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f0000d", callsign: "SEA114"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA114", 24, 24, 690, 34000, eastbound, 157.793]
  - name: SEA115 (f0000e)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f0000e", callsign: "SEA115"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA115", 25, 25, 720, 38400, westbound, 160.886]
  - name: SEA116 (f0000f)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f0000f", callsign: "SEA116"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA116", 27, 27, 780, 37000, eastbound, 179.599]
  - name: SEA117 (f00010)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00010", callsign: "SEA117"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA117", 21, 21, 600, 31000, westbound, 136.578]
  - name: SEA118 (f00011)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00011", callsign: "SEA118"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA118", 22, 22, 630, 31000, westbound, 142.883]
  - name: SEA119 (f00012)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00012", callsign: "SEA119"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA119", 29, 29, 840, 38000, eastbound, 188.120]
  - name: SEA120 (f00013)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00013", callsign: "SEA120"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA120", 37, 37, 1080, 30000, eastbound, 249.866]
  - name: SEA121 (f00014)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00014", callsign: "SEA121"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA121", 32, 32, 930, 41100, eastbound, 208.798]
  - name: SEA122 (f00015)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00015", callsign: "SEA122"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA122", 28, 28, 810, 34000, eastbound, 184.000]
  - name: SEA123 (f00016)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00016", callsign: "SEA123"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA123", 23, 23, 660, 35200, westbound, 150.537]
  - name: SEA124 (f00017)
    steps:
      - run: [tracker]
        env: {DATABASE_URL: "${db.url}"}
        stdin: {data: adsb, where: {icao24: "f00017", callsign: "SEA124"}}
      - sql: >-
          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,
          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights
        expect:
          tolerance: 0.001
          rows:
            - ["SEA124", 34, 34, 990, 35000, westbound, 227.020]
