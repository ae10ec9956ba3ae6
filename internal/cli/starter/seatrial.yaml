# yaml-language-server: $schema=.schemas/seatrial-project.json
# What every test under this folder shares.

# Runs once before the tests. Programs in ${dir.bin} are first on PATH.
# build: [go, build, -o, "${dir.bin}/", ./cmd/...]

services:
  # Each test gets a database of its own, as init left it.
  # For a real Postgres server, write postgres in place of sqlite.
  db:
    sqlite:
      init: [trials/schema.sql]
