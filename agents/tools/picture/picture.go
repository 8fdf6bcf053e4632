// Package picture turns an image file into one that every provider takes.
package picture

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"slices"
	"strings"

	_ "golang.org/x/image/webp" // for image.Decode

	"gitbaton/agents/models"
)

const (
	// Probe is how many of a file's first bytes Is needs.
	Probe = 16
	// maxSide is Anthropic's limit for a request with many images.
	maxSide = 2000
	// maxSent lets models.MaxImages fit in Gemini's 20 MB for a request, in base64.
	maxSent = 1 << 20
	// maxFile and maxPixels bound the memory that decoding takes.
	maxFile, maxPixels = 32 << 20, 50_000_000
)

// Is reports whether a file that starts so is a PNG, JPEG, GIF or WebP image.
func Is(start []byte) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(start))
}

// Fit returns an image as a PNG or JPEG of a size that can be sent, and a few
// words about it. It decodes every image, since a provider would refuse all
// later requests of a conversation that holds a damaged one.
func Fit(file io.Reader) (fitted models.Image, about string, err error) {
	data, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if err != nil {
		return fitted, "", err
	}
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if len(data) > maxFile || err == nil && size.Width*size.Height > maxPixels {
		return fitted, "", errors.New("it is larger than 32 MiB or 50 megapixels; scale it down with a command")
	}
	var decoded image.Image
	if err == nil {
		decoded, _, err = image.Decode(bytes.NewReader(data))
	}
	if err != nil || decoded.Bounds().Empty() {
		return fitted, "", fmt.Errorf("the image is damaged, or of a kind that cannot be decoded: %w", cmp.Or(err, errors.New("it is empty")))
	}
	about = fmt.Sprintf("%s image, %d×%d", strings.ToUpper(format), size.Width, size.Height)
	longest := max(size.Width, size.Height)
	// Gemini takes no GIF, and some servers no WebP.
	if (format == "png" || format == "jpeg") && longest <= maxSide && len(data) <= maxSent {
		return models.Image{MediaType: "image/" + format, Data: data}, about, nil
	}
	for side := min(longest, maxSide); ; side = side * 3 / 4 {
		small := shrink(decoded, side)
		if fitted, err = encode(small, format == "jpeg"); err != nil || len(fitted.Data) <= maxSent {
			if side < longest {
				about += fmt.Sprintf(", shown at %d×%d", small.Rect.Dx(), small.Rect.Dy())
			}
			return fitted, about, err
		}
	}
}

// encode prefers PNG, which keeps text sharp, unless that is too large or the image was a JPEG.
func encode(pixels image.Image, lossy bool) (models.Image, error) {
	var data bytes.Buffer
	if !lossy {
		if err := png.Encode(&data, pixels); err != nil || data.Len() <= maxSent {
			return models.Image{MediaType: "image/png", Data: data.Bytes()}, err
		}
		data.Reset()
	}
	err := jpeg.Encode(&data, pixels, &jpeg.Options{Quality: 85})
	return models.Image{MediaType: "image/jpeg", Data: data.Bytes()}, err
}

// shrink averages the pixels that each new one covers, over white. Unlike a
// kernel's scaler it needs no memory beyond its result.
func shrink(from image.Image, side int) *image.RGBA {
	bounds := from.Bounds()
	longest := max(bounds.Dx(), bounds.Dy(), side)
	width, height := max(bounds.Dx()*side/longest, 1), max(bounds.Dy()*side/longest, 1)
	to := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			box := image.Rect(x*bounds.Dx()/width, y*bounds.Dy()/height, (x+1)*bounds.Dx()/width, (y+1)*bounds.Dy()/height)
			to.SetRGBA(x, y, average(from, box.Add(bounds.Min)))
		}
	}
	return to
}

func average(from image.Image, box image.Rectangle) color.RGBA {
	var red, green, blue int
	for y := box.Min.Y; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x++ {
			r, g, b, a := from.At(x, y).RGBA()
			white := 0xffff - a
			red, green, blue = red+int(r+white), green+int(g+white), blue+int(b+white)
		}
	}
	scale := box.Dx() * box.Dy() << 8
	return color.RGBA{uint8(red / scale), uint8(green / scale), uint8(blue / scale), 0xff}
}
