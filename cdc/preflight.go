package cdc

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"rulecast/internal/mysqlconn"
)

// ErrUnusable marks an error that waiting will not cure: a setting, a grant, a password, a server-id.
var ErrUnusable = errors.New("cannot follow MySQL")

// A Problem is a setting or a missing grant. Its text ends with the fix.
type Problem struct {
	Text  string
	Fatal bool // else rulecast works, but reads whole tables where it could read changes
}

const binlogOff = "the binary log is off: put log_bin in the [mysqld] section of the server's option file, and restart it"

// Preflight returns the fatal problems as ErrUnusable. Any other error means that the server is away.
func (s *Source) Preflight(ctx context.Context) error {
	problems, err := s.Check(ctx)
	var fatal []string
	for _, problem := range problems {
		if problem.Fatal {
			fatal = append(fatal, problem.Text)
		}
	}
	if len(fatal) > 0 {
		return fmt.Errorf("%w: %s", ErrUnusable, strings.Join(fatal, "; "))
	}
	return err
}

// Check lists what stands in the way of following the binlog. It fails only if the server is away.
func (s *Source) Check(ctx context.Context) ([]Problem, error) {
	problems, err := withServer(ctx, s, func(srv *server) ([]Problem, error) {
		access, err := srv.accessProblems(ctx, s.config.DBName)
		return append(srv.settingProblems(), access...), err
	})
	if fix := mysqlconn.LoginFix(err); fix != "" {
		return []Problem{{fmt.Sprintf("%v: %s", err, fix), true}}, nil
	}
	return problems, err
}

func (s *server) settingProblems() (problems []Problem) {
	if s.settings["log_bin"] != "ON" {
		problems = append(problems, Problem{binlogOff, true})
	}
	const rereads = "so rulecast reads whole tables again after changes"
	for _, need := range []struct {
		setting, value, why string
		fatal               bool
	}{
		{"binlog_format", "ROW", "and rulecast needs row events", true},
		{"binlog_row_image", "FULL", rereads, false},
		{"binlog_row_value_options", "", rereads, false},
	} {
		value := s.settings[need.setting]
		if value == need.value {
			continue
		}
		fix := fmt.Sprintf("SET PERSIST %s = '%s'", need.setting, need.value)
		if s.isMariaDB() {
			fix = fmt.Sprintf("SET GLOBAL %s = '%s', and put it in the server's option file", need.setting, need.value)
		}
		problems = append(problems, Problem{fmt.Sprintf("%s is %s, %s: run %s", need.setting, value, need.why, fix), need.fatal})
	}
	return problems
}

var mayReplicate = regexp.MustCompile(`^GRANT .*(ALL PRIVILEGES|REPLICATION SLAVE(,| ON)).*\*\.\* TO `)

func (s *server) accessProblems(ctx context.Context, database string) (problems []Problem, err error) {
	var missing []string
	grants, err := queryText(ctx, s.conn, "SHOW GRANTS")
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(grants, func(row []string) bool { return mayReplicate.MatchString(row[0]) }) {
		missing = append(missing, "REPLICATION SLAVE")
	}
	if s.settings["log_bin"] == "ON" {
		switch status, err := s.binlogStatus(ctx); {
		case errorCode(err) == mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR:
			missing = append(missing, "REPLICATION CLIENT")
		case err != nil:
			return nil, err
		case database != "" && filteredOut(database, status[2], status[3]):
			problems = append(problems, Problem{fmt.Sprintf("the binary log leaves out the database %s: "+
				"change binlog-do-db or binlog-ignore-db in the server's option file, and restart it", quote(database)), true})
		}
	}
	if len(missing) == 0 {
		return problems, nil
	}
	account, err := s.account(ctx)
	fix := fmt.Sprintf("the account may not read the binlog: run GRANT %s ON *.* TO %s", strings.Join(missing, ", "), account)
	return append(problems, Problem{fix, true}), err
}

func filteredOut(database, only, ignored string) bool {
	if only != "" {
		return !slices.Contains(strings.Split(only, ","), database)
	}
	return slices.Contains(strings.Split(ignored, ","), database)
}

// account is the connection's account, as GRANT takes it.
func (s *server) account(ctx context.Context) (string, error) {
	var account string
	if err := s.conn.QueryRowContext(ctx, "SELECT CURRENT_USER()").Scan(&account); err != nil {
		return "", err
	}
	at := strings.LastIndexByte(account, '@')
	return quote(account[:at]) + "@" + quote(account[at+1:]), nil
}
