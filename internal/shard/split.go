// Package shard splits a suite into parts that run apart, and joins their reports.
//
// A split depends only on the names of the tests, their files' paths within
// the project, and the durations: not on the checkout's folder, the working
// folder or the order of the arguments. [Merge] passes only reports that hold
// every test of one suite exactly once.
package shard

import (
	"cmp"
	"container/heap"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/spec"
)

// Most is the greatest number of shards.
const Most = 10_000

// name is what every machine calls a test.
type name struct{ file, test string }

// Suite is tests in the order that every machine gives them.
type Suite struct {
	Tests []*spec.Test
	names []name
}

// NewSuite puts tests in order: by their files, and then as they are written.
func NewSuite(tests []*spec.Test) Suite {
	s := Suite{Tests: slices.Clone(tests)}
	// With the separator least, folders come in the order in which a search finds them.
	keys := map[*spec.File]string{}
	root := tests[0].Project.Dir
	for _, test := range tests {
		if keys[test.File] != "" {
			continue
		}
		keys[test.File] = strings.ReplaceAll(test.File.Path, "/", "\x00")
		for root != "/" && !strings.HasPrefix(test.Project.Dir+"/", root+"/") {
			root = filepath.Dir(root)
		}
	}
	slices.SortStableFunc(s.Tests, func(a, b *spec.Test) int { return cmp.Compare(keys[a.File], keys[b.File]) })
	for _, test := range s.Tests {
		s.names = append(s.names, name{strings.TrimLeft(strings.TrimPrefix(test.File.Path, root), "/"), test.Name})
	}
	return s
}

func (s Suite) hash(repeat int, profile string) string {
	parts := []string{fmt.Sprint(repeat), profile}
	for _, n := range s.names {
		parts = append(parts, n.file, n.test)
	}
	return cache.Key(parts...)
}

// Split returns the indexes of each shard's tests, in order.
func (s Suite) Split(count int, known Durations) [][]int {
	weights := known.weigh(s.names)
	for i, test := range s.Tests {
		if test.Skip != "" {
			weights[i] = 0
		}
	}
	return split(weights, count)
}

// block is tests that follow each other, from first up to end.
type block struct {
	first, end int
	weight     int64
}

// split gives the heaviest block that is left to the lightest shard. Neighbours
// often share a file and an environment, so a large suite is dealt in blocks;
// they are small enough to cost a thirty-second of a shard's time at most.
func split(weights []int64, count int) [][]int {
	const blocksEach = 32
	var total int64
	for _, weight := range weights {
		total += weight
	}
	var blocks []block
	for i, weight := range weights {
		if n := len(blocks); n == 0 || blocks[n-1].weight+weight > total/int64(count*blocksEach) {
			blocks = append(blocks, block{first: i})
		}
		last := &blocks[len(blocks)-1]
		last.end, last.weight = i+1, last.weight+weight
	}
	slices.SortStableFunc(blocks, func(a, b block) int { return cmp.Compare(b.weight, a.weight) })

	shards, lightest := make([][]int, count), make(loads, count)
	for i := range lightest {
		lightest[i].shard = i
	}
	for _, b := range blocks {
		for i := b.first; i < b.end; i++ {
			shards[lightest[0].shard] = append(shards[lightest[0].shard], i)
		}
		lightest[0].weight += b.weight
		heap.Fix(lightest, 0)
	}
	for _, tests := range shards {
		slices.Sort(tests)
	}
	return shards
}

// loads is a heap of fixed size.
type loads []struct {
	shard  int
	weight int64
}

func (l loads) Len() int      { return len(l) }
func (l loads) Swap(i, j int) { l[i], l[j] = l[j], l[i] }
func (l loads) Push(any)      { panic("the number of shards is fixed") }
func (l loads) Pop() any      { panic("the number of shards is fixed") }

func (l loads) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(l[i].weight, l[j].weight), l[i].shard-l[j].shard) < 0
}
