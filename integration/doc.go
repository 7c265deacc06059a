// Package integration tests the rulecast binary from outside, on real MySQL and real Apache Kafka.
//
// The servers install themselves on first use. TEST_MYSQL picks another than MySQL 8.4: 8.0, 9 or mariadb.
package integration
