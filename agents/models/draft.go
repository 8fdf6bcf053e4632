package models

// draft is a part that is still streaming in.
type draft struct {
	Part
	text  []byte
	heard func(piece string)
}

// drafts collects a reply's parts in the order in which they begin.
type drafts struct {
	all []*draft
	// heard is told of each piece that they gain.
	heard func(piece string)
}

func (d *drafts) begin(part Part) *draft {
	d.heard(part.Text + part.Signature)
	if part.Call != nil {
		d.heard(part.Call.Name)
	}
	begun := &draft{Part: part, heard: d.heard}
	d.all = append(d.all, begun)
	return begun
}

func (d *draft) write(text string) {
	d.heard(text)
	d.text = append(d.text, text...)
}

func (d *drafts) parts() []Part {
	var parts []Part
	for _, draft := range d.all {
		part := draft.Part
		if part.Kind != ToolCall {
			part.Text += string(draft.text)
		} else if len(draft.text) > 0 {
			part.Call.Args = string(draft.text)
		}
		if part.Kind == ToolCall || part.Text != "" || part.Signature != "" {
			parts = append(parts, part)
		}
	}
	return parts
}
