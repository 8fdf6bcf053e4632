package ui

import (
	"bytes"
	"encoding/json"
	"html/template"
	"path"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
)

// longestProse is the most text that is rendered as Markdown, whose parsing is
// not linear on every input. Longer text is shown as it is.
const longestProse = 128 << 10

// markdown turns what agents wrote into HTML in which all of it is still text.
var markdown = sync.OnceValue(func() goldmark.Markdown {
	return goldmark.New(
		goldmark.WithExtensions(extension.Table, extension.Strikethrough),
		goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(inert{}, 0))),
	)
})

// renderProse shows Markdown, or JSON if that is what text is.
func renderProse(text string) (template.HTML, error) {
	var b bytes.Buffer
	if strings.IndexAny(text, "{[") == 0 && json.Indent(&b, []byte(text), "", "  ") == nil {
		return verbatim(b.String()), nil
	} else if len(text) > longestProse {
		return verbatim(text), nil
	}
	err := markdown().Convert([]byte(text), &b)
	return template.HTML(b.String()), err //nolint:gosec // inert has made it so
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

// inert renders as plain text each kind of node that could run, fetch or lead
// elsewhere. Goldmark would drop HTML, and with it a `List<T>` in a sentence.
type inert struct{}

// RegisterFuncs implements [renderer.NodeRenderer].
func (inert) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindHTMLBlock, ast.KindRawHTML, ast.KindLink, ast.KindImage, ast.KindAutoLink} {
		r.Register(kind, renderInert)
	}
}

func renderInert(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if entering {
		return ast.WalkContinue, nil
	}
	before, text, after := `<span class="address"> (`, []byte(nil), ")</span>"
	switch node := node.(type) {
	case *ast.Link:
		text = node.Destination
	case *ast.Image:
		text = append([]byte("image: "), node.Destination...)
	case *ast.AutoLink:
		before, text, after = "", node.Label(source), ""
	case *ast.RawHTML:
		before, text, after = "", node.Segments.Value(source), ""
	case *ast.HTMLBlock:
		before, text, after = "<pre>", node.Lines().Value(source), "</pre>"
		if node.HasClosure() {
			text = append(text, node.ClosureLine.Value(source)...)
		}
	}
	_, err := w.WriteString(before + template.HTMLEscapeString(string(text)) + after)
	return ast.WalkContinue, err
}
