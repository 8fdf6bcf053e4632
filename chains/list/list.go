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
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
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
