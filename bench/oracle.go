package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
)

const generated = `data:
  orders:
    generate:
      rows: %d
      columns:
        id: sequence
        key: uuid
        placed: timestamp
        name: name
        quantity: {type: integer, min: 1, max: 12, skew: 80%%}
        price: {type: decimal, nulls: 5%%}
        status: [open, shipped, lost]
`

// The same columns, as Postgres makes them up.
const generatedInSQL = `copy (select n, gen_random_uuid(), timestamptz '2024-01-01' + random() * interval '366 days',
	(array['Ada', 'Omar', 'Mei'])[1 + floor(random() * 3)] || ' ' || (array['Kim', 'Rossi'])[1 + floor(random() * 2)], 1 + floor(random() ^ 4 * 12),
	case when random() > 0.05 then round((random() * 1000)::numeric, 2) end, (array['open', 'shipped', 'lost'])[1 + floor(random() * 3)]
	from generate_series(1, 2000000) n) to stdout csv`

// oracle times the generator, and a test whose SQL oracle has to load a file that it has not seen.
func (b *bench) oracle() error {
	const sql = "select status, count(*), sum(quantity) from sales group by 1"
	const count = `steps: [{run: [cat, answer.csv], output: csv, expect: {oracle: {sql: "` + sql + `"%s}}}]` + "\n"
	dir, err := b.project("oracle",
		file{"seatrial.yaml", fmt.Sprintf(generated, 2_000_000) + "  sales: sales.csv\n"}, file{"sales.csv", ""}, file{"generate.sql", generatedInSQL},
		file{"sqlite.yaml", fmt.Sprintf(count, "")},
		file{"postgres.yaml", "services: {db: {postgres: {}}}\n" + fmt.Sprintf(count, ", on: db")},
		file{"series.yaml", "services: {db: {postgres: {}}}\nsteps: [{run: 'psql -qf generate.sql ${db.url} >series.csv'}]\n"})
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	cache := filepath.Join(dir, ".cache")
	command := func(args ...string) func() (sample, error) {
		return func() (sample, error) { return measure(dir, []string{"SEATRIAL_CACHE=" + cache}, args...) }
	}
	// Postgres's template stays, as it is not what is timed.
	cold := func(run func() (sample, error)) func() (sample, error) {
		return func() (sample, error) {
			if _, err := command("sh", "-c", "rm -rf .cache/*/data .cache/*/oracles .cache/*/hashes")(); err != nil {
				return sample{}, err
			}
			return run()
		}
	}
	made, err := b.medians(command("sh", "-c", `"$0" data orders -o - >orders.csv`, b.seatrial), b.test(dir, 1, "series.yaml"))
	if err != nil {
		return err
	}
	b.report("generate 2M rows of 7 columns", timeAndMemory(made[0]), fmt.Sprintf("Postgres's generate_series, %.2f s", made[1].took.Seconds()),
		fmt.Sprintf("%.1fx", ratio(made[1], made[0])), "2x", ratio(made[1], made[0]) >= 2)
	if err := os.Rename(filepath.Join(dir, "orders.csv"), filepath.Join(dir, "sales.csv")); err != nil {
		return err
	}
	imported := command("sh", "-c", `rm -f peer.db; sqlite3 -csv -header peer.db 'pragma synchronous = off' '.import sales.csv sales' "$0" >answer.csv`, sql)
	m, err := b.medians(imported, cold(b.test(dir, 1, "postgres.yaml")), cold(b.test(dir, 1, "sqlite.yaml")), b.test(dir, 1, "sqlite.yaml"))
	if err != nil {
		return err
	}
	for i, c := range []struct {
		work  string
		least float64
	}{{"load and ask Postgres", 0.5}, {"load and ask SQLite", 0.5}, {"ask again", 20}} {
		b.report("an oracle over 2M rows: "+c.work, timeAndMemory(m[i+1]), fmt.Sprintf("sqlite3's untyped .import, %.2f s", m[0].took.Seconds()),
			fmt.Sprintf("%.1fx", ratio(m[0], m[i+1])), fmt.Sprintf("%gx", c.least), ratio(m[0], m[i+1]) >= c.least)
	}
	return nil
}

// diff times a comparison with the base, beside one plain run of the same test.
func (b *bench) diff() error {
	const book = "insert into ledger (account, cents) select n %% 5000, n::bigint * 7919 %% 100003 + (n = %d)::int from generate_series(1, 1000000) n;"
	dir, err := b.project("diff",
		file{"seatrial.yaml", "services: {db: {postgres: {init: schema.sql}}}\n"}, file{".gitignore", ".*\n"}, file{"book.sql", fmt.Sprintf(book, 0)},
		file{"schema.sql", "create table ledger (id uuid default gen_random_uuid(), account int, cents bigint, booked timestamptz default clock_timestamp());"},
		file{"a.trial.yaml", `steps: [{run: [psql, -qf, book.sql, "${db.url}"]}]`})
	if err != nil {
		return err
	}
	if _, err := measure(dir, nil, "sh", "-c", "git init -q && git add . && git -c user.name=bench -c user.email=bench@example.com commit -qm first"); err != nil {
		return err
	}
	diff := func(changed int, verdict string) func() (sample, error) {
		return func() (sample, error) {
			if err := os.WriteFile(filepath.Join(dir, "book.sql"), fmt.Appendf(nil, book, changed), 0o644); err != nil {
				return sample{}, err
			}
			s, err := measure(dir, []string{"SEATRIAL_CACHE=" + filepath.Join(dir, ".cache")}, "sh", "-c", `"$0" diff --base HEAD || true`, b.seatrial)
			if err == nil && !bytes.HasSuffix(s.output, []byte(verdict)) {
				err = fmt.Errorf("want %q in\n%s", verdict, s.output)
			}
			return s, err
		}
	}
	m, err := b.medians(b.test(dir, 1), diff(0, "\n1 passed\n"), diff(765432, "1 failed\n"))
	if err != nil {
		return err
	}
	for i, work := range []string{"no change", "one cent changed"} {
		slower, most := ratio(m[i+1], m[0]), float64(6+3*i)
		b.report("diff of 1M noisy rows: "+work, timeAndMemory(m[i+1]), fmt.Sprintf("one run of its test, %.2f s", m[0].took.Seconds()),
			fmt.Sprintf("%.1f runs", slower), fmt.Sprintf("%g runs", most), slower <= most)
	}
	return nil
}
