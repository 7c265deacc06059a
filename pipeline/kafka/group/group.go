// Package group takes part in a Kafka consumer group that shares one topic's
// partitions, and reads the group's committed offsets.
//
// Membership is static: an instance that comes back under its name takes its
// old place at once, and fences whatever still holds that place.
package group

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"rulecast/pipeline/kafka/cluster"
)

const (
	// protocolName keeps out plain consumers, and releases whose internal topics differ.
	protocolName = "rulecast-1"
	// heartbeatEvery is also how soon a member hears of a rebalance.
	heartbeatEvery   = 250 * time.Millisecond
	rebalanceTimeout = 30 * time.Second
	leaveTimeout     = 3 * time.Second
)

// Options describe a group and this instance's place in it.
type Options struct {
	Group, Instance string
	// Topic is the one whose partitions are shared.
	Topic string
	// Companions are other topics with offsets in the group. Kafka expires
	// offsets of topics to which no member subscribes.
	Companions []string
	// SessionTimeout is how long a silent member keeps its partitions.
	SessionTimeout time.Duration
}

// A Member is an instance's place in one generation of the group. Kafka
// refuses the offsets of a Member whose generation has passed.
type Member struct {
	Group, Instance, ID string
	Generation          int32
}

// Group is one instance's membership. Its methods are called one at a time.
type Group struct {
	options     Options
	coordinator cluster.Coordinator
	// A rebalance holds requests back for longer than a heartbeat may take.
	patient, prompt *cluster.Client

	memberID string
	previous []byte // the last assignment, which the next one sticks to
}

// New returns a Group that has not joined yet.
func New(config cluster.Config, options Options) *Group {
	return &Group{
		options:     options,
		coordinator: coordinatorOf(options.Group),
		patient:     cluster.NewClient(config, rebalanceTimeout+cluster.RequestTimeout),
		prompt:      cluster.NewClient(config, options.SessionTimeout/2),
	}
}

func coordinatorOf(group string) cluster.Coordinator {
	return cluster.Coordinator{Of: sarama.CoordinatorGroup, Key: group}
}

// Join joins the group, or its next generation, and waits for an assignment.
func (g *Group) Join(ctx context.Context) (Assignment, error) {
	for {
		var assignment Assignment
		err := g.patient.Retry(ctx, func() (err error) {
			assignment, err = g.join(ctx)
			return err
		})
		switch {
		case errors.Is(err, sarama.ErrUnknownMemberId):
			g.Reclaim()
		case errors.Is(err, sarama.ErrMemberIdRequired), errors.Is(err, sarama.ErrRebalanceInProgress), errors.Is(err, sarama.ErrIllegalGeneration):
		case errors.Is(err, sarama.ErrInconsistentGroupProtocol):
			return assignment, fmt.Errorf("group %s has members that are not this release of rulecast: choose another --group: %w", g.options.Group, err)
		case errors.Is(err, sarama.ErrInvalidSessionTimeout):
			return assignment, fmt.Errorf("--session-timeout is outside the brokers' group.min.session.timeout.ms and group.max.session.timeout.ms: %w", err)
		case err != nil:
			return assignment, fmt.Errorf("join group %s: %w", g.options.Group, err)
		default:
			return assignment, nil
		}
	}
}

func (g *Group) join(ctx context.Context) (Assignment, error) {
	o := &g.options
	request := &sarama.JoinGroupRequest{
		Version: 5, GroupId: o.Group, MemberId: g.memberID, GroupInstanceId: &o.Instance, ProtocolType: "consumer",
		SessionTimeout: int32(o.SessionTimeout.Milliseconds()), RebalanceTimeout: int32(rebalanceTimeout.Milliseconds()),
	}
	subscription := &sarama.ConsumerGroupMemberMetadata{Topics: append([]string{o.Topic}, o.Companions...), UserData: g.previous}
	if err := request.AddGroupProtocolMetadata(protocolName, subscription); err != nil {
		return Assignment{}, err
	}
	joined, err := cluster.CallCoordinator(ctx, g.patient, g.coordinator, (*sarama.Broker).JoinGroup, request)
	if err != nil {
		return Assignment{}, err
	}
	if joined.Err == sarama.ErrNoError || joined.Err == sarama.ErrMemberIdRequired {
		g.memberID = joined.MemberId
	}
	if err := cluster.Check(joined.Err); err != nil {
		return Assignment{}, err
	}

	sync := &sarama.SyncGroupRequest{Version: 3, GroupId: o.Group, GenerationId: joined.GenerationId, MemberId: g.memberID, GroupInstanceId: &o.Instance}
	if joined.LeaderId == g.memberID {
		if err := g.assign(ctx, joined, sync); err != nil {
			return Assignment{}, err
		}
	}
	synced, err := cluster.CallCoordinator(ctx, g.patient, g.coordinator, (*sarama.Broker).SyncGroup, sync)
	if err != nil {
		return Assignment{}, err
	}
	if err := cluster.Check(synced.Err); err != nil {
		return Assignment{}, err
	}
	return g.accept(synced, Member{o.Group, o.Instance, g.memberID, joined.GenerationId})
}

// Heartbeat keeps the member's place until ctx ends or the place is lost, and
// returns why. It calls rebalancing, maybe often, once the group wants the
// member to join again; offsets can be committed until it does.
func (g *Group) Heartbeat(ctx context.Context, m Member, rebalancing func()) error {
	request := &sarama.HeartbeatRequest{Version: 3, GroupId: m.Group, GenerationId: m.Generation, MemberId: m.ID, GroupInstanceId: &m.Instance}
	for ticks := time.Tick(heartbeatEvery); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticks:
		}
		err := g.prompt.Retry(ctx, func() error {
			response, err := cluster.CallCoordinator(ctx, g.prompt, g.coordinator, (*sarama.Broker).Heartbeat, request)
			if err != nil {
				return err
			}
			return cluster.Check(response.Err)
		})
		if errors.Is(err, sarama.ErrRebalanceInProgress) {
			rebalancing()
		} else if err != nil {
			return fmt.Errorf("heartbeat in group %s: %w", m.Group, err)
		}
	}
}

// Reclaim makes the next Join take the instance's place from whatever holds it.
func (g *Group) Reclaim() { g.memberID = "" }

// Leave gives up the instance's place, so that the others need not wait for
// its session to time out.
func (g *Group) Leave(ctx context.Context) error {
	// Without a member id, as when stopped during the first join, the name alone leaves.
	request := &sarama.LeaveGroupRequest{
		Version: 3, GroupId: g.options.Group,
		Members: []sarama.MemberIdentity{{MemberId: g.memberID, GroupInstanceId: &g.options.Instance}},
	}
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	return g.prompt.Retry(ctx, func() error {
		response, err := cluster.CallCoordinator(ctx, g.prompt, g.coordinator, (*sarama.Broker).LeaveGroup, request)
		if err != nil {
			return err
		}
		return cluster.Check(response.Err)
	})
}

// Close closes the connections.
func (g *Group) Close() {
	g.patient.Close()
	g.prompt.Close()
}
