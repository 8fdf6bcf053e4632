package ui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"gitbaton/chains"
	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

// The picture's measures, in pixels, and its bounds.
const (
	boxWidth, boxHeight = 170, 68
	columnGap, rowGap   = 32, 14
	bandGap, margin     = 44, 18
	stagesPerBand       = 5
	boxesPerStage       = 6
)

// picture is a run drawn left to right, in bands that wrap as lines of text do.
type picture struct {
	Width, Height int
	Boxes         []box
	// Edges are SVG paths.
	Edges []string
}

type box struct {
	X, Y                     int
	Step, Name, Title, Notes string
	Status                   trail.Status
}

// stagesOf gathers the steps that ran side by side. A child is drawn as part
// of its parent.
func stagesOf(steps []audit.StepDetails) (stages [][]box) {
	previous, children := chains.Position(""), 0
	for _, step := range steps {
		position := step.ID.Position()
		if position.Has(chains.Child) {
			children++
			continue
		}
		b := box{Step: string(step.ID), Name: string(step.ID), Title: cmp.Or(step.Title, string(step.Status)), Status: stepTone(step), Notes: boxNotes(step, children)}
		b.Name, b.Title, b.Notes = ansi.Truncate(b.Name, 18, "…"), ansi.Truncate(b.Title, 23, "…"), ansi.Truncate(b.Notes, 22, "…")
		group := position
		if step.ID.Position().Depth() > 0 && !position.Has(chains.Merging) {
			group = position.Parent().In(chains.Declared, 0)
		}
		if group != previous || len(stages) == 0 {
			stages = append(stages, nil)
		}
		stages[len(stages)-1], previous, children = append(stages[len(stages)-1], b), group, 0
	}
	for i, stage := range stages {
		if len(stage) > boxesPerStage {
			rest := stage[boxesPerStage-1:]
			worst := rest[max(0, slices.IndexFunc(rest, func(b box) bool { return b.Status != trail.Done }))]
			stages[i] = append(stage[:boxesPerStage-1], box{Step: worst.Step, Name: fmt.Sprintf("and %d more", len(rest)), Title: "side by side", Status: worst.Status})
		}
	}
	return stages
}

func boxNotes(step audit.StepDetails, children int) string {
	notes := versionNames(step.Wrote, false)
	if len(step.Changed) > 0 {
		notes = append(notes, Count(len(step.Changed), "file"))
	}
	if children > 0 {
		notes = slices.Insert(notes, 0, fmt.Sprintf("delegated %d", children))
	}
	if state := stepState(step); state != "" && step.Title != "" {
		notes = slices.Insert(notes, 0, state)
	}
	return joinFacts(notes...)
}

func pictureOf(steps []audit.StepDetails) picture {
	const pitch = boxWidth + columnGap
	stages, top := stagesOf(steps), 2
	// The page scales the picture to its width, so a short chain leaves room.
	p := picture{Width: min(max(len(stages), stagesPerBand-1), stagesPerBand)*pitch - columnGap + 2*margin}
	height := func(stage []box) int { return len(stage)*(boxHeight+rowGap) - rowGap }
	// Edges between two stages meet at a hub in the gap between them.
	curve := func(x1, y1, x2, y2 int) {
		p.Edges = append(p.Edges, fmt.Sprintf("M%d %dC%d %d %d %d %d %d", x1, y1, (x1+x2)/2, y1, (x1+x2)/2, y2, x2, y2))
	}
	done, lastX, lastY := 0, 0, 0
	for band := range slices.Chunk(stages, stagesPerBand) {
		tallest := height(slices.MaxFunc(band, func(a, b []box) int { return len(a) - len(b) }))
		middle := top + tallest/2
		if done > 0 {
			p.Edges = append(p.Edges, fmt.Sprintf("M%d %dV%dH%dV%d", lastX, lastY, top-bandGap/2, margin-columnGap/2, middle))
		}
		for column, stage := range band {
			x := margin + column*pitch
			for row, b := range stage {
				b.X, b.Y = x, middle-height(stage)/2+row*(boxHeight+rowGap)
				p.Boxes = append(p.Boxes, b)
				if done > 0 {
					curve(x-columnGap/2, middle, x, b.Y+boxHeight/2)
				}
				if done < len(stages)-1 {
					curve(x+boxWidth, b.Y+boxHeight/2, x+boxWidth+columnGap/2, middle)
				}
			}
			done, lastX, lastY = done+1, x+boxWidth+columnGap/2, middle
		}
		p.Height, top = top+tallest+2, top+tallest+bandGap
	}
	return p
}
