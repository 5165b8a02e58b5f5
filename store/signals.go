package store

import "sync"

// signals wakes goroutines when a commit touches their topic. A waiter takes
// its channel before it looks, so no commit falls between the look and the wait.
type signals struct {
	mu     sync.Mutex
	topics map[string]chan struct{}
}

func queueTopic(queue string) string    { return "queue:" + queue }
func fetchTopic(source string) string   { return "fetch:" + source }
func fetchedTopic(source string) string { return "fetched:" + source }

func (s *signals) watch(topic string) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.topics == nil {
		s.topics = map[string]chan struct{}{}
	}
	if s.topics[topic] == nil {
		s.topics[topic] = make(chan struct{})
	}
	return s.topics[topic]
}

// wake wakes one topic's waiters, or with "" everyone.
func (s *signals) wake(topic string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, ch := range s.topics {
		if topic == "" || topic == name {
			close(ch)
			delete(s.topics, name)
		}
	}
}
