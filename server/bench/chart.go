package main

import (
	"fmt"
	"html"
	"strings"
	"time"
)

// panel is one contest in the chart, with a scale of its own.
type panel struct {
	title string
	bars  []bar
}

type bar struct {
	who  *contender
	rate float64
	p99  time.Duration
}

// The chart paints its own background, because a page's theme may differ from the system's.
const chartStyle = `<style>
svg { font: 13px system-ui, sans-serif; }
.page { fill: #fff; } text { fill: #1f2328; } .title { font-weight: 600; font-size: 14px; } .faint { fill: #59636e; }
.ours { fill: #0969da; } .peer { fill: #8c959f; } .ceiling { fill: none; stroke: #8c959f; stroke-dasharray: 4 3; }
@media (prefers-color-scheme: dark) {
  .page { fill: #0d1117; } text { fill: #f0f6fc; } .faint { fill: #9198a1; } .ours { fill: #4493f8; } .peer { fill: #656c76; }
}
</style>`

func chart(panels []panel) string {
	const width, left, longest, step = 760, 190, 380, 26
	var shapes strings.Builder
	y := 0
	for _, p := range panels {
		y += 30
		fmt.Fprintf(&shapes, `<text class="title" x="16" y="%d">%s <tspan class="faint" font-weight="400">· events a second</tspan></text>`+"\n", y, html.EscapeString(p.title))
		fastest := quantile(each(p.bars, func(b bar) float64 { return b.rate }), 1)
		for _, b := range p.bars {
			y += step
			class, length := "peer", longest*b.rate/fastest
			if b.who == ceiling {
				class = "ceiling"
			} else if b.who.open == nil {
				class = "ours"
			}
			fmt.Fprintf(&shapes, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-10, y, html.EscapeString(b.who.name))
			fmt.Fprintf(&shapes, `<rect class="%s" x="%d" y="%d" width="%.1f" height="18" rx="2"/>`, class, left, y-14, length)
			fmt.Fprintf(&shapes, `<text x="%.1f" y="%d">%s<tspan class="faint" dx="8">p99 %s</tspan></text>`+"\n", left+length+8, y, whole(b.rate), short(b.p99))
		}
		y += 12
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>Deliveries a second, by receiver</title>
%[3]s
<rect class="page" width="%[1]d" height="%[2]d" rx="6"/>
%[4]s</svg>
`, width, y+10, chartStyle, shapes.String())
}
