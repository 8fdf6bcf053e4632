package models

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"
)

var (
	// ErrOverflow means that the conversation no longer fits the model's context.
	ErrOverflow = errors.New("the conversation is too long for the model")
	// ErrUnavailable means that this model will not answer and a fallback might:
	// a refused key, no quota, an unknown model, or retries that ran out.
	ErrUnavailable = errors.New("the model is unavailable")

	errConnection = errors.New("the connection failed")
	errCut        = errors.New("the stream ended before the reply did")
	errEmpty      = errors.New("the reply was empty")
)

// remedy is what can be done about a failed attempt.
type remedy int

const (
	tryAgain      remedy = iota
	backOff              // the provider is busy: everyone waits, then tries again
	dropThinking         // the model does not take the level that it was given
	dropReasoning        // the provider no longer accepts reasoning that it signed
	fallBack
	compact
	giveUp
)

// lack is what a request failed for want of, where another model is the way out.
type lack int

const (
	modelGone    lack = iota + 1
	modelQuota        // the key has no quota for this model, and may have for others
	accountQuota      // the key has none left at all
)

// failure is a failed attempt and its remedy.
type failure struct {
	remedy  remedy
	message string
	// status is that of the HTTP response, if it was an error's.
	status int
	// retryAfter is the wait that the provider asked for, if it did.
	retryAfter time.Duration
	lack       lack
	// advice follows the provider's words, which may be cut short.
	advice string
}

// blamesImages reports whether the provider's words are about an image. Its status
// says nothing: for a model that takes none, servers answer 400, 404 or 500.
func (f *failure) blamesImages() bool {
	limited := f.remedy == compact || f.lack == modelQuota || f.status == http.StatusTooManyRequests
	return !limited && containsAny(strings.ToLower(f.message), "image", "multimodal", "multi-modal")
}

func (f *failure) Error() string { return f.message }

func (f *failure) Is(target error) bool {
	return target == ErrOverflow && f.remedy == compact || target == ErrUnavailable && f.remedy <= fallBack
}

// declined is a reply that the provider ended for a reason of its own.
func declined(reason, explanation string) error {
	if explanation != "" {
		reason += ": " + explanation
	}
	return &failure{remedy: fallBack, message: "the provider stopped the reply: " + reason}
}

// brokenOff is a reply that ended by a fault that another attempt may not meet.
func brokenOff(reason string) error {
	return &failure{remedy: tryAgain, message: "the provider broke off the reply: " + reason}
}

// What providers say when a model or a quota is lacking.
const (
	saysGone    = `(unknown|invalid|unsupported|no such|not a valid).model|model.{0,80}(not.found|not.exist|decommissioned|not available|no longer|retired)`
	saysNoQuota = `insufficient.(quota|balance|credit|funds)|credit balance|out of credit|exceeded your current quota|(no|out of) quota|(usage|spend(ing)?) limit`
	// Google asks for a wait even where the limit is 0, and no wait can help.
	saysZeroQuota = `quota.*\blimit: 0\b`
	saysPerMinute = `tokens per min|rate_limit_exceeded`
)

func mentions(body, pattern string) bool {
	return regexp.MustCompile("(?is)" + pattern).MatchString(body)
}

// newFailure reads a provider's error; status is 0 within a stream.
func newFailure(status int, body, message string) *failure {
	f := &failure{remedy: diagnose(status, body), message: message, status: status}
	switch {
	case status == http.StatusRequestEntityTooLarge && f.remedy == backOff:
		f.advice = "; this is the key's limit on tokens per minute, which may count the reply's too: lower the model's maxTokens under modelOverrides in models.json, or raise the limit"
	case f.remedy != fallBack, status == http.StatusUnauthorized:
	case mentions(body, saysZeroQuota):
		f.lack, f.advice = modelQuota, "; the key has no quota for this model"
	case status == http.StatusPaymentRequired, mentions(body, saysNoQuota):
		f.lack = accountQuota
	case mentions(body, saysGone), status == http.StatusGone, status == http.StatusNotFound && mentions(body, `model|no endpoints`):
		f.lack = modelGone
	}
	return f
}

