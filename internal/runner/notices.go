package runner

import (
	"slices"

	"github.com/seatrial/seatrial/internal/spec"
)

// notices says what a verdict should be read with: gaps in the data, and stand-ins.
func (r *run) notices(tests []*spec.Test) []string {
	notices := slices.Clone(r.slices.Notices)
	for _, test := range tests {
		for _, s := range test.Services {
			if notice := s.Name + " is kfake, a stand-in for Kafka"; s.Kind == spec.Kafka && test.Skip == "" && !slices.Contains(notices, notice) {
				notices = append(notices, notice)
			}
		}
	}
	return notices
}
