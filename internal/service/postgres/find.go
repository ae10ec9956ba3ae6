package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"sync"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/spec"
)

// Variable names the environment variable that says where Postgres is.
const Variable = "SEATRIAL_POSTGRES"

// usualPlaces are where Debian, Red Hat, Homebrew, Postgres.app, conda and `make install` put the programs.
var usualPlaces = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
	"/usr/local/pgsql/bin",
	"/usr/bin",
	"/opt/conda/bin",
	"$HOME/miniforge3/bin",
	"$HOME/miniconda3/bin",
	"$HOME/anaconda3/bin",
}

// installation is a folder that holds the server's programs.
type installation struct {
	bin     string
	version func() int // major; 0 if the server does not run
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// installationAt takes the folder of programs, the one above it, or the server itself.
func installationAt(path string) (installation, bool) {
	for _, server := range []string{filepath.Join(path, "postgres"), filepath.Join(path, "bin", "postgres"), path} {
		server, err := filepath.Abs(server)
		if err == nil {
			server, err = filepath.EvalSymlinks(server)
		}
		bin := filepath.Dir(server)
		if err != nil || filepath.Base(server) != "postgres" || !isFile(server) || !isFile(filepath.Join(bin, "initdb")) {
			continue
		}
		return installation{bin, sync.OnceValue(func() (major int) {
			out, _ := exec.Command(server, "--version").Output()
			if m := versionPattern.FindSubmatch(out); m != nil {
				major, _ = strconv.Atoi(string(m[1]))
			}
			return major
		})}, true
	}
	return installation{}, false
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func installationsAt(paths []string) (found []installation) {
	for _, path := range paths {
		if at, ok := installationAt(path); ok && filepath.IsAbs(path) {
			found = append(found, at)
		}
	}
	return found
}

func newestFirst(a, b installation) int { return cmp.Compare(b.version(), a.version()) }

// installations lists those that the user has put on PATH or activated, then the others from the newest.
var installations = sync.OnceValue(func() []installation {
	var paths []string
	for _, pattern := range usualPlaces {
		matches, _ := filepath.Glob(os.ExpandEnv(pattern))
		paths = append(paths, matches...)
	}
	others := installationsAt(paths)
	slices.SortStableFunc(others, newestFirst)
	return append(installationsAt(append(filepath.SplitList(os.Getenv("PATH")), os.Getenv("CONDA_PREFIX"))), others...)
})

var clientPattern = regexp.MustCompile(`^(psql|pg_.*|pgbench|(create|drop|vacuum|reindex|cluster)(db|user))$`)

// Clients returns those of the server's own version: an older pg_dump refuses a newer server.
func (Kind) Clients(s *spec.Service) (clients []string, _ error) {
	bin, err := find(s)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(bin)
	for _, entry := range entries {
		if clientPattern.MatchString(entry.Name()) {
			clients = append(clients, filepath.Join(bin, entry.Name()))
		}
	}
	return clients, err
}

// find returns the folder of the server that a service gets.
func find(s *spec.Service) (string, error) {
	var candidates []installation
	if chosen := cmp.Or(s.Bin, os.Getenv(Variable)); chosen != "" {
		at, ok := installationAt(chosen)
		if !ok {
			return "", fmt.Errorf("%s does not hold the programs postgres and initdb; check %s and the service's bin", chosen, Variable)
		}
		candidates = append(candidates, at)
	}
	if s.Bin == "" && (candidates == nil || s.Version != 0) {
		candidates = append(candidates, installations()...)
	}
	var others []string
	for _, at := range candidates {
		if s.Version == 0 || at.version() == s.Version {
			return at.bin, nil
		}
		others = append(others, strconv.Itoa(at.version()))
	}
	if others != nil {
		return "", fmt.Errorf("this needs Postgres %d, and the one here is %s. %s", s.Version, diag.Either(slices.Compact(others)), howToInstall())
	}
	return "", errors.New("there is no Postgres server on this machine. " + howToInstall())
}

func howToInstall() string {
	system := "  sudo apt install postgresql           (Debian, Ubuntu)\n  sudo dnf install postgresql-server    (Red Hat, Fedora)\n"
	if runtime.GOOS == "darwin" {
		system = "  brew install postgresql@18\n"
	}
	return "Install it with one of\n" + system + "  conda install -c conda-forge postgresql\nor set " + Variable + " to the folder of its programs."
}

// newestRestore returns the pg_restore that reads the most archives: each reads those of its own version and older.
func newestRestore(bin string) string {
	all := slices.DeleteFunc(append(installationsAt([]string{bin}), installations()...), func(at installation) bool {
		return !isFile(filepath.Join(at.bin, "pg_restore"))
	})
	if len(all) == 0 {
		return "pg_restore"
	}
	return filepath.Join(slices.MinFunc(all, newestFirst).bin, "pg_restore")
}
