package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// examples is what --help shows, by the command. A test parses each line.
var examples = map[string]string{
	"seatrial": `
seatrial init                     # write a project file and a first test
seatrial test                     # run the tests under this folder
seatrial diff --base main         # see what your change alters`,
	"seatrial test": `
seatrial test
seatrial test tests/refund.trial.yaml --update
seatrial test --tag quick --watch
seatrial test --html report.html
seatrial test --shard 1/4 --json shard-1.json
seatrial test --on kubernetes --pods 20 --junit results.xml`,
	"seatrial diff": `
seatrial diff --base main
seatrial diff --base v1.4 tests/billing --ignore updated_at`,
	"seatrial stress": `
seatrial stress --speed 2,3
seatrial stress tests/prices.trial.yaml --find-limit`,
	"seatrial faults": `
seatrial faults tests/order.trial.yaml
seatrial faults --kinds error,hang --max-faults 2 --budget 10m`,
	"seatrial prune": `
seatrial prune
seatrial prune --forget`,
	"seatrial init": `
seatrial init
seatrial init services/billing`,
	"seatrial check": `
seatrial check
seatrial check tests/refund.trial.yaml`,
	"seatrial inspect": `
seatrial inspect tests/refund.trial.yaml
seatrial inspect tests/refund.trial.yaml -c 'select * from refunds'`,
	"seatrial up": `
seatrial up
seatrial up --pool 4              # for seatrial test --reuse, in another terminal
seatrial up --fault 'to: payments, kind: error, customer: 7'`,
	"seatrial exec": `
seatrial exec -- pytest
seatrial exec -e API_KEY -- sh -c 'psql "$DATABASE_URL"'`,
	"seatrial data": `
seatrial data                     # list the project's data
seatrial data orders --sample 20
seatrial data orders -o orders.csv.gz`,
	"seatrial capture": `
seatrial capture nats://localhost:4222 --topic 'prices.>' --for 1h --out monday
seatrial capture http://localhost:8080 --listen 8081 --out monday`,
	"seatrial capture on": `
seatrial capture on monday`,
	"seatrial capture off": `
seatrial capture off monday`,
	"seatrial import": `
seatrial import session.har -o payments.recording.yaml
seatrial import wiremock/mappings -o rates.yaml`,
	"seatrial model": `
seatrial model broadcast.ded --nodes a,b,c --eot 4 --eff 2 --crashes 1`,
	"seatrial report": `
seatrial report --html report.html
seatrial report --boot`,
	"seatrial schema": `
seatrial schema test              # to standard output
seatrial schema --write           # bring the project's copies up to date`,
	"seatrial clean": `
seatrial clean --runs
seatrial clean --bundles --older-than 3d`,
	"seatrial merge": `
seatrial merge shard-1.json shard-2.json --junit results.xml`,
	"seatrial wait": `
seatrial wait --junit results.xml # after seatrial test --on kubernetes --detach
seatrial wait seatrial-shop-main-k3x7q2ab --cancel`,
	"seatrial image": `
seatrial image --base registry.example.com/postgres:17 registry.example.com/shop/seatrial:1
seatrial image --base postgres.tar -o runner.tar localhost/seatrial:1`,
	"seatrial provision": `
seatrial provision`,
	"seatrial teardown": `
seatrial teardown`,
	"seatrial completion": `
seatrial completion bash          # then see seatrial completion bash --help`,
}

func addExample(cmd *cobra.Command) {
	if text, listed := examples[cmd.CommandPath()]; listed {
		cmd.Example = strings.ReplaceAll(text, "\n", "\n  ")[1:]
	}
}
