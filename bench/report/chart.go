package report

import (
	"bytes"
	"fmt"
	"html"
)

// The chart's layout, in pixels.
const (
	chartWidth  = 800
	barsLeft    = 262
	longestBar  = 330
	barHeight   = 13
	rowHeight   = 40
	chartMargin = 16
)

// The chart has a background of its own, so it is legible even where a page's theme is not the system's.
const chartStyle = `<style>
svg { --paper: #ffffff; --ink: #1f2328; --faint: #59636e; --own: #0969da; --theirs: #9aa4af; font: 13px system-ui, sans-serif }
@media (prefers-color-scheme: dark) { svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --own: #4493f8; --theirs: #656c76 } }
text { fill: var(--ink); dominant-baseline: central }
.paper { fill: var(--paper) } .own { fill: var(--own) } .theirs { fill: var(--theirs) }
.figure { fill: var(--faint); font-size: 12px } .strong { font-weight: 600 } .right { text-anchor: end }
</style>
`

// Chart draws each comparison as a pair of bars, in SVG. Each pair has its own linear scale, from zero.
func Chart(results []Result) []byte {
	var body bytes.Buffer
	text := func(x, y int, class, words string) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" class=%q>%s</text>\n", x, y, class, html.EscapeString(words))
	}
	y, heading := chartMargin, ""
	for _, c := range comparisons(results) {
		if next := map[bool]string{false: "More is better", true: "Less is better"}[c.lowerIsBetter]; next != heading {
			text(chartMargin, y+barHeight/2, "figure strong", next)
			y, heading = y+2*barHeight, next
		}
		bar := func(y int, class string, figure float64, whose string) {
			length := max(1, int(longestBar*figure/max(c.own, c.theirs)))
			fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" class=%q/>\n", barsLeft, y, length, barHeight, class)
			text(barsLeft+length+6, y+barHeight/2, "figure", Number(figure, c.decimals)+" "+whose)
		}
		text(chartMargin, y+barHeight, "", c.title)
		bar(y, "own", c.own, "Baton")
		bar(y+barHeight+2, "theirs", c.theirs, c.rival)
		text(chartWidth-chartMargin, y+barHeight, "strong right", c.ratio())
		y += rowHeight
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>Baton beside its peers</title>
%[3]s<rect width="100%%" height="100%%" rx="6" class="paper"/>
%[4]s</svg>
`, chartWidth, y+chartMargin/2, chartStyle, &body)
}
