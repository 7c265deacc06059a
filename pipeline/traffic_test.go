package pipeline_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTrafficKeepsNoTypeThatIsTooLongForARule(t *testing.T) {
	longest := strings.Repeat("😀", 64)
	input := `{"ts":1,"type":"` + longest + `"}` + "\n" + `{"ts":1,"type":"` + longest + `!"}`
	_, traffic := judge(t, newSet(t), strings.NewReader(input), 1, 1)
	require.True(t, traffic.SawType(longest))
	require.False(t, traffic.SawType(longest+"!"))
}
