package main

import "fmt"

// scale checks that ten times the tests take no more than eleven times as long.
func (b *bench) scale() error {
	const few, many = 400, 4000
	for _, kind := range []struct {
		name    string
		project func(name string, tests int) (string, error)
	}{
		{"command", b.commandProject},
		{"Postgres", func(name string, tests int) (string, error) { return b.postgresProject(name, tests, 400) }},
	} {
		var contenders []func() (sample, error)
		for _, tests := range []int{few, many} {
			dir, err := kind.project(fmt.Sprint("scale-", kind.name, tests), tests)
			if err == nil {
				_, err = b.test(dir, 1, "0.trial.yaml")()
			}
			if err != nil {
				return err
			}
			contenders = append(contenders, b.test(dir, tests))
		}
		m, err := b.medians(contenders...)
		if err != nil {
			return err
		}
		describe := func(s sample) string { return fmt.Sprintf("%.2f s, %.0f MB", s.took.Seconds(), s.megabytes()) }
		b.report(fmt.Sprintf("%d %s tests", many, kind.name), describe(m[1]), fmt.Sprintf("%d tests, %s", few, describe(m[0])),
			fmt.Sprintf("%.1fx the time", ratio(m[1], m[0])), "11x at most", ratio(m[1], m[0]) <= 11)
	}
	return nil
}
