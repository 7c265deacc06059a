// Package statuspage shows the rules, their history and the instances in a browser.
//
// The page only reads, has no script and loads nothing from elsewhere. Users' text stays text.
// Its size does not grow with the number of rules, and it still answers while MySQL is away.
package statuspage

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"rulecast/pipeline"
	"rulecast/ruleset/audit"
	"rulecast/ruleset/feed"
)

const (
	rulesShown   = 50
	batchesShown = 10
	changesShown = 10
	queryTimeout = 10 * time.Second

	policy = "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'"
)

//go:embed page.html style.css
var files embed.FS

var layout = template.Must(template.New("page.html").Funcs(formats).ParseFS(files, "page.html"))

// A Page is the status page of one instance.
type Page struct {
	feed    *feed.Feed
	traffic *pipeline.Traffic
	reader  *audit.Reader
	rates   rates
}

// New returns a Page. Its plots stay empty unless Run runs.
func New(rules *feed.Feed, traffic *pipeline.Traffic, reader *audit.Reader) *Page {
	return &Page{feed: rules, traffic: traffic, reader: reader}
}

// Run samples the rules' hits until ctx ends.
func (p *Page) Run(ctx context.Context) {
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			p.rates.sample(p.feed.Current())
		}
	}
}

// Handler serves the page at /.
func (p *Page) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", p.serve)
	mux.HandleFunc("/style.css", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "style.css") })
	return mux
}

// A view is all that one answer shows.
type view struct {
	audit.Status
	Batches []audit.Batch
	Plots   map[string]plot
	Health  feed.Health
	Totals  pipeline.Totals
	Failure error // of MySQL
	Now     time.Time

	Query                   url.Values
	AllStates               []audit.State
	MoreRules, OlderBatches string // links
}

func (p *Page) serve(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), queryTimeout)
	defer cancel()
	v := &view{Health: p.feed.Health(), Totals: p.traffic.Totals(), Now: time.Now(), Query: r.URL.Query(), AllStates: audit.States}
	v.Failure = p.read(ctx, v)

	var html bytes.Buffer
	if err := layout.Execute(&html, v); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cache-Control", "no-store")
	_, _ = html.WriteTo(w) // a browser that has left needs no telling
}

func (p *Page) read(ctx context.Context, v *view) (err error) {
	v.Status, err = p.reader.Status(ctx, audit.RuleFilter{
		After: v.Query.Get("after"), Search: v.Query.Get("search"), State: audit.State(v.Query.Get("state")),
		Troubled: v.Query.Has("troubled"), Limit: rulesShown,
	})
	if err != nil {
		return err
	}
	if len(v.Rules) == rulesShown {
		v.MoreRules = v.link("after", v.Rules[rulesShown-1].ID)
	}
	v.Plots = map[string]plot{}
	for _, rule := range v.Rules {
		v.Plots[rule.ID] = p.rates.plot(p.feed.Current(), rule.ID)
	}

	before, _ := strconv.ParseInt(v.Query.Get("before"), 10, 64) // else from the newest
	v.Batches, err = p.reader.Batches(ctx, audit.BatchFilter{Rule: v.Query.Get("rule"), Before: before, Limit: batchesShown, Changes: changesShown})
	if len(v.Batches) == batchesShown && v.Batches[batchesShown-1].ID > 1 {
		v.OlderBatches = v.link("before", strconv.FormatInt(v.Batches[batchesShown-1].ID, 10))
	}
	return err
}

// link returns this view's address with one parameter changed.
func (v *view) link(name, value string) string {
	query := url.Values{name: {value}}
	for other, values := range v.Query {
		if other != name {
			query[other] = values
		}
	}
	return "?" + query.Encode()
}