// diagnose finds the remedy for a provider's error; status is 0 within a stream.
// Providers agree on neither statuses nor codes, so their words count too.
func diagnose(status int, body string) remedy {
	says := func(pattern string) bool { return mentions(body, pattern) }
	limited := status == http.StatusTooManyRequests || says(`rate.?limit|too many requests`)
	switch {
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, status == http.StatusForbidden, status == http.StatusNotFound,
		status == http.StatusGone, says(saysZeroQuota):
		return fallBack
	// Google words a limit per minute as OpenAI does an empty account, but says when to return.
	case says(saysNoQuota) && !says(`retryDelay`):
		return fallBack
	case status == http.StatusRequestEntityTooLarge && says(saysPerMinute): // Groq's rate limit
		return backOff
	case status == http.StatusRequestEntityTooLarge,
		!limited && says(`context.(length|window|size|limit)|(prompt|input|request).{0,20}too.(long|large)|maximum (prompt|allowed input) length|`+
			`input token count|token limit|too many tokens|reduce the length|prompt exceeds|range of input length|`+
			`request_too_large|body exceeds \d+ bytes|token count of \d+ exceeds`):
		return compact
	case limited, status >= 500, status == 0 && says(`overloaded`):
		return backOff
	case says(`api.key|` + saysGone):
		return fallBack
	case status == 0, status == http.StatusRequestTimeout, status == http.StatusConflict, says(`tool_use_failed`):
		return tryAgain
	case says(`thinking.{0,20}block|thought.signature|encrypted.content`) && says(`invalid|corrupt|bound to|mismatch|not be (verified|modified)`):
		return dropReasoning
	case says(`reasoning|thinking|effort`) && says(`not.support|unsupported|unrecognized|cannot be disabled|mandatory|only works in`):
		return dropThinking
	}
	return giveUp
}

// httpFailure turns an HTTP error into a failure.
func httpFailure(status int, header http.Header, body string) *failure {
	f := newFailure(status, body, fmt.Sprintf("HTTP %d: %s", status, errorMessage(body)))
	if status == http.StatusUnauthorized {
		f.message += " (check the provider's key)"
	}
	asked := header.Get("Retry-After")
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		f.retryAfter = milliseconds(ms)
	} else if seconds, err := strconv.ParseFloat(asked, 64); err == nil {
		f.retryAfter = milliseconds(seconds * 1000)
	} else if at, err := http.ParseTime(asked); err == nil {
		f.retryAfter = time.Until(at)
	} else if delay, err := time.ParseDuration(gjson.Get(body, "error.details.#(retryDelay).retryDelay").String()); err == nil {
		f.retryAfter = delay
	}
	return f
}

// isError reports whether JSON that came with a good status is an error all the same.
func isError(data string) bool {
	found := gjson.Get(data, "error")
	return found.IsObject() || found.Str != "" || gjson.Get(data, "type").Str == "error"
}

// streamFailure turns an error that came with a good status into a failure.
func streamFailure(data string) *failure {
	// The rest of a chunk names the model and may hold its text, which would mislead diagnose.
	detail := cmp.Or(gjson.Get(data, "error").String(), data)
	return newFailure(0, detail, "the provider reported an error: "+errorMessage(data))
}

// errorMessage finds the message in an error's body.
func errorMessage(body string) string {
	for _, path := range []string{"error.metadata.raw", "error.message", "0.error.message", "error", "message", "detail"} {
		if found := gjson.Get(body, path); found.Type == gjson.String && found.Str != "" {
			return found.Str
		}
	}
	return body
}

// oneLine makes a provider's text fit for a terminal and a commit message.
func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return fmt.Sprintf("%.500s", strings.Join(words, " "))
}

// A PlanLimitError says that a subscription's usage limit is reached. A fallback may answer meanwhile.
type PlanLimitError struct {
	// Program is the title of the program, and Said its own words.
	Program, Said string
	// Resets is zero if only those words tell it.
	Resets time.Time
}

func (e *PlanLimitError) Error() string {
	if e.Resets.IsZero() {
		return fmt.Sprintf("the usage limit of your %s plan is reached; resume once it resets. It says: %s", e.Program, oneLine(e.Said))
	}
	return fmt.Sprintf("the usage limit of your %s plan is reached; resume once it resets, on %s", e.Program, e.Resets.Local().Format("Mon 2 Jan at 15:04 MST"))
}

// Unwrap returns ErrUnavailable.
func (e *PlanLimitError) Unwrap() error { return ErrUnavailable }

// Reported returns the error for a failure that a program has given up on, as
// an ErrOverflow or an ErrUnavailable.
func Reported(text string) error {
	if diagnose(0, text) == compact {
		return &failure{remedy: compact, message: oneLine(text)}
	}
	return &failure{remedy: fallBack, message: oneLine(text)}
}
