GO_TEST := go test -timeout 30m

.PHONY: build test test-other-servers lint demo bench

# bin/rulecast, a static binary.
build:
	CGO_ENABLED=0 go build -trimpath -o bin/rulecast ./cmd/rulecast

# MySQL 8.4 and Apache Kafka are installed into the user's cache on first use, which needs
# micromamba (or mamba or conda), Java 17 and Maven.
test:
	$(GO_TEST) -race $$(go list ./... | grep -v '^rulecast/integration')
	$(GO_TEST) -p 1 ./integration/...

# What faces MySQL again, on each other supported server. MariaDB needs Debian or Ubuntu.
test-other-servers: test-on-8.0 test-on-9 test-on-mariadb

test-on-%:
	TEST_MYSQL=$* $(GO_TEST) $(wildcard ./cdc ./migrations ./ruleset/history ./ruleset/feed)
	TEST_MYSQL=$* $(GO_TEST) -run MySQL ./integration/...

lint:
	go vet ./...
	golangci-lint run

demo: build
	@go build -o bin/demo ./integration/demo
	@exec bin/demo

# ARGS=--help lists the measures and sizes.
bench: build
	go build -o bin/bench ./integration/bench
	bin/bench $(ARGS)
