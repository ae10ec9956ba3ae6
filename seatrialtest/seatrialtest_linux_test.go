package seatrialtest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/seatrial/seatrial/seatrialtest"
)

func TestMain(m *testing.M) { seatrialtest.Main(m) }

// use fails if an earlier test's row is there, or the setup's table is not.
func use(t *testing.T) {
	env := seatrialtest.LeaseFrom(t, "testdata")
	conn, err := pgconn.Connect(t.Context(), env.URL("db"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if err := conn.Exec(t.Context(), "insert into t values (1)").Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(env.Get("lite.path")); err != nil || env.Get("vars.word") != "seeded" {
		t.Fatal(err, env.Get("vars.word"))
	}
}

func TestParallelLeasesAreApart(t *testing.T) {
	for n := range 20 {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			t.Parallel()
			use(t)
		})
	}
}

// failing is a test that notes why it would have ended.
type failing struct {
	*testing.T
	message string
}

func (f *failing) Fatalf(format string, args ...any) { f.message = fmt.Sprintf(format, args...) }

func TestMistakesEndTheTest(t *testing.T) {
	f := &failing{T: t}
	if seatrialtest.LeaseFrom(f, "testdata").Get("db.ulr"); !strings.Contains(f.message, `did you mean "db.url"`) {
		t.Errorf("got %q", f.message)
	}
	if seatrialtest.Lease(f); !strings.Contains(f.message, "there is no seatrial.yaml") {
		t.Errorf("got %q", f.message)
	}
}

// footprint is what the test's process holds, for each of its environments.
type footprint struct{ sandboxes, processes, descriptors, goroutines, heapKB int }

func children(pid string) (found []string) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		found = append(found, strings.Fields(string(text))...)
	}
	return found
}

func measure() footprint {
	time.Sleep(time.Second) // for the last rewinds
	runtime.GC()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	f := footprint{sandboxes: len(children("self")), goroutines: runtime.NumGoroutine(), heapKB: int(memory.HeapAlloc >> 10)}
	for pids := []string{"self"}; len(pids) > 0; pids = append(pids[1:], children(pids[0])...) {
		open, _ := os.ReadDir("/proc/" + pids[0] + "/fd")
		f.processes, f.descriptors = f.processes+1, f.descriptors+len(open)
	}
	return f
}

func TestNothingGrowsWithLeases(t *testing.T) {
	lease := func(count int) footprint {
		for range count {
			t.Run("", use)
		}
		return measure()
	}
	before, after := lease(200), lease(2000)
	t.Logf("after 200 leases %+v, and after 2,000 more %+v", before, after)
	flat := func(before, after, beforeBoxes, afterBoxes int) bool {
		return after*beforeBoxes <= before*afterBoxes*5/4
	}
	for _, pair := range [][2]int{
		{before.processes, after.processes}, {before.descriptors, after.descriptors}, {before.goroutines, after.goroutines}, {before.heapKB, after.heapKB},
	} {
		if after.sandboxes > 2*runtime.GOMAXPROCS(0) || !flat(pair[0], pair[1], before.sandboxes, after.sandboxes) {
			t.Fatal("something has grown")
		}
	}
}
