package main

import (
	"testing"
	"time"
)

func FuzzPeriod(f *testing.F) {
	for _, text := range []string{"", "0", "yesterday", "2027-01-31", "2027-01-31 10:00", "2.weeks.ago", "8191w", "99999d", "3 months"} {
		f.Add(text)
	}
	now := time.Date(2027, 2, 1, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		start, end, err := period(text, now)
		if length := end.Sub(start); err == nil && length != 0 && length != 24*time.Hour {
			t.Errorf("%q is from %s to %s, which is neither a moment nor a day", text, start, end)
		}
	})
}
