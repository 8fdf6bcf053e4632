// Package web searches the web and reads public pages as text.
package web

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	readability "codeberg.org/readeck/go-readability/v2"
	htmltomarkdown "github.com/JohannesKaufmann/html-to-markdown/v2"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
)

const (
	maxBody = 5 << 20
	timeout = 30 * time.Second
)

// Fetch returns a page as text: HTML as the Markdown of its main content.
// It connects to public addresses only.
func Fetch(ctx context.Context, address string) (string, error) {
	return fetch(ctx, address, func(to netip.AddrPort) bool { return public(to.Addr()) })
}

func fetch(ctx context.Context, address string, allowed func(netip.AddrPort) bool) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return "", fmt.Errorf("%q is not an http or https address", address)
	}
	request.Header.Set("User-Agent", "git-baton")
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.5")

	// The check is made on the address about to be connected to, so neither a
	// redirect nor a DNS answer gets around it. A proxy would, so none is used.
	dialer := net.Dialer{Control: func(_, to string, _ syscall.RawConn) error {
		if target, err := netip.ParseAddrPort(to); err != nil || !allowed(target) {
			return fmt.Errorf("%s is a private or local address; only public pages can be fetched", to)
		}
		return nil
	}}
	client := http.Client{Timeout: timeout, Transport: &http.Transport{
		DialContext: dialer.DialContext, ForceAttemptHTTP2: true, DisableKeepAlives: true,
	}}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return "", fmt.Errorf("%s answered %s", address, response.Status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
	if err != nil || len(body) == 0 {
		return "", fmt.Errorf("%s sent no page: %w", address, cmp.Or(err, io.EOF))
	}
	text, err := pageText(body, cmp.Or(response.Header.Get("Content-Type"), http.DetectContentType(body)), response.Request.URL)
	if len(body) == maxBody {
		text += fmt.Sprintf("\n[Only the first %d MiB were downloaded]", maxBody>>20)
	}
	return text, err
}

func pageText(body []byte, contentType string, at *url.URL) (string, error) {
	kind, _, _ := mime.ParseMediaType(contentType)
	if !strings.HasPrefix(kind, "text/") && !strings.HasPrefix(http.DetectContentType(body), "text/") {
		return "", fmt.Errorf("%s is %s, not text", at, kind)
	}
	// The library guesses from the first kilobyte alone, and its guess for
	// plain ASCII is Windows-1252, which would garble UTF-8 further down.
	encoding, name, certain := charset.DetermineEncoding(body, contentType)
	if certain || name != "windows-1252" {
		var err error
		if body, err = encoding.NewDecoder().Bytes(body); err != nil {
			return "", fmt.Errorf("decode %s as %s: %w", at, name, err)
		}
	}
	if !strings.Contains(kind, "html") {
		return string(body), nil
	}
	page, err := html.Parse(bytes.NewReader(body))
	if err != nil {
		return "", fmt.Errorf("parse %s: %w", at, err)
	}
	article, err := readability.FromDocument(page, at)
	if err != nil || article.Node == nil {
		return "", fmt.Errorf("%s has no readable text; it may need JavaScript", at)
	}
	markdown, err := htmltomarkdown.ConvertNode(article.Node)
	return "# " + article.Title() + "\n\n" + string(markdown), err
}

// public reports whether an address is reachable from the whole internet.
func public(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	if netip.MustParsePrefix("64:ff9b::/96").Contains(addr) { // NAT64 wraps an IPv4 address
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	if !addr.IsGlobalUnicast() || addr.IsPrivate() || addr.Is6() && !netip.MustParsePrefix("2000::/3").Contains(addr) {
		return false
	}
	for _, special := range []string{
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", // local, carrier and reserved
		"2001::/32", "2002::/16", // tunnels to any IPv4 address
	} {
		if netip.MustParsePrefix(special).Contains(addr) {
			return false
		}
	}
	return true
}
