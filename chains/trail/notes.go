package trail

import "gitbaton/gitops"

// NotesRef holds the reviews' verdicts, as notes on the commits judged. They
// are for people to read: the gate never does.
const NotesRef gitops.Ref = "refs/notes/baton"
