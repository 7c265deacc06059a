package mysqlconn

import (
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/go-sql-driver/mysql"
)

const (
	errDatabaseDenied    = 1044
	errAccessDenied      = 1045
	errNoDatabase        = 1049
	errNoSuchPlugin      = 1524
	errNoPassword        = 1698
	errInsecureTransport = 3159
)

// ConnectError adds the fix to an error from a pool's first connection.
func ConnectError(err error) error {
	fix := LoginFix(err)
	if fix == "" {
		fix = "check the address in --mysql, and that the server is running"
	}
	return fmt.Errorf("connect to MySQL: %w: %s", err, fix)
}

// LoginFix says what to do about a login that waiting will not cure, and is empty for any other error.
func LoginFix(err error) string {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "name the file of the server's certificate authority in SSL_CERT_FILE, and use the host name of its certificate"
	}
	if errors.Is(err, mysql.ErrNoTLS) {
		return "turn TLS on at the server, or take tls= out of the DSN"
	}
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return ""
	}
	switch refusal.Number {
	case errInsecureTransport:
		return "add ?tls=true to the DSN"
	// To hide which accounts exist, a server has an unknown user log in by a method picked at random.
	case errAccessDenied, errNoSuchPlugin, errNoPassword:
		return "check the user and password in the DSN, and add ?tls=true if the account requires TLS"
	case errDatabaseDenied:
		return "check that the DSN's database exists, and that the account has grants on it"
	case errNoDatabase:
		return "correct the DSN's database, or run CREATE DATABASE and then rulecast migrate"
	}
	return ""
}
