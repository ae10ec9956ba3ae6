package shard

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
)

func TestEachTestIsInOneShardAndNoShardIsFarHeavier(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		weights := rapid.SliceOfN(rapid.Int64Range(0, 1e7), rapid.IntRange(1, 400).Draw(t, "least"), -1).Draw(t, "weights")
		count := rapid.IntRange(1, 12).Draw(t, "count")
		shards := split(weights, count)
		for i, index := range slices.Sorted(slices.Values(slices.Concat(shards...))) {
			if i != index {
				t.Fatalf("test %d is missing or repeated in %v", i, shards)
			}
		}
		var total, dealt int64
		loads := make([]int64, count)
		for i, tests := range shards {
			for _, index := range tests {
				loads[i], total, dealt = loads[i]+weights[index], total+weights[index], dealt+1
			}
		}
		if gap := slices.Max(loads) - slices.Min(loads); int(dealt) != len(weights) || gap > max(slices.Max(weights), total/int64(32*count)) {
			t.Fatalf("%d of %d tests give the loads %v", dealt, len(weights), loads)
		}
	})
}
