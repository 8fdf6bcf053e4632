package step

import "sync"

// memo holds the last answer to a costly question. The members of a group start
// from one commit, so they all ask the same. Nobody may change an answer.
type memo[Question comparable, Answer any] struct {
	mu       sync.Mutex
	known    bool
	question Question
	answer   Answer
}

func (m *memo[Question, Answer]) get(question Question, find func() (Answer, error)) (Answer, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known && m.question == question {
		return m.answer, nil
	}
	answer, err := find()
	m.known, m.question, m.answer = err == nil, question, answer
	return answer, err
}
