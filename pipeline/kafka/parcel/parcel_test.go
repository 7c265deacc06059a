package parcel_test

import (
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"rulecast/pipeline/kafka/fetch"
	"rulecast/pipeline/kafka/parcel"
)

func piece(sender, more byte, value string) fetch.Record {
	return fetch.Record{Record: &sarama.Record{Key: []byte{1, more, 0, 0, 0, sender}, Value: []byte(value)}}
}

func TestMessagesAreHeldBackWhileOneIsIncomplete(t *testing.T) {
	var a parcel.Assembler
	require.NoError(t, a.Add(piece(1, 1, "a"), piece(2, 1, "x"), piece(1, 1, "b"), piece(3, 0, "whole"), piece(1, 0, "c")))
	_, ok := a.Take()
	require.False(t, ok)

	require.NoError(t, a.Add(piece(2, 0, "y")))
	messages, ok := a.Take()
	require.True(t, ok)
	require.Equal(t, [][]byte{[]byte("whole"), []byte("abc"), []byte("xy")}, messages)
}

func TestAForeignRecordIsRefused(t *testing.T) {
	err := new(parcel.Assembler).Add(fetch.Record{Offset: 7, Record: &sarama.Record{Value: []byte("{}")}})
	require.ErrorContains(t, err, "offset 7")
}
