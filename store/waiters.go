package store

import (
	"container/list"
	"strconv"
	"strings"
	"sync"
)

// feed is a queue's work from one source, or for a waiter with "" from any.
type feed struct{ queue, source string }

// message says that n items became ready in the feed.
func (f feed) message(n int) string {
	return "ready " + f.queue + " " + f.source + " " + strconv.Itoa(n)
}

func parseReady(message string) (f feed, n int, ok bool) {
	words := strings.Split(message, " ")
	if len(words) != 4 || words[0] != "ready" {
		return f, 0, false
	}
	n, err := strconv.Atoi(words[3])
	return feed{words[1], words[2]}, n, err == nil
}

// waiters are this process's long polls. They cost nothing while they wait, and a ready item wakes only one.
type waiters struct {
	mu sync.Mutex
	// feeds holds each feed's waiters, the longest waiting first.
	feeds map[feed]*list.List
}

type waiter struct {
	feed  feed
	place *list.Element
	// woken gets the feed that has work.
	woken chan feed
}

// join is called before a look for work, so that no commit falls between the look and the wait.
func (w *waiters) join(f feed) *waiter {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.feeds == nil {
		w.feeds = map[feed]*list.List{}
	}
	if w.feeds[f] == nil {
		w.feeds[f] = list.New()
	}
	one := &waiter{feed: f, woken: make(chan feed, 1)}
	one.place = w.feeds[f].PushBack(one)
	return one
}

// leave ends a wait. A wake-up that the waiter did not use goes to another.
func (w *waiters) leave(one *waiter) {
	w.mu.Lock()
	w.remove(one)
	w.mu.Unlock()
	select {
	case unused := <-one.woken:
		w.wake(unused, 1)
	default:
	}
}

func (w *waiters) remove(one *waiter) {
	if one.place == nil {
		return
	}
	waiting := w.feeds[one.feed]
	waiting.Remove(one.place)
	one.place = nil
	if waiting.Len() == 0 {
		delete(w.feeds, one.feed)
	}
}

// wake wakes up to n of the waiters that can take work from a feed.
func (w *waiters) wake(ready feed, n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, f := range []feed{ready, {queue: ready.queue}} {
		for ; n > 0 && w.feeds[f] != nil; n-- {
			one := w.feeds[f].Front().Value.(*waiter)
			w.remove(one)
			one.woken <- ready
		}
	}
}

func (w *waiters) wakeAll() {
	for f, n := range w.count() {
		w.wake(f, n)
	}
}

// count says how many wait in each feed.
func (w *waiters) count() map[feed]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	counts := map[feed]int{}
	for f, waiting := range w.feeds {
		counts[f] = waiting.Len()
	}
	return counts
}
