package ui

import (
	"bytes"
	"encoding/json"
	"html/template"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	"github.com/yuin/goldmark/v2/renderer/html"
)

// longestProse is the most text that is rendered as Markdown, whose parsing is
// not linear on every input. Longer text is shown as it is.
const longestProse = 128 << 10

// markdown turns what agents wrote into HTML in which all of it is still text.
var markdown = sync.OnceValues(func() (parser.Parser, html.Renderer) {
	// Each of these could run, fetch or lead elsewhere. Goldmark would drop HTML, and with it a `List<T>` in a sentence.
	inert := map[ast.NodeKind]html.NodeRenderer{}
	for _, kind := range []ast.NodeKind{ast.KindHTMLBlock, ast.KindRawHTML, ast.KindLink, ast.KindImage, ast.KindAutoLink} {
		inert[kind] = html.NodeRendererFunc(renderAsText)
	}
	return parser.New(parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser())),
		html.New(html.WithExtensions(extension.NewTableHTMLRenderer(), extension.NewStrikethroughHTMLRenderer()), html.WithHardWraps(), html.WithNodeRenderers(inert))
})

// renderProse shows Markdown, or JSON if that is what text is.
func renderProse(text string) (template.HTML, error) {
	var b bytes.Buffer
	if strings.IndexAny(text, "{[") == 0 && json.Indent(&b, []byte(text), "", "  ") == nil {
		return verbatim(b.String()), nil
	} else if len(text) > longestProse {
		return verbatim(text), nil
	}
	reader, writer := markdown()
	source := []byte(text)
	err := writer.Render(&b, source, reader.Parse(source))
	return template.HTML(b.String()), err //nolint:gosec // renderAsText has made it so
}

// renderFile shows a handoff as its name suggests.
func renderFile(name, text string) (template.HTML, error) {
	if suffix := path.Ext(name); suffix == ".md" || suffix == ".json" || suffix == "" {
		return renderProse(text)
	}
	return verbatim(text), nil
}

func verbatim(text string) template.HTML {
	return template.HTML("<pre>" + template.HTMLEscapeString(text) + "</pre>") //nolint:gosec // it is escaped
}

func renderAsText(w io.Writer, source []byte, node ast.Node, entering bool, _ renderer.Context) (ast.WalkStatus, error) {
	if entering {
		return ast.WalkContinue, nil
	}
	before, text, after := `<span class="address"> (`, "", ")</span>"
	switch node := node.(type) {
	case *ast.Link:
		text = node.Destination.Value(source)
	case *ast.Image:
		text = "image: " + node.Destination.Value(source)
	case *ast.AutoLink:
		before, text, after = "", node.Label.Str(source), ""
	case *ast.RawHTML:
		before, text, after = "", node.Value.Str(source), ""
	case *ast.HTMLBlock:
		before, text, after = "<pre>", node.Value.Str(source), "</pre>"
	}
	_, err := io.WriteString(w, before+template.HTMLEscapeString(text)+after)
	return ast.WalkContinue, err
}
