package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/IBM/sarama"
	"github.com/cenkalti/backoff/v5"
)

// retryFor outlasts a leader election. A transaction's timeout has room for one such wait.
const retryFor = 15 * time.Second

var (
	// busy: the right broker was asked, too early.
	busy = []sarama.KError{
		sarama.ErrConcurrentTransactions, sarama.ErrUnstableOffsetCommit, sarama.ErrOffsetsLoadInProgress,
		sarama.ErrOperationNotAttempted,
	}
	// moved: another broker may be the one to ask.
	moved = []sarama.KError{
		sarama.ErrUnknownTopicOrPartition, sarama.ErrLeaderNotAvailable, sarama.ErrNotLeaderForPartition,
		sarama.ErrRequestTimedOut, sarama.ErrBrokerNotAvailable, sarama.ErrReplicaNotAvailable,
		sarama.ErrNetworkException, sarama.ErrConsumerCoordinatorNotAvailable, sarama.ErrNotCoordinatorForConsumer,
		sarama.ErrNotEnoughReplicas, sarama.ErrNotEnoughReplicasAfterAppend, sarama.ErrNotController,
		sarama.ErrKafkaStorageError, sarama.ErrFencedLeaderEpoch, sarama.ErrUnknownLeaderEpoch,
		sarama.ErrOffsetNotAvailable, sarama.ErrThrottlingQuotaExceeded,
	}
	// stale: what the caller holds (a generation, an epoch, a topic's limits) is out of date.
	stale = []sarama.KError{
		sarama.ErrIllegalGeneration, sarama.ErrUnknownMemberId, sarama.ErrRebalanceInProgress,
		sarama.ErrProducerFenced, sarama.ErrInvalidProducerEpoch, sarama.ErrInvalidProducerIDMapping,
		sarama.ErrUnknownProducerID, sarama.ErrInvalidTxnState, sarama.ErrTransactionAbortable,
		sarama.ErrTransactionCoordinatorFenced, sarama.ErrOutOfOrderSequenceNumber, sarama.ErrMessageSizeTooLarge,
		sarama.ErrDuplicateSequenceNumber, sarama.ErrUnknown,
	}
)

// Check turns a response's error code into an error.
func Check(code sarama.KError) error {
	if code == sarama.ErrNoError {
		return nil
	}
	return code
}

// Recoverable reports whether starting afresh from what Kafka holds may cure
// err. Any other error needs an operator.
func Recoverable(err error) bool { return retriable(err) || oneOf(stale, err) }

// Retry runs op until it succeeds, fails in a way that repeating cannot cure,
// or has failed for some seconds. An op that returns backoff.Permanent is not repeated.
func (c *Client) Retry(ctx context.Context, op func() error) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 1.4, MaxInterval: 500 * time.Millisecond}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := op()
		if err != nil && !oneOf(busy, err) {
			c.forget()
		}
		if err != nil && !retriable(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(retryFor))
	return err
}

func retriable(err error) bool {
	_, lost := errors.AsType[unreachable](err)
	return lost || oneOf(busy, err) || oneOf(moved, err)
}

func oneOf(codes []sarama.KError, err error) bool {
	code, ok := errors.AsType[sarama.KError](err)
	return ok && slices.Contains(codes, code)
}

// errNoAnswer is all that a listener shows to a client with the wrong security.
var errNoAnswer = errors.New("gave no usable answer (if it never does, check the --tls and --sasl flags against its listener)")

// unreachable is a request that got no answer.
type unreachable struct{ error }

func (u unreachable) Unwrap() error { return u.error }

// explain says what a failed call to addr means, and what to do about it.
func explain(addr string, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, refused := errors.AsType[sarama.KError](err)
	_, unsent := errors.AsType[sarama.PacketEncodingError](err)
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, sarama.ErrSASLAuthenticationFailed):
		return fmt.Errorf("broker %s refused the user name or password: check --sasl-user and --sasl-password: %w", addr, err)
	case errors.Is(err, sarama.ErrUnsupportedSASLMechanism), errors.Is(err, sarama.ErrIllegalSASLState):
		return fmt.Errorf("broker %s does not offer this SASL mechanism: check --sasl-mechanism: %w", addr, err)
	case untrusted:
		return fmt.Errorf("broker %s has a certificate that is not trusted: name its authority with --tls-ca: %w", addr, err)
	case op != nil && op.Op == "remote error":
		return fmt.Errorf("broker %s refused the TLS handshake: check --tls-cert and --tls-key: %w", addr, err)
	case notTLS:
		return fmt.Errorf("broker %s does not speak TLS on this port: check the --tls flags: %w", addr, err)
	case refused, unsent:
		return fmt.Errorf("broker %s: %w", addr, err)
	case op != nil && op.Op == "dial":
		return unreachable{fmt.Errorf("broker %s cannot be reached: %w", addr, err)}
	}
	// Also a garbled response: after a timeout in its handshake, sarama takes one answer for another.
	return unreachable{fmt.Errorf("broker %s %w: %w", addr, errNoAnswer, err)}
}
