build: [go, build, -o, "${dir.bin}/", ./tracker]

data:
  adsb: {file: positions.csv, time: timestamp}

services:
  db:
    postgres: {init: [schema.sql]}
