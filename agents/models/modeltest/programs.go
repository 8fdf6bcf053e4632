package modeltest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// Login is the token of the made-up login to Claude Code, and Renewed the
// refresh token that the server gives a Codex which renews its own.
const (
	Login   = "sk-ant-oat01-made-up"
	Renewed = "renewed-made-up"
)

// WriteLogins gives an empty home folder made-up subscriptions to Claude Code and
// Codex, and returns the variables that keep both to this server: it is their
// proxy too, and serves nothing else. Codex's login ends at expires.
func (s *Server) WriteLogins(home string, expires time.Time) (env []string, err error) {
	files := map[string]string{
		".claude/.credentials.json": encode(object{"claudeAiOauth": object{
			"accessToken": Login, "refreshToken": "made-up", "expiresAt": time.Now().AddDate(1, 0, 0).UnixMilli(),
			"scopes": []string{"user:inference"}, "subscriptionType": "max",
		}}),
		".codex/auth.json": encode(object{"auth_mode": "chatgpt", "last_refresh": time.Now().UTC(), "tokens": object{
			"id_token": madeUpToken(expires), "access_token": madeUpToken(expires), "refresh_token": "made-up", "account_id": "account",
		}}),
		".codex/config.toml": fmt.Sprintf("openai_base_url = %q\nchatgpt_base_url = %q\ncheck_for_update_on_startup = false\n"+
			"analytics.enabled = false\nfeatures.enable_request_compression = false\n", s.URL+"/v1", s.URL),
	}
	for name, text := range files {
		file := filepath.Join(home, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600))
	}
	return []string{
		"ANTHROPIC_BASE_URL=" + s.URL, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=1",
		"CODEX_REFRESH_TOKEN_URL_OVERRIDE=" + s.URL + renewPath,
		"HTTPS_PROXY=" + s.URL, "HTTP_PROXY=" + s.URL, "NO_PROXY=127.0.0.1",
	}, err
}

const renewPath = "/oauth/token"

func madeUpToken(expires time.Time) string {
	claims := object{"exp": expires.Unix(), "https://api.openai.com/auth": object{"chatgpt_plan_type": "plus", "chatgpt_account_id": "account"}}
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(encode(claims))) + ".c2ln"
}

// serveProgram answers what Codex asks besides a model's reply, and reports whether it did.
func serveProgram(w http.ResponseWriter, r *http.Request) bool {
	switch {
	case r.Header.Get("Upgrade") != "":
		w.WriteHeader(http.StatusUpgradeRequired) // which has it use plain requests at once
	case r.URL.Path == renewPath:
		io.WriteString(w, encode(object{"access_token": madeUpToken(time.Now().AddDate(1, 0, 0)), "refresh_token": Renewed})) //nolint:errcheck // A client may hang up.
	default:
		return false
	}
	return true
}

// refuseForPlan writes a plan's usage limit in the forms that Claude Code and Codex each look for.
func refuseForPlan(w http.ResponseWriter, resets time.Time) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
	w.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
	w.Header().Set("Anthropic-Ratelimit-Unified-Reset", strconv.FormatInt(resets.Unix(), 10))
	w.WriteHeader(http.StatusTooManyRequests)
	io.WriteString(w, encode(object{"type": "error", "error": object{ //nolint:errcheck // A client may hang up.
		"type": "usage_limit_reached", "message": "The usage limit has been reached", "plan_type": "plus", "resets_at": resets.Unix(),
	}}))
}
