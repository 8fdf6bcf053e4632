package models

import (
	"encoding/base64"
	"slices"
)

// MaxImages is how many images one request carries. Older ones give way to a note.
const MaxImages = 8

// The notes that stand for an image which is left out.
const (
	imageTooOld   = "[The image is no longer shown; read it again if you need it]"
	imageNotTaken = "[The image is not shown, since this model takes no images]"
)

// Image is a picture in a tool's result.
type Image struct {
	MediaType string
	Data      []byte
}

// DataURL is how both of OpenAI's protocols carry an image.
func (i Image) DataURL() string {
	return "data:" + i.MediaType + ";base64," + base64.StdEncoding.EncodeToString(i.Data)
}

// imagesCaption introduces images where a protocol has no place for them in a result.
const imagesCaption = "The images of the tool results above:"

// Images returns the message's images, in order.
func (m Message) Images() []Image {
	var images []Image
	for _, part := range m.Parts {
		if part.Kind == Picture {
			images = append(images, *part.Image)
		}
	}
	return images
}

func hasImages(m Message) bool { return len(m.Images()) > 0 }

// keepImages puts a note in the place of all but the latest images. It changes
// the list of messages, but not their parts, which the caller may share.
func keepImages(messages []Message, latest int, note string) {
	for i, m := range slices.Backward(messages) {
		if !hasImages(m) {
			continue
		}
		messages[i].Parts = slices.Clone(m.Parts)
		for at, part := range slices.Backward(m.Parts) {
			if part.Kind != Picture {
				continue
			}
			latest--
			if latest < 0 {
				messages[i].Parts[at] = Part{Kind: Text, Text: note}
			}
		}
	}
}

// imagesAfter returns the images of a turn's results, if the message at i is the last of them.
func imagesAfter(messages []Message, i int) (images []Image) {
	if i+1 < len(messages) && messages[i+1].Role == ToolResult {
		return nil
	}
	for ; i >= 0 && messages[i].Role == ToolResult; i-- {
		images = append(messages[i].Images(), images...)
	}
	return images
}
