package picture

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/gif"
	"image/png"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestFit(t *testing.T) {
	var small, wide, noisy, moving bytes.Buffer
	noise := image.NewGray(image.Rect(0, 0, 1200, 1000))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	for _, err := range []error{
		png.Encode(&small, image.NewGray(image.Rect(0, 0, 3, 2))), png.Encode(&wide, image.NewGray(image.Rect(0, 0, 9000, 2))),
		png.Encode(&noisy, noise), gif.Encode(&moving, image.NewGray(image.Rect(0, 0, 3, 2)), nil),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	webp, _ := base64.StdEncoding.DecodeString("UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==")
	for want, data := range map[string][]byte{
		"image/png: PNG image, 3×2":                     small.Bytes(),
		"image/png: PNG image, 9000×2, shown at 2000×1": wide.Bytes(),
		"image/jpeg: PNG image, 1200×1000":              noisy.Bytes(),
		"image/png: GIF image, 3×2":                     moving.Bytes(),
		"image/png: WEBP image, 1×1":                    webp,
	} {
		got, about, err := Fit(bytes.NewReader(data))
		if !Is(data[:Probe]) || err != nil || got.MediaType+": "+about != want || len(got.Data) > maxSent {
			t.Errorf("got %s: %s in %d bytes, %v; want %s", got.MediaType, about, len(got.Data), err, want)
		}
	}
	if _, _, err := Fit(bytes.NewReader(small.Bytes()[:45])); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a cut image gave %v", err)
	}
}
