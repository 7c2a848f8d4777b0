.DEFAULT_GOAL := help
.NOTPARALLEL:

include tools/tools.mk

# The benchmarks, the SQLite example and the browser tests are modules of their own, so that what they need stays out of go.mod.
BROWSER := runtime/console/browsertest
MODULES := . bench examples/sqlite $(BROWSER)

# $(call each,COMMAND) runs COMMAND in every module, or in those of a second argument, and stops at the first failure.
each = for module in $(or $(2),$(MODULES)); do (cd $$module && $(1)) || exit; done

.PHONY: help demo cluster build test test-console sim chaos check check-format lint vet check-tidy check-generated generate fmt bench bench-features bench-scale bench-console console-picture

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' Makefile

demo: ## Run orders on version 1, move them to version 2, and finish them (needs only Go)
	go run ./examples/shop/demo

cluster: ## Start three local nodes, and finish an order whose node is killed (needs only Go)
	go run ./examples/shop/cluster

build: ## Write bin/baton, the node and its commands, with the shop example
	go build -o bin/baton ./cmd/node

test: ## Run all tests (needs only Go)
	go test ./...
	go test -C examples/sqlite ./...

test-console: ## Test the console in headless Chromium (SHOTS=DIR saves a screenshot of each page)
	go test -C $(BROWSER) -count=1 . -shots '$(abspath $(SHOTS))'

sim: ## Run whole nodes under faults, in simulated time, from seeds (flags in SIM, such as SIM="-seeds 10000")
	go run ./runtime/internal/sim/run $(SIM)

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
	$(call each,go test -race ./...,$(filter-out $(BROWSER),$(MODULES)))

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

bench-features: ## Time each feature through Go, HTTP, NATS and the commands (flags in FEATURES, such as FEATURES="-only chain")
	go run -C bench ./cmd/features $(FEATURES)

bench-scale: ## Measure one node with a million instances (flags in SCALE, such as SCALE="-instances 10000")
	go run -C bench ./cmd/scale $(SCALE)

bench-console: ## Time each page of the console with a million instances (flags in PAGES; needs Chromium)
	go run -C $(BROWSER) ./cmd/pages $(PAGES)

console-picture: ## Make docs/console.png again (needs Chromium)
	go test -C $(BROWSER) -count=1 -run TestThePicture . -picture $(abspath docs/console.png)
