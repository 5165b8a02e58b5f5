package store

import "sync"

// A commit sends messages to this process and to the other replicas. One is a topic, or says that items became ready.

// everyTopic wakes everyone.
const everyTopic = ""

const walkTopic = "walk"

func fetchTopic(source string) string   { return "fetch " + source }
func fetchedTopic(source string) string { return "fetched " + source }

// hear passes a message on to those who wait for it.
func (s *Store) hear(message string) {
	if feed, n, ok := parseReady(message); ok {
		s.waiters.wake(feed, n)
		return
	}
	s.signals.wake(message)
	if message == everyTopic {
		s.waiters.wakeAll()
	}
}

// signals wakes all goroutines that watch a topic. A watcher takes its
// channel before it looks, so no commit falls between the look and the wait.
type signals struct {
	mu     sync.Mutex
	topics map[string]chan struct{}
}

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

func (s *signals) wake(topic string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, ch := range s.topics {
		if topic == everyTopic || topic == name {
			close(ch)
			delete(s.topics, name)
		}
	}
}
