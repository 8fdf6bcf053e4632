package trail

import (
	"fmt"
	"strings"
)

// Refusal is an operation that was declined, having changed nothing.
type Refusal struct {
	Reason string   `json:"error"`
	Paths  []string `json:"paths,omitempty"`
	// Remedy is the way out.
	Remedy string `json:"remedy"`
}

func (r *Refusal) Error() string {
	const mostPaths = 20
	lines := []string{r.Reason}
	for _, name := range r.Paths[:min(len(r.Paths), mostPaths)] {
		lines = append(lines, "  "+name)
	}
	if more := len(r.Paths) - mostPaths; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	return strings.Join(append(lines, r.Remedy), "\n")
}
