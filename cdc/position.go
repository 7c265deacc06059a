package cdc

import (
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// A Position is a place between two transactions in a server's binlog. Store it as JSON.
type Position struct {
	Server string `json:"server"` // the identity of the server that File and Offset belong to
	File   string `json:"file"`
	Offset uint32 `json:"offset"`
	GTIDs  string `json:"gtids,omitempty"` // every transaction so far; empty with GTIDs off
}

// mariaDBPrefix starts the identity of a MariaDB server, whose GTIDs have their own syntax.
const mariaDBPrefix = "mariadb/"

// Covers reports whether everything up to q had happened by p. With GTIDs that holds across a
// failover. Positions of unrelated servers, and the zero Position, cover nothing.
func (p Position) Covers(q Position) bool {
	if p.GTIDs != "" && q.GTIDs != "" {
		ours, theirs := p.gtidSet(), q.gtidSet()
		return ours != nil && theirs != nil && p.flavor() == q.flavor() && ours.Contain(theirs)
	}
	return q.File != "" && p.Server == q.Server && p.place().Compare(q.place()) >= 0
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Offset) }

func (p Position) place() mysql.Position { return mysql.Position{Name: p.File, Pos: p.Offset} }

func (p Position) flavor() string {
	if strings.HasPrefix(p.Server, mariaDBPrefix) {
		return mysql.MariaDBFlavor
	}
	return mysql.MySQLFlavor
}

// gtidSet is nil if the position has no GTIDs, or none that can be read.
func (p Position) gtidSet() mysql.GTIDSet {
	set, err := mysql.ParseGTIDSet(p.flavor(), p.GTIDs)
	if p.GTIDs == "" || err != nil {
		return nil
	}
	return set
}

// whyNotAfter explains why the binlog that ends at p does not go on from q, and is "" if it does.
func (p Position) whyNotAfter(q Position) string {
	// MariaDB's GTIDs are mere counters. A replica has another server_id; a stranger often has the same.
	stranger := p.flavor() == mysql.MariaDBFlavor && p.Server != q.Server && p.mariaDBServerID() == q.mariaDBServerID()
	switch {
	case p.Covers(q) && !stranger:
		return ""
	case p.Server != q.Server:
		return "this is another server, which lacks the saved position"
	}
	return "the server's binlog has been reset"
}

func (p Position) mariaDBServerID() string {
	id, _, _ := strings.Cut(strings.TrimPrefix(p.Server, mariaDBPrefix), "/")
	return id
}
