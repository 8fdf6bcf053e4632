package ui

import (
	"slices"

	"github.com/dustin/go-humanize"

	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/share"
	"gitbaton/chains/trail"
)

// shardTable prints a line for each shard, once any has started.
func shardTable(s *Stream, shards []share.Progress) {
	if !slices.ContainsFunc(shards, func(shard share.Progress) bool { return shard.Status != trail.Pending && shard.Items > 0 }) {
		return
	}
	rows := make([]Row, len(shards))
	for i, shard := range shards {
		items := Sprintf("%d/%d done", shard.Done, shard.Items)
		if shard.Failed > 0 {
			items += ", " + s.Red(string(Sprintf("%d failed", shard.Failed)))
		}
		rows[i] = Row{
			Sprintf("  %s shard %s", s.Mark(shard.Status), shard.Shard), s.Status(shard.Status), items,
			Sprintf("%s of %s", Cost(audit.Usage{Cost: &shard.Spent}), Cost(audit.Usage{Cost: &shard.Cap})),
		}
		if !shard.Seen.IsZero() {
			rows[i] = append(rows[i], s.Faint(joinSome(", ", shard.Host, humanize.Time(shard.Seen))))
		}
	}
	s.Table(rows)
}

// awaitsShards reports whether a run that is not running has shards with items to do.
func awaitsShards(run audit.Summary) bool {
	return run.Status != trail.Running && slices.ContainsFunc(run.Shards, share.Progress.Open)
}

// ShardCommands prints the command of each shard that has items to do, and nothing
// else on out, so that an engine can read them from a pipe.
func ShardCommands(heading, out *Stream, run audit.Summary) {
	if !awaitsShards(run) {
		return
	}
	heading.Printf("Run each of these in a clone, on any machine:\n")
	for _, shard := range run.Shards {
		if shard.Open() {
			out.Printf("%s\n", shard.Command)
		}
	}
}

// Worked prints how a worker ended.
func (s *Stream) Worked(worked engine.Worked) {
	if worked.Withdrawn {
		s.Printf("%s %s waits for no more items, so shard %s has nothing to do\n", s.Mark(worked.Status), worked.ID, worked.Shard)
		return
	}
	counts := string(Sprintf("%d of %s done", worked.Done, Count(worked.Items, "item")))
	if worked.Earlier > 0 {
		counts += string(Sprintf(" (%d by earlier work)", worked.Earlier))
	}
	if len(worked.Failed) > 0 {
		counts += string(Sprintf(", %d failed", len(worked.Failed)))
	}
	s.Printf("%s %s shard %s %s: %s, %s, %s\n", s.Mark(worked.Status), worked.ID, worked.Shard, s.Status(worked.Status), counts, Tokens(worked.Usage), Cost(worked.Usage))
	if worked.Error != nil {
		s.Printf("%s\n", indented(s.wrap(*worked.Error, 2)))
	}
}
