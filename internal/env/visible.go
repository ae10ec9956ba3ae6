package env

import (
	"path/filepath"
	"slices"

	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/spec"
)

// Visible returns the paths that the tests need to see from inside a sandbox.
func Visible(tests []*spec.Test) []string {
	var paths []string
	add := func(path string) {
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	seen := map[*spec.Service]bool{}
	for _, test := range tests {
		add(test.Project.Dir)
		for _, data := range test.Data {
			for _, topic := range data.Topics {
				add(topic.Path)
			}
		}
		for _, path := range test.OracleFiles() {
			add(path)
		}
		for _, s := range test.Services {
			if seen[s] {
				continue
			}
			seen[s] = true
			// If they cannot be found, preparing the service says so.
			if clients, _ := kinds[s.Kind].Clients(s); len(clients) > 0 {
				add(sandbox.Installation(filepath.Dir(clients[0])))
			}
			if s.Program != nil {
				for _, input := range s.Program.Inputs {
					add(input)
				}
			}
			for _, step := range s.Init {
				for _, input := range step.Inputs {
					add(input)
				}
			}
		}
	}
	return paths
}
