TOOLS := $(CURDIR)/.tools
LINT := $(TOOLS)/golangci-lint-v2.16.0
ACTIONLINT := $(TOOLS)/actionlint-v1.7.12

# Where the public data sets are, if they are here. The tests that need them are left out otherwise.
export SEATRIAL_TEST_DATA ?= $(abspath $(wildcard ../shared/data))

.PHONY: build demo test test-long test-cluster lint cross bench packages

build:
	go build -o bin/ ./cmd/seatrial

demo: packages build
	bin/seatrial test examples/flights

test: packages
	go test -count=1 -vet=off ./...

test-long: packages
	SEATRIAL_TEST_LONG=1 go test -count=1 -vet=off -timeout 30m -run 'Pricing|Dump1090|PlantedBug|Schedules|OneCent|Storefront' ./e2e
	scripts/test-newest-postgres $(TOOLS)/postgres

test-cluster: packages
	testcluster/run test -test.parallel 4

lint: $(LINT) $(ACTIONLINT)
	go build ./...
	go vet -tags cluster ./...
	$(LINT) run --build-tags cluster
	scripts/lint-samples $(ACTIONLINT)
	cd bench && $(LINT) run

# Nothing runs what this compiles, so it is not optimized. On Linux, only system calls differ by processor.
cross: export GOARCH = arm64
cross:
	GOOS=linux go build -gcflags='all=-N -l -dwarf=false' ./internal/sandbox ./internal/snapshot ./internal/cache ./internal/tap ./internal/feed
	GOOS=darwin go build -gcflags='all=-N -l -dwarf=false' ./cmd/... ./seatrialtest

bench: $(TOOLS)/gitea
	@scripts/install-packages bench
	cd bench && PATH="$$PATH:$(TOOLS)/gitea/bin" go run .

$(TOOLS)/gitea:
	micromamba create --yes --quiet --prefix $@ --channel conda-forge 'gitea=1.25'

packages:
	@scripts/install-packages

$(ACTIONLINT):
	GOBIN=$(TOOLS) go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
	mv $(TOOLS)/actionlint $@

$(LINT):
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
	mv $(TOOLS)/golangci-lint $@
