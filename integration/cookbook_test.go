package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"rulecast/integration/harness"
)

var sqlBlock = regexp.MustCompile("(?s)```sql\n(.*?)```")

// cookbookRecipes returns the SQL of each section of the page, by the section's anchor.
func cookbookRecipes(t *testing.T) map[string]string {
	page, err := os.ReadFile("../docs/cookbook.md")
	require.NoError(t, err)
	recipes := map[string]string{}
	for _, section := range strings.Split(string(page), "\n## ")[1:] {
		title, _, _ := strings.Cut(section, "\n")
		anchor := strings.ReplaceAll(strings.ToLower(title), " ", "-")
		require.Contains(t, string(page), "(#"+anchor+")", "the table of contents lacks a recipe")
		for _, block := range sqlBlock.FindAllStringSubmatch(section, -1) {
			recipes[anchor] += block[1]
		}
	}
	require.NotEmpty(t, recipes)
	return recipes
}

// blockedSheet is as a spreadsheet saves it: a BOM, CRLF, quotes, stray spaces, empty cells and empty rows.
const blockedSheet = "\uFEFFdevice,reason,expiry\r\n" +
	"d1,\"stolen, twice\",\r\n" +
	" d2 ,chargeback,2027-01-02 00:00:00\r\n" +
	",,\r\n" +
	"\r\n" +
	"00042\u00a0,,"

// TestCookbook runs each recipe's SQL, then the scenario that checks what the recipe claims.
func TestCookbook(t *testing.T) {
	for anchor, recipe := range cookbookRecipes(t) {
		t.Run(anchor, func(t *testing.T) {
			t.Parallel()
			site := harness.New(t)
			if strings.Contains(recipe, "LOCAL INFILE") {
				sheet := site.File(blockedSheet)
				mysql.RegisterLocalFile(sheet)
				recipe = "SET GLOBAL local_infile = ON, SESSION time_zone = '+00:00';" + strings.ReplaceAll(recipe, "blocked.csv", sheet)
				site.MustExec(recipe) // The recipe is also for replacing the list, so it runs twice.
			}
			site.MustExec(recipe)
			runScenario(t, site, filepath.Join("testdata/cookbook", anchor))
		})
	}
}

func TestFeatureFlagPassesATenthAndKeepsItAsItWidens(t *testing.T) {
	t.Parallel()
	site := harness.New(t)
	site.MustExec(cookbookRecipes(t)["feature-flag"])
	events := make([]string, 5000)
	for user := range events {
		events[user] = fmt.Sprintf(`{"ts":1798761600,"user_id":%d}`, user)
	}
	passing := func() (users []string) {
		for _, tagged := range site.Replay(events).Tagged {
			users = append(users, fmt.Sprint(harness.Parse[struct {
				User int `json:"user_id"`
			}](t, tagged.Raw).User))
		}
		return users
	}

	tenth := passing()
	require.InEpsilon(t, len(events)/10, len(tenth), 0.15)
	require.Equal(t, site.Strings(`
		WITH RECURSIVE hundred (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM hundred WHERE n < 99)
		SELECT a.n * 100 + b.n AS id FROM hundred a, hundred b
		HAVING id < 5000 AND NOT CRC32(CONCAT('beta-gate:', id)) % 10000 < 90 * 100 ORDER BY id`), tenth)

	site.MustExec("UPDATE rules SET rollout_percent = 50 WHERE id = 'beta-gate'")
	half := passing()
	require.InEpsilon(t, len(events)/2, len(half), 0.1)
	require.Subset(t, half, tenth)
}
