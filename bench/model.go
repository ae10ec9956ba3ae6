package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const bruteLimit = time.Minute

// protocol is a check from figures 12 and 13 of Alvaro, Rosen and Hellerstein, Lineage-driven Fault Injection.
type protocol struct {
	name              string
	eot, eff, crashes int
	paper             string // Molly's time there, on its authors' machine
	ours, mollys      string // the nodes, then the files
}

const (
	mollyDelivery = "a,b,c delivery/%s.ded delivery/deliv_assert.ded"
	mollyCommit   = "a,b,C,d commit/%s.ded commit/2pc_assert.ded"
)

var (
	buggyProtocols = []protocol{
		{"simple broadcast", 4, 2, 0, "0.12 s", "a,b,c broadcast/simple.ded", fmt.Sprintf(mollyDelivery, "simplog")},
		{"retrying broadcast", 4, 2, 1, "0.12 s", "a,b,c broadcast/retry.ded", fmt.Sprintf(mollyDelivery, "rdlog")},
		{"relaying broadcast", 5, 3, 0, "0.24 s", "a,b,c broadcast/relay.ded", fmt.Sprintf(mollyDelivery, "classic_rb")},
		{"two-phase commit", 5, 0, 1, "0.22 s", "co,a,b,c commit/two-phase.ded", fmt.Sprintf(mollyCommit, "2pc")},
		{"cooperative termination", 8, 0, 1, "1.01 s", "co,a,b,c commit/termination.ded", fmt.Sprintf(mollyCommit, "2pc_ctp")},
		{"three-phase commit", 9, 7, 1, "9.60 s", "co,a,b,c commit/three-phase.ded", fmt.Sprintf(mollyCommit, "3pc")},
		{"Kafka", 6, 4, 1, "3.74 s", "a,b,c,zk,client kafka/in-sync.ded", "a,b,c,C,Z kafka.ded"},
	}
	// These have twice the paper's bounds.
	correctProtocols = []protocol{
		{"redundant broadcast", 22, 20, 1, "120 s at half the bounds", "a,b,c broadcast/redundant.ded", fmt.Sprintf(mollyDelivery, "replog")},
		{"acknowledged broadcast", 16, 14, 1, "120 s at half the bounds", "a,b,c broadcast/acknowledged.ded", fmt.Sprintf(mollyDelivery, "ack_rb")},
	}
)

func (p protocol) String() string {
	return fmt.Sprintf("%s, %d/%d/%d", p.name, p.eot, p.eff, p.crashes)
}

var errUndecided = errors.New("undecided")

// checkModel returns a contender that must give the verdict. It reads Molly's files if SEATRIAL_MOLLY names a checkout.
func (b *bench) checkModel(p protocol, verdict string, flags ...string) func() (sample, error) {
	dir, words := "../examples/protocols", strings.Fields(p.ours)
	if checkout := os.Getenv("SEATRIAL_MOLLY"); checkout != "" {
		dir, words = filepath.Join(checkout, "src/test/resources/examples_ft"), strings.Fields(p.mollys)
	}
	args := append([]string{"model", "--out", b.dir, "--eot", strconv.Itoa(p.eot), "--eff", strconv.Itoa(p.eff), "--crashes", strconv.Itoa(p.crashes), "--nodes"}, words...)
	return func() (sample, error) {
		cmd, start := exec.Command(b.seatrial, append(args, flags...)...), time.Now()
		cmd.Dir = dir
		output, err := cmd.Output()
		switch {
		case bytes.HasPrefix(output, []byte(verdict)):
			return sample{took: time.Since(start)}, nil
		case bytes.HasPrefix(output, []byte("undecided")):
			err = errUndecided
		}
		return sample{}, errors.Join(fmt.Errorf("%s: want %s, got %q", p, verdict, output), err)
	}
}

func (b *bench) model() error {
	return errors.Join(b.againstPaper(buggyProtocols, "counterexample", time.Second),
		b.againstPaper(correctProtocols, "certified", 2*time.Minute), b.againstBruteForce(correctProtocols[1]))
}

func (b *bench) againstPaper(protocols []protocol, verdict string, limit time.Duration) error {
	for _, p := range protocols {
		m, err := b.medians(b.checkModel(p, verdict))
		if err != nil {
			return err
		}
		b.report(p.String(), fmt.Sprint(m[0].took.Milliseconds(), " ms"), "Molly, as published, "+p.paper, verdict, limit.String(), m[0].took < limit)
	}
	return nil
}

// againstBruteForce compares at the largest bounds that brute force finishes. It
// raises EOT and EFF together until its time runs out, and then EOT alone, by half each time.
func (b *bench) againstBruteForce(p protocol) error {
	p.eot, p.eff = 3, 1
	var brute sample
	for _, raise := range []func(*protocol){func(p *protocol) { p.eot++; p.eff++ }, func(p *protocol) { p.eot += p.eot / 2 }} {
		for larger := p; ; p = larger {
			raise(&larger)
			s, err := b.checkModel(larger, "certified", "--brute-force", "--timeout", bruteLimit.String())()
			if errors.Is(err, errUndecided) {
				break
			} else if err != nil {
				return err
			}
			brute = s
		}
	}
	m, err := b.medians(b.checkModel(p, "certified"))
	if err != nil {
		return err
	}
	b.report(p.String(), fmt.Sprint(m[0].took.Milliseconds(), " ms"), fmt.Sprintf("brute force %.1f s", brute.took.Seconds()),
		fmt.Sprintf("%.0fx", ratio(brute, m[0])), "100x", ratio(brute, m[0]) >= 100)
	return nil
}
