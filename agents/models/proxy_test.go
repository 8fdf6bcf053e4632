package models

import (
	"net/http/httptest"
	"strings"
	"testing"
)

func TestProxySetting(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://from-env.test:1")
	r := must(Open(Config{Dir: home(t, "settings.json", `{"httpProxy": "http://from-file.test:1"}`)}))
	for address, want := range map[string]string{"https://model.test": "from-file.test:1", "http://model.test": "from-env.test:1"} {
		if proxy := must(r.transport.Proxy(httptest.NewRequest("POST", address, nil))); proxy == nil || proxy.Host != want {
			t.Errorf("%s goes through %v, want %s", address, proxy, want)
		}
	}
	_, err := Open(Config{Dir: home(t, "settings.json", `{"httpProxy": "http://[::"}`)})
	if err == nil || !strings.Contains(err.Error(), "httpProxy must be a URL") {
		t.Errorf("a bad address gave %v", err)
	}
}
