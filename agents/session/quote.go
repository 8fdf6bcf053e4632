package session

import (
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/models"
)

// The bounds of what Quote returns, in bytes.
const (
	maxQuoted     = 64 << 10
	maxQuotedText = 16 << 10
	maxQuotedTool = 1500
)

// Quote renders a conversation as text for an agent that forks it. It has
// no reasoning, which belongs to one provider. Of a long one it keeps the
// opening message and the latest, and says what it left out.
func Quote(messages []models.Message) string {
	var quotes []string
	for _, m := range messages {
		if q := quoteMessage(m); q != "" {
			quotes = append(quotes, q)
		}
	}
	if len(quotes) == 0 {
		return ""
	}
	room, from := maxQuoted-len(quotes[0]), len(quotes)
	for from > 1 && len(quotes[from-1]) < room {
		from--
		room -= len(quotes[from]) + len("\n\n")
	}
	if from > 1 {
		quotes = slices.Replace(quotes, 1, from, fmt.Sprintf("[%d messages left out]", from-1))
	}
	return strings.Join(quotes, "\n\n")
}

func quoteMessage(m models.Message) string {
	text := strings.TrimSpace(m.Text())
	if m.Role == models.Assistant {
		text = strings.TrimSpace(m.Answer())
	}
	if m.Role == models.ToolResult {
		return fmt.Sprintf("[result of %s]\n%s", m.ToolName, clip(text, maxQuotedTool))
	}
	for _, call := range m.Calls() {
		text += fmt.Sprintf("\n[calls %s %s]", call.Name, clip(call.Args, maxQuotedTool))
	}
	if text == "" {
		return ""
	}
	speaker := "[user]\n"
	if m.Role == models.Assistant {
		speaker = "[assistant]\n"
	}
	return speaker + clip(strings.TrimSpace(text), maxQuotedText)
}

func clip(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return fmt.Sprintf("%s [%d more bytes]", strings.ToValidUTF8(text[:n], ""), len(text)-n)
}
