.DEFAULT_GOAL := help
.NOTPARALLEL:

include tools/tools.mk

# The benchmarks and the SQLite example are modules of their own, so that no peer or driver enters go.mod.
MODULES := . bench examples/sqlite

# $(call each,COMMAND) runs COMMAND in every module, and stops at the first failure.
each = for module in $(MODULES); do (cd $$module && $(1)) || exit; done

.PHONY: help demo cluster build test chaos check check-format lint vet check-tidy check-generated generate fmt bench bench-scale

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' Makefile

demo: ## Run orders on version 1, move them to version 2, and finish them (needs only Go)
	go run ./examples/shop/demo

cluster: ## Start three local nodes, and finish an order whose node is killed (needs only Go)
	go run ./examples/shop/cluster

build: ## Write bin/baton, the node and its commands, with the shop example
	go build -o bin/baton ./cmd/node

test: ## Run all tests (needs only Go)
	go test ./...
	go test -C examples/sqlite ./...

MODE   := faults
ROUNDS := 11
SEED   := 0
FAULTS :=
TIME   := 20m
chaos_faults = -run '^TestChaos$$' -rounds $(ROUNDS) -seed $(SEED) -faults '$(FAULTS)'
chaos_soak   = -run '^TestSoak$$' -soak $(TIME)

chaos: ## Strike a cluster under load with faults, or soak it (Linux; settings: docs/chaos.md)
	@mkdir -p bin
	go test ./runtime/internal/cluster/faulttest -v -count 1 -timeout 0 -artifacts -outputdir $(CURDIR)/bin $(or $(chaos_$(MODE)),$(error MODE is faults or soak))

check: check-format lint vet check-tidy check-generated ## Check format, lint, vet, tidiness and generated code, then test with the race detector
	$(call each,go test -race ./...)

check-format: $(GOLANGCI_LINT) $(BUF)
	$(GOLANGCI_LINT) fmt --diff
	$(BUF) format --diff --exit-code

lint: $(GOLANGCI_LINT) ## Run golangci-lint on all code, tests too
	$(call each,$(GOLANGCI_LINT) run ./...)

vet: ## Run go vet on all code
	$(call each,go vet ./...)

check-tidy:
	$(call each,go mod tidy -diff)

check-generated: $(PROTO_TOOLS)
	$(WITH_PROTO_TOOLS) tools/check-generated.sh

generate: $(PROTO_TOOLS) ## Generate Go code from the .proto files
	$(WITH_PROTO_TOOLS) buf generate

fmt: $(GOLANGCI_LINT) $(BUF) ## Format the Go and .proto files
	$(GOLANGCI_LINT) fmt
	$(BUF) format --write

bench: ## Measure Baton and its peers in one run (settings: bench/README.md)
	@bench/run.sh

bench-scale: ## Measure one node with a million instances (flags in SCALE, such as SCALE="-instances 10000")
	go run -C bench ./cmd/scale $(SCALE)
