# The tools that these targets need are installed under .tools on first use.

PYTHON_ENV    := .tools/python
AIRFLOW_ENV   := .tools/airflow
PROVIDERS_ENV := .tools/providers
GOLANGCI      := .tools/golangci/bin/golangci-lint

export CGO_ENABLED := 0
# The Google Cloud Storage client is half the size without its gRPC extras, which baram does not use.
TAGS := disable_grpc_modules
export GOFLAGS := $(shell go env GOFLAGS) -tags=$(TAGS)
export BARAM_PYTHON := $(abspath $(PYTHON_ENV))/bin/python
# Keeps __pycache__ out of the package that the binary embeds.
export PYTHONDONTWRITEBYTECODE := 1

# The binary's tests spend much of their time waiting for other processes, so more run at once than there are cores.
AT_ONCE := $(shell echo $$((2 * $$(getconf _NPROCESSORS_ONLN))))

# A generated file names its template as from where templ started, so that is always the template's own folder.
TEMPLATE_DIRS := $(sort $(dir $(wildcard internal/web/*/*.templ)))
templ = for dir in $(TEMPLATE_DIRS); do go tool templ generate -log-level warn -path $$dir $(1) || exit 1; done

.PHONY: build dist test-release keep-home generate run test test-integration test-postgres test-race faults faults-planted soak limits fuzz integration-tools lint lint-tools bench bench-airflow bench-scale bench-postgres bench-ssh bench-ui screenshots bench-workers clean

build:
	go build -o baram ./cmd/baram

dist:
	scripts/dist.sh dist

test-release: dist $(PYTHON_ENV)/ready
	scripts/test-release.sh dist

keep-home: $(PYTHON_ENV)/ready .tools/postgres/ready
	go test -count=1 -v -run TestKeepAHome ./cmd/baram -keep-home

generate:
	$(call templ)

run: build $(PYTHON_ENV)/ready
	./baram run examples/orders.py

# Go cannot see that the tests of the binary depend on what it is built from, so they are never cached.
test: $(PYTHON_ENV)/ready
	go test ./internal/...
	go test -count=1 -parallel $(AT_ONCE) ./cmd/...
	$(BARAM_PYTHON) -m pytest -q

test-integration: export REAL_AIRFLOW_PYTHON := $(abspath $(AIRFLOW_ENV))/bin/python
test-integration: export PROVIDERS_ONLY_PYTHON := $(abspath $(PROVIDERS_ENV))/bin/python
test-integration test-postgres keep-home faults-planted bench-airflow bench-postgres bench-workers: export POSTGRES := $(abspath .tools/postgres/bin/postgres)
test-integration: export MYSQLD := $(abspath .tools/mysql/bin/mysqld)
test-integration: export MINIO := $(abspath .tools/minio/bin/minio)
test-integration: export AZURITE := $(abspath .tools/azurite/node_modules/.bin/azurite-blob)
test-integration bench-postgres bench-workers: export NATS_SERVER := $(abspath .tools/nats/bin/nats-server)
test-integration: $(PYTHON_ENV)/ready integration-tools
	go test -count=1 -tags $(TAGS),integration -parallel $(AT_ONCE) -timeout 30m -run Integration -v ./cmd/baram

integration-tools: $(foreach tool,airflow providers minio azurite chromium sshd kubernetes postgres mysql nats,.tools/$(tool)/ready)
lint-tools: $(PYTHON_ENV)/ready $(GOLANGCI)

# The tests of `make test` that touch the database, and the lease's own. Of the binary's, POSTGRES_TESTS=. runs all.
POSTGRES_TESTS := TestRecorded(Runs|TriggerRules)|TestImportFollows|TestKeptHomes|TestDeposedLeader
test-postgres: export TEST_DATABASE := postgres
test-postgres: $(PYTHON_ENV)/ready .tools/postgres/ready
	go test -tags $(TAGS),integration -parallel 4 ./internal/store ./internal/alert ./internal/history ./internal/login ./internal/api
	go test -count=1 -timeout 30m -run '$(POSTGRES_TESTS)' ./cmd/baram ./internal/faultsim

# The binary is built with the detector too.
test-race: $(PYTHON_ENV)/ready
	CGO_ENABLED=1 GOFLAGS='$(GOFLAGS) -race' go test -timeout 60m ./...

SEEDS := 10000
FROM := 1
faults:
	go test ./internal/faultsim -count=1 -timeout 0 -v -run '^TestSeeds$$' -seeds $(SEEDS) -from $(FROM) -failures 10

faults-planted: .tools/postgres/ready
	go test ./internal/faultsim -count=1 -timeout 0 -v -run PlantedBugs -plant -seeds $(SEEDS)

SOAK := 20m
soak: $(PYTHON_ENV)/ready
	go test -count=1 -tags $(TAGS),integration -timeout 0 -v -run '^TestSoak$$' ./cmd/baram -soak $(SOAK)

# These packages' own tests reach limits that take a virtual clock, many addresses, a worker or a pod.
LIMITS_TESTS := SlowClients|AllConnections|AreBounded|Guesser|Stranger|ManyNames|TurnAtTheHash|CallPastTheLimit|CapKeeps|EndlessOutput|PodsResult
limits: $(PYTHON_ENV)/ready .tools/sshd/ready
	go test -count=1 -tags $(TAGS),integration -v -run '^TestLimits' ./cmd/baram -slow-limits
	go test -count=1 -exec 'prlimit --data=1024000000 --cpu=60' -timeout 2m -v -run '$(LIMITS_TESTS)' \
		$(addprefix ./internal/,action/pod api fleet live login tasklog web/kit)

# Go fuzzes one target at a time.
FUZZTIME := 100000x
fuzz:
	grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' internal | sed 's|/[^/]*:func | |' | while read -r package target; do \
		go test ./$$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s -parallel 1 || exit 1; done

lint: lint-tools
	$(call templ,-check)
	$(GOLANGCI) run
	$(PYTHON_ENV)/bin/ruff check
	$(PYTHON_ENV)/bin/ruff format --check
	$(PYTHON_ENV)/bin/mypy
	$(PYTHON_ENV)/bin/mypy python/boot.py
	GOOS=darwin go vet ./internal/session ./internal/discover ./internal/interp

bench: $(PYTHON_ENV)/ready
	env -u PYTHONDONTWRITEBYTECODE go test -run '^$$' -bench . -skip 'Large|Scale' -benchtime 5x ./cmd/baram
	env -u PYTHONDONTWRITEBYTECODE go test -run '^$$' -bench Large -benchtime 1x -timeout 30m ./cmd/baram
	go test -run '^$$' -bench . ./internal/plan

bench-airflow: export REAL_AIRFLOW_PYTHON := $(abspath $(AIRFLOW_ENV))/bin/python
bench-airflow: .tools/airflow/ready .tools/postgres/ready
	env -u PYTHONDONTWRITEBYTECODE go test -tags $(TAGS),integration -run '^$$' -bench BesideAirflow -benchtime 3x -timeout 30m ./cmd/baram

bench-scale: $(PYTHON_ENV)/ready
	env -u PYTHONDONTWRITEBYTECODE go test -run '^$$' -bench Scale -benchtime 1x ./cmd/baram
	go test -run '^$$' -bench Completions -benchtime 5x ./internal/taskapi
	go test -run '^$$' -bench 'FinalRows|ClaimedRows' ./internal/store

bench-ssh: $(PYTHON_ENV)/ready .tools/sshd/ready
	env -u PYTHONDONTWRITEBYTECODE go test -tags $(TAGS),integration -run '^$$' -bench SSH -benchtime 1x ./cmd/baram

bench-ui: $(PYTHON_ENV)/ready .tools/chromium/ready
	go test -tags $(TAGS),integration -run '^$$' -bench Page -benchtime 1x -timeout 30m ./cmd/baram

bench-postgres: $(PYTHON_ENV)/ready .tools/postgres/ready .tools/nats/ready
	TEST_DATABASE=postgres go test -run '^$$' -bench Completions/lines/dags=100 -benchtime 5x ./internal/taskapi
	env -u PYTHONDONTWRITEBYTECODE TEST_DATABASE=postgres go test -tags $(TAGS),integration -run '^$$' -bench 'Hop$$|Failover' -benchtime 5x ./cmd/baram
	env -u PYTHONDONTWRITEBYTECODE go test -tags $(TAGS),integration -run '^$$' -bench Footprint -benchtime 1x ./cmd/baram

bench-workers: $(PYTHON_ENV)/ready .tools/postgres/ready .tools/nats/ready
	env -u PYTHONDONTWRITEBYTECODE go test -tags $(TAGS),integration -run '^$$' -bench RemoteHop -benchtime 5x ./cmd/baram

screenshots: $(PYTHON_ENV)/ready .tools/chromium/ready
	go test -count=1 -tags $(TAGS),integration -run EveryPageInEachLook ./cmd/baram -screenshots $(abspath .tools/screenshots)
	cp .tools/screenshots/grid-light.png docs/images/grid.png

clean:
	rm -rf baram dist .tools

.tools/%/ready: scripts/install-%.sh
	$< $(@D)
	touch $@

$(GOLANGCI): scripts/install-golangci.sh
	scripts/install-golangci.sh .tools/golangci
	touch $@
