// Package list shortens lists: it drops repeats, and words long ones for messages.
package list

import (
	"fmt"
	"slices"
	"strings"

	"gitbaton/gitops"
)

// Distinct removes repeats in place, and keeps the order.
func Distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

// Brief joins names for a message, leaving out all but the first few.
func Brief(names []string) string { return UpTo(10, names) }

// UpTo joins the first names, and counts the rest.
func UpTo(most int, names []string) string {
	return Describe(most, names, func(name string) string { return name })
}

// Describe is UpTo for items that have yet to be named. It names only those that it shows.
func Describe[Item any](most int, items []Item, name func(Item) string) string {
	names := make([]string, min(most, len(items)))
	for i := range names {
		names[i] = name(items[i])
	}
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(items)-most)
	}
	return strings.Join(names, ", ")
}

// Paths returns the path of each change.
func Paths(changes []gitops.Change) (paths []string) {
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths
}
