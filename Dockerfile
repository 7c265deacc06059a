FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/ ./cmd/rulecast ./integration/demo

FROM alpine:3.22 AS base
RUN apk add --no-cache ca-certificates tzdata \
 && adduser -D -H -u 10001 rulecast \
 && install -d -o rulecast -m 700 /var/lib/rulecast
USER 10001

# Made-up orders for docker-compose.yml.
FROM base AS demo
COPY --from=build /out/demo /usr/local/bin/
ENTRYPOINT ["demo"]

FROM base AS rulecast
COPY --from=build /out/rulecast /usr/local/bin/
ENV RULECAST_STATE_DIR=/var/lib/rulecast
VOLUME /var/lib/rulecast
ENTRYPOINT ["rulecast"]
