package catalogue

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Pi publishes its model data in a package on npm. Nothing of the package is run.
const (
	piScope      = "@earendil-works"
	piPackage    = "pi-ai"
	piDataFolder = "package/dist/providers/data"

	maxDownload = 64 << 20
	maxUnpacked = 256 << 20
	maxDataFile = 16 << 20
)

// Release is a whole catalogue, decoded.
type Release struct {
	Edition   Edition
	Providers map[string]Listing
}

// Fetch downloads Pi's newest model data from the registry that the user's npm is set to.
func Fetch(ctx context.Context, client *http.Client) (Release, error) {
	registry, err := url.Parse(npmRegistry(ctx))
	if err != nil || registry.Host == "" {
		return Release{}, errors.New("no npm registry is known; install npm, or set npm_config_registry to a registry's address")
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	release, err := fetchFrom(ctx, client, strings.TrimRight(registry.String(), "/"))
	if err != nil {
		return Release{}, fmt.Errorf("fetch %s/%s from %s: %w", piScope, piPackage, registry.Host, err)
	}
	return release, nil
}

// npmRegistry returns npm's variable, or else what npm says, or "". npm is asked in
// the root folder, since a project's .npmrc is not the user's choice.
func npmRegistry(ctx context.Context) string {
	if named := cmp.Or(os.Getenv("npm_config_registry"), os.Getenv("NPM_CONFIG_REGISTRY")); named != "" {
		return named
	}
	ask := exec.CommandContext(ctx, "npm", "config", "get", "registry")
	ask.Dir = "/"
	out, _ := ask.Output() // the caller says what to do without an answer
	return strings.TrimSpace(string(out))
}

func fetchFrom(ctx context.Context, client *http.Client, registry string) (Release, error) {
	about, err := download(ctx, client, registry+"/"+piScope+"%2f"+piPackage)
	if err != nil {
		return Release{}, err
	}
	version := gjson.GetBytes(about, "dist-tags.latest").Str
	if !versionPattern().MatchString(version) {
		return Release{}, errors.New("the answer names no latest version")
	}
	// The address is built here, since the one in the answer could be anywhere.
	archive, err := download(ctx, client, fmt.Sprintf("%s/%s/%s/-/%[3]s-%s.tgz", registry, piScope, piPackage, version))
	if err != nil {
		return Release{}, err
	}
	sum := sha512.Sum512(archive)
	stated := gjson.GetBytes(about, "versions."+gjson.Escape(version)+".dist.integrity").Str
	if !slices.Contains(strings.Fields(stated), "sha512-"+base64.StdEncoding.EncodeToString(sum[:])) {
		return Release{}, fmt.Errorf("version %s does not match its checksum", version)
	}
	release, err := unpack(archive)
	release.Edition.Version = version
	if err == nil {
		err = release.Edition.check()
	}
	if err != nil {
		return Release{}, fmt.Errorf("read version %s: %w", version, err)
	}
	return release, nil
}

func download(ctx context.Context, client *http.Client, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "git-baton")
	request.Header.Set("Accept", "application/vnd.npm.install-v1+json, */*;q=0.8")
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // The outer error quotes the address, which may hold a secret.
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("HTTP %d; npm_config_registry can name another registry, one that needs no login", response.StatusCode)
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxDownload))
}

// unpack reads the data files of Pi's package: one for each provider, and a manifest.
func unpack(archive []byte) (Release, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return Release{}, err
	}
	release := Release{Providers: map[string]Listing{}}
	files := tar.NewReader(io.LimitReader(unzipped, maxUnpacked))
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Release{}, err
		}
		name, isJSON := strings.CutSuffix(path.Base(header.Name), ".json")
		if !isJSON || path.Dir(header.Name) != piDataFolder {
			continue
		}
		data, err := io.ReadAll(io.LimitReader(files, maxDataFile))
		if err != nil {
			return Release{}, err
		}
		if !gjson.ValidBytes(data) {
			return Release{}, fmt.Errorf("%.80q is damaged", header.Name)
		}
		if name == ".manifest" {
			release.Edition.Date = gjson.GetBytes(data, "generatedAt").Time()
		} else if models := chatModels(data); len(models) > 0 {
			release.Providers[name] = Listing{Models: models}
		}
	}
	if len(release.Providers) == 0 {
		return Release{}, errors.New("it lists no models in a form that this release of git-baton reads")
	}
	return release, nil
}

// chatModels reads a provider's file, in which the models are grouped by protocol.
func chatModels(data []byte) []Model {
	var models []Model
	for _, group := range gjson.ParseBytes(data).ForEach {
		for _, entry := range group.ForEach {
			var m Model
			if entry.Get("type").Str == "chat" && json.Unmarshal([]byte(entry.Raw), &m) == nil && !m.unsound() {
				models = append(models, m)
			}
		}
	}
	slices.SortStableFunc(models, func(a, b Model) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(models, func(a, b Model) bool { return a.ID == b.ID })
}
