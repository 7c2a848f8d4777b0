# The pinned development tools. They are built on first use, outside go.mod. Each has its version in
# its path, so changing a version here rebuilds that tool.

GOLANGCI_LINT_VERSION := v2.15.0
BUF_VERSION           := v1.75.0
PROTOC_GEN_GO_VERSION := v1.36.12
VTPROTO_VERSION       := v0.6.0

TOOLS := $(CURDIR)/.tools

GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
BUF           := $(TOOLS)/buf-$(BUF_VERSION)/buf
PROTOC_GEN_GO := $(TOOLS)/protoc-gen-go-$(PROTOC_GEN_GO_VERSION)/protoc-gen-go
VTPROTO       := $(TOOLS)/vtproto-$(VTPROTO_VERSION)/protoc-gen-go-vtproto

PROTO_TOOLS      := $(BUF) $(PROTOC_GEN_GO) $(VTPROTO)
WITH_PROTO_TOOLS := PATH="$(dir $(BUF)):$(dir $(PROTOC_GEN_GO)):$(dir $(VTPROTO)):$$PATH"

$(GOLANGCI_LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(BUF):
	GOBIN=$(@D) go install github.com/bufbuild/buf/cmd/buf@$(BUF_VERSION)

$(PROTOC_GEN_GO):
	GOBIN=$(@D) go install google.golang.org/protobuf/cmd/protoc-gen-go@$(PROTOC_GEN_GO_VERSION)

$(VTPROTO):
	GOBIN=$(@D) go install github.com/planetscale/vtprotobuf/cmd/protoc-gen-go-vtproto@$(VTPROTO_VERSION)
