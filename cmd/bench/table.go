package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// row is every contender's result for one workload.
type row struct {
	workload workload
	results  []result
}

// table is Markdown, with the columns from the left-th on aligned right.
func table(left int, head []string, lines [][]string) string {
	rule := slices.Concat(slices.Repeat([]string{"---"}, left), slices.Repeat([]string{"---:"}, len(head)-left))
	var text strings.Builder
	for _, cells := range slices.Concat([][]string{head, rule}, lines) {
		text.WriteString("| " + strings.Join(cells, " | ") + " |\n")
	}
	return text.String()
}

func duration(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

// amount leaves the cell empty for what does not apply or was not measured.
func amount(format string, n float64) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(format, n)
}

func mebibytes(n uint64) string { return amount("%.0f MiB", float64(n)/(1<<20)) }

func kilobytes(n int) string { return amount("%.0f KB", float64(n)/1000) }

func figures(rows []row) string {
	var lines [][]string
	for _, r := range rows {
		title := r.workload.title
		for _, result := range r.results {
			warm := result.warm
			lines = append(lines, []string{
				title, result.contender.title(), duration(warm.wall), duration(result.first.wall), duration(warm.cpu),
				mebibytes(warm.memory.all), mebibytes(warm.memory.own),
				amount("%.0f", float64(warm.requests)), kilobytes(warm.bytes), kilobytes(warm.messageBytes),
			})
			title = ""
		}
	}
	return table(2, []string{"work", "by", "time", "first run", "CPU", "peak memory", "without files", "requests", "sent", "without tools"}, lines)
}

// ratios sets git-baton against whichever peer is better in each cell.
func ratios(rows []row) string {
	measures := []func(result) float64{
		func(r result) float64 { return r.warm.wall.Seconds() },
		func(r result) float64 { return r.first.wall.Seconds() },
		func(r result) float64 { return float64(r.warm.memory.all) },
		func(r result) float64 { return float64(r.warm.memory.own) },
		func(r result) float64 { return float64(r.warm.requests) },
		func(r result) float64 { return float64(r.warm.bytes) },
		func(r result) float64 { return float64(r.warm.messageBytes) },
	}
	var lines [][]string
	for _, r := range rows {
		line := []string{r.workload.title}
		for _, measure := range measures {
			var ours float64
			var theirs []float64
			for _, result := range r.results {
				switch result.contender.(type) {
				case *baton:
					ours = measure(result)
				case *peer:
					theirs = append(theirs, measure(result))
				}
			}
			if ours == 0 || len(theirs) == 0 {
				line = append(line, "")
			} else {
				line = append(line, amount("%.1f×", slices.Min(theirs)/ours))
			}
		}
		if line[1] != "" {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return "\nThe better peer's figure, divided by git-baton's:\n\n" + table(1, []string{"work", "time", "first run", "peak memory", "without files", "requests", "sent", "without tools"}, lines)
}
