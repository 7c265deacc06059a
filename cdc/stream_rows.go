package cdc

import (
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/canal"
)

func (s *stream) OnRow(e *canal.RowsEvent) error {
	for _, t := range s.catalog.byName[s.catalog.logged(Table{e.Table.Schema, e.Table.Name})] {
		s.open().keepStatement()
		if s.group.doubts(t.table) {
			continue
		}
		doubt, err := s.addRows(t, e)
		if err != nil {
			return err
		}
		if doubt != "" {
			s.group.doubt(t.table, doubt)
		}
	}
	return nil
}

// addRows adds an event's rows to the open group, or says why they cannot be trusted.
func (s *stream) addRows(t *followed, e *canal.RowsEvent) (doubt string, err error) {
	switch {
	case t.layout == nil:
		return "the table's columns could not be read", t.refresh(s.ctx, s.server)
	case s.server.outdated(t.table, t.layout):
		return "the table's columns have changed", t.refresh(s.ctx, s.server)
	case s.at(e.Header.LogPos).Compare(t.since) <= 0:
		return "the table was altered after this transaction", nil
	case slices.ContainsFunc(e.SkippedColumns, func(columns []int) bool { return len(columns) > 0 }):
		return "a session logged partial row images", nil
	}
	s.scratch, err = t.layout.packImages(s.ctx, s.server, s.scratch[:0], e.Rows)
	switch {
	case errors.Is(err, errMisfit): // DDL that was not logged
		return err.Error(), t.refresh(s.ctx, s.server)
	case errors.Is(err, errAmbiguous):
		return err.Error(), nil
	case err != nil:
		return "", err
	}
	s.group.add(run{
		table: t.table, columns: t.layout.names, values: s.scratch,
		hasBefore: e.Action != canal.InsertAction, hasAfter: e.Action != canal.DeleteAction,
	})
	return "", nil
}
