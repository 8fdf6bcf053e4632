package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// filterFlags choose the runs of log and cost.
func filterFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "agent", Usage: "only runs with a step of `AGENT`"},
		&cli.StringFlag{Name: "branch", Usage: "only runs made for `BRANCH`"},
		&cli.StringFlag{Name: "status", Usage: "only runs in `STATE`: running, paused, done, incomplete, blocked, failed or stopped"},
		&cli.StringFlag{Name: "since", Usage: "only runs started since `WHEN`: 2027-01-31, today, yesterday, 12h, 7d, 2w"},
		&cli.StringFlag{Name: "until", Usage: "only runs started until `WHEN`; a day counts whole"},
		&cli.StringFlag{Name: "path", Usage: "only runs that changed `PATH`: a file, a folder or a glob"},
	}
}

func filterOf(c *cli.Context, repo *gitops.Repo) (filter audit.Filter, err error) {
	filter = audit.Filter{Agent: c.String("agent"), Branch: gitops.Ref(c.String("branch")).Short(), Status: trail.Status(c.String("status"))}
	if !slices.Contains([]trail.Status{"", trail.Running, trail.Paused, trail.Done, trail.Incomplete, trail.Blocked, trail.Failed, trail.Stopped}, filter.Status) {
		return filter, fmt.Errorf("--status %q: a run is running, paused, done, incomplete, blocked, failed or stopped", filter.Status)
	}
	if filter.Since, _, err = period(c.String("since"), time.Now()); err != nil {
		return filter, fmt.Errorf("--since %w", err)
	}
	if _, filter.Until, err = period(c.String("until"), time.Now()); err != nil {
		return filter, fmt.Errorf("--until %w", err)
	}
	if c.IsSet("path") {
		filter.Path, err = pathFromRoot(repo, c.String("path"))
	}
	return filter, err
}

// period returns the start and end of a day, or twice the same moment.
func period(text string, now time.Time) (start, end time.Time, err error) {
	day := strings.ToLower(strings.TrimSpace(text))
	switch day {
	case "":
		return start, end, nil
	case "0":
		return now, now, nil
	case "today":
		day = now.Format(time.DateOnly)
	case "yesterday":
		day = now.AddDate(0, 0, -1).Format(time.DateOnly)
	}
	if start, err = time.ParseInLocation(time.DateOnly, day, now.Location()); err == nil {
		return start, start.AddDate(0, 0, 1), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04"} {
		if start, err = time.ParseInLocation(layout, text, now.Location()); err == nil {
			return start, start, nil
		}
	}
	// Git's own "2 weeks ago" and "2.weeks" are what people type.
	words := strings.TrimLeft(day, "0123456789")
	count, err := strconv.ParseUint(strings.TrimSuffix(day, words), 10, 13)
	unit := strings.Trim(strings.TrimSuffix(words, "ago"), " .")
	for name, length := range map[string]time.Duration{"seconds": time.Second, "minutes": time.Minute, "hours": time.Hour, "days": 24 * time.Hour, "weeks": 7 * 24 * time.Hour} {
		if err == nil && unit != "" && strings.HasPrefix(name, unit) {
			start = now.Add(-time.Duration(count) * length)
			return start, start, nil
		}
	}
	return start, end, fmt.Errorf("%q is not a time; give a day (2027-01-31, today, yesterday) or an age (30m, 12h, 7d, 2w)", text)
}
