package cache

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func open(t *testing.T) *Cache {
	t.Helper()
	c, err := Open()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestEntryIsWholeOrAbsent(t *testing.T) {
	t.Setenv(Variable, t.TempDir())
	c := open(t)
	broken := errors.New("broken")
	if _, err := c.Folder(t.Context(), Snapshots, "key", func(string) error { return broken }); !errors.Is(err, broken) || c.Has(Snapshots, "key") {
		t.Fatalf("a failed entry is there: %v", err)
	}
	if _, err := c.Folder(t.Context(), Snapshots, "key", func(string) error { return nil }); err != nil {
		t.Fatal(err)
	}
	if _, err := Clean(); !errors.Is(err, ErrInUse) || !c.Has(Snapshots, "key") {
		t.Fatalf("cleaned under a run: %v", err)
	}
	if c.tidy(time.Now().Add(lifetime - day)); !c.Has(Snapshots, "key") {
		t.Error("a recent entry was removed")
	}
	if c.tidy(time.Now().Add(lifetime + day)); c.Has(Snapshots, "key") {
		t.Error("an unused entry stays")
	}
	c.Close()
}

func TestHashFollowsContentNotTime(t *testing.T) {
	t.Setenv(Variable, t.TempDir())
	path, hashes := filepath.Join(t.TempDir(), "file"), map[string]bool{}
	for _, text := range []string{"one", "two", "one"} {
		old := time.Unix(1e9, 0)
		c := open(t)
		err := errors.Join(os.WriteFile(path, []byte(text), 0o644), os.Chtimes(path, old, old))
		hash, hashErr := c.HashFile(path)
		if c.Close(); err != nil || hashErr != nil {
			t.Fatal(err, hashErr)
		}
		hashes[hash] = true
	}
	if len(hashes) != 2 {
		t.Errorf("two contents have %d hashes", len(hashes))
	}
}
