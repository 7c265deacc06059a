# A profile-guided build compiles every library again, which only the binary itself is worth.
GO_TEST := go test -pgo=off -timeout 30m

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
DIST ?= dist

.PHONY: build dist test test-other-servers chaos lint demo bench

build:
	go build -o bin/rulecast ./cmd/rulecast

# One archive per platform, with a static binary and the manual.
dist: $(addprefix dist-,$(PLATFORMS))
	cd "$(DIST)" && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) rulecast-$(VERSION)-*.tar.gz > SHA256SUMS

dist-%: name = rulecast-$(VERSION)-$*
dist-%:
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) \
		go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o "$(DIST)/$(name)/rulecast" ./cmd/rulecast
	cp -R $(wildcard *.md LICENSE) docs "$(DIST)/$(name)"
	cd "$(DIST)" && tar -czf $(name).tar.gz $(name) && rm -r $(name)

# MySQL 8.4 and Apache Kafka are installed into the user's cache on first use, which needs
# micromamba (or mamba or conda), Java 17 and Maven. Some tests also run kcat, promtool and chromium.
test:
	$(GO_TEST) -race $$(go list ./... | grep -v '^rulecast/integration')
	$(GO_TEST) -p 1 ./integration/...

# What faces MySQL again, on each other supported server. MariaDB needs Debian or Ubuntu.
test-other-servers: test-on-8.0 test-on-9 test-on-mariadb

test-on-%:
	TEST_MYSQL=$* $(GO_TEST) $(wildcard ./cdc ./migrations ./ruleset/history ./ruleset/feed)
	TEST_MYSQL=$* $(GO_TEST) -run MySQL ./integration/...

# The fault test, at length. The same SEED gives the same faults.
FAULTS ?= 200
SEED ?= 1
chaos:
	go test -v -count 1 -timeout 0 -run '^TestChaos$$' ./integration -chaos.faults $(FAULTS) -chaos.seed $(SEED)

lint:
	go vet ./...
	golangci-lint run

demo:
	go build -pgo=off -o bin/ ./cmd/rulecast ./integration/demo
	@exec bin/demo

# ARGS=--help lists the measures and sizes.
bench: build
	go build -o bin/bench ./integration/bench
	bin/bench $(ARGS)
