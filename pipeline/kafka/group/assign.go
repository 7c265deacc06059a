package group

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/IBM/sarama"
)

// An Assignment is a member's share of the topic.
type Assignment struct {
	Member
	// Partitions are in ascending order.
	Partitions []int32
	// Total is how many partitions were shared out. Once the topic has more, it is time to join again.
	Total int32
}

// assign, on the group's leader, shares out the partitions. They stay where
// they were as far as balance allows, because state is slow to move.
func (g *Group) assign(ctx context.Context, joined *sarama.JoinGroupResponse, sync *sarama.SyncGroupRequest) error {
	topic, err := g.patient.Describe(ctx, g.options.Topic)
	if err != nil {
		return err
	}
	var partitions []int32
	for i := range topic.Len() {
		partitions = append(partitions, i)
	}
	members, err := joined.GetMembers()
	if err != nil {
		return err
	}
	for id, member := range members {
		member.Topics = []string{topic.Name}
		members[id] = member
	}

	sticky := sarama.NewBalanceStrategySticky()
	plan, err := sticky.Plan(members, map[string][]int32{topic.Name: partitions})
	if err != nil {
		return err
	}
	for id := range members {
		share := map[string][]int32{topic.Name: plan[id][topic.Name]}
		memo, err := sticky.AssignmentData(id, share, joined.GenerationId)
		if err != nil {
			return err
		}
		data := append(binary.BigEndian.AppendUint32(nil, uint32(topic.Len())), memo...)
		if err := sync.AddGroupAssignmentMember(id, &sarama.ConsumerGroupMemberAssignment{Topics: share, UserData: data}); err != nil {
			return err
		}
	}
	return nil
}

// accept reads what assign wrote for this member.
func (g *Group) accept(synced *sarama.SyncGroupResponse, member Member) (Assignment, error) {
	if len(synced.MemberAssignment) == 0 { // the leader's plan did not know this member yet
		return Assignment{}, sarama.ErrRebalanceInProgress
	}
	share, err := synced.GetMemberAssignment()
	if err != nil {
		return Assignment{}, err
	}
	partitions, ok := share.Topics[g.options.Topic]
	if !ok || len(share.UserData) < 4 {
		return Assignment{}, fmt.Errorf("its other members do not read %s: give each pipeline its own --group", g.options.Topic)
	}
	g.previous = share.UserData[4:]
	slices.Sort(partitions)
	return Assignment{member, partitions, int32(binary.BigEndian.Uint32(share.UserData))}, nil
}
