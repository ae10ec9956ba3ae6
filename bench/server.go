package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/peterldowns/pgtestdb"
)

// server is a Postgres for the peer, set up as its README advises: in memory, and with no wait for the disk.
type server struct {
	bin, dir string
	config   pgtestdb.Config
}

// findPostgres returns the folder of the programs that Seatrial and its peers all get.
func findPostgres() (string, error) {
	bin := os.Getenv("SEATRIAL_POSTGRES")
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin"); bin == "" && len(found) > 0 {
		bin = found[len(found)-1]
	} else if bin == "" {
		return "", errors.New("set SEATRIAL_POSTGRES to the folder of Postgres's programs")
	}
	return bin, os.Setenv("SEATRIAL_POSTGRES", bin)
}

const host = "127.0.0.1"

func freePorts(count int) (ports []string, _ error) {
	for range count {
		free, err := net.Listen("tcp", host+":0")
		if err != nil {
			return nil, err
		}
		defer free.Close()
		ports = append(ports, fmt.Sprint(free.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

func startServer() (_ *server, err error) {
	s := &server{}
	if s.bin, err = findPostgres(); err != nil {
		return nil, err
	}
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	port := ports[0]
	s.config = pgtestdb.Config{DriverName: "pgx", Host: host, Port: port, User: "postgres", Database: "postgres", Options: "sslmode=disable"}
	if s.dir, err = os.MkdirTemp("/dev/shm", "seatrial-bench-"); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		err = os.Chown(s.dir, nobody, nobody)
	}
	if err == nil {
		err = s.run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale", "C.UTF-8")
	}
	if err == nil {
		err = s.run("pg_ctl", "start", "-D", "data", "-l", "log", "-o",
			"-k '' -h "+host+" -p "+port+" -c fsync=off -c shared_buffers=1024MB -c synchronous_commit=off -c full_page_writes=off")
	}
	if err != nil {
		s.stop()
	}
	return s, err
}

const nobody = 65534

func (s *server) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	if cmd.Dir = s.dir; os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

func (s *server) stop() {
	_ = s.run("pg_ctl", "stop", "-D", "data", "-m", "immediate")
	_ = os.RemoveAll(s.dir)
}
