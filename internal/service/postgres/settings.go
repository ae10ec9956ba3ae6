package postgres

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/seatrial/seatrial/internal/spec"
)

// recipe changes whenever templates would be made differently, so that cached ones are not used.
const recipe = "1"

// defaults trade durability for speed. None of them changes what a query means.
var defaults = []struct {
	name, value string
	since       int
}{
	{"fsync", "off", 0},
	{"full_page_writes", "off", 0},
	{"shared_buffers", "32MB", 0},
	{"min_wal_size", "4MB", 0},
	{"max_wal_size", "256MB", 0},
	{"bgwriter_lru_maxpages", "0", 0},
	{"log_checkpoints", "off", 0},
	{"update_process_title", "off", 0},
	{"io_method", "sync", 18},

	// Change-data capture works.
	{"wal_level", "logical", 0},

	// One run is like the next.
	{"autovacuum", "off", 0},
	{"synchronize_seqscans", "off", 0},
	{"timezone", "UTC", 0},
	{"log_timezone", "UTC", 0},
	{"lc_messages", "C", 0},
	{"default_text_search_config", "pg_catalog.english", 0},

	// A crash is seen, and leaves nothing behind.
	{"restart_after_crash", "off", 0},
	{"dynamic_shared_memory_type", "mmap", 0},

	// For rewinding.
	{"wal_log_hints", "on", 0},
	{"allow_in_place_tablespaces", "on", 15},
}

func defaultLocale() string {
	if runtime.GOOS == "darwin" {
		return "en_US.UTF-8"
	}
	return "C.UTF-8"
}

var quoteValue = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`, "\r", `\r`)

// configure writes the settings to postgresql.conf, where ALTER SYSTEM can override them.
func (s *server) configure(own []spec.Setting) error {
	var text strings.Builder
	for _, setting := range defaults {
		if s.Version >= setting.since {
			fmt.Fprintf(&text, "%s = '%s'\n", setting.name, setting.value)
		}
	}
	for _, setting := range own {
		fmt.Fprintf(&text, "%s = '%s'\n", setting.Name, quoteValue.Replace(setting.Value))
	}
	return os.WriteFile(s.data().Join("postgresql.conf").Outside, []byte(text.String()), 0o600)
}
