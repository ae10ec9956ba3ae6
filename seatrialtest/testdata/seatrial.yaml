services:
  db: {postgres: {}}
  lite: {sqlite: {}}
setup:
  - {sql: create table t (id int primary key), on: db}
  - {sql: select 'seeded' as word, on: lite, save: {word: word}}
