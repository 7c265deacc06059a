package condition

import (
	"strings"

	"rulecast/internal/event"
)

func cast(c call) term {
	operand, to := c.args[0], c.node.Type
	switch to.Name {
	case "SIGNED", "UNSIGNED":
		return castInteger(operand, to.Name == "SIGNED")
	case "DECIMAL":
		nines := strings.Repeat("9", to.Length-to.Places) + "." + strings.Repeat("9", to.Places)
		low, _ := event.FromText("-" + nines).Number()
		high, _ := event.FromText(nines).Number()
		return operand.rounded(to.Places, event.HalfAwayFromZero).within(low, high)
	case "DOUBLE":
		return operand.asNumber()
	case "CHAR":
		if to.Length < 0 {
			return operand.asText()
		}
		length := to.Length
		return operand.asText().then(textual, func(_ *Env, v event.Value) event.Value {
			return event.FromText(firstRunes(v.String(), length))
		})
	case "DATE":
		return dateOf(c)
	case "DATETIME":
		return c.asDatetime(operand, to.Places)
	case "TIME":
		return c.asClock(operand, to.Places)
	default:
		return parseJSON(operand)
	}
}
