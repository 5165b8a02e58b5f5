package store

import (
	"container/list"
	"strconv"
	"strings"
	"sync"
)

// line is a queue's work from one source, or for a waiter with "" from any.
type line struct{ queue, source string }

// message says that n items became ready in the line.
func (l line) message(n int) string {
	return "ready " + l.queue + " " + l.source + " " + strconv.Itoa(n)
}

func parseReady(message string) (l line, n int, ok bool) {
	words := strings.Split(message, " ")
	if len(words) != 4 || words[0] != "ready" {
		return l, 0, false
	}
	n, err := strconv.Atoi(words[3])
	return line{words[1], words[2]}, n, err == nil
}

// waiters are this process's long polls. They cost nothing while they wait, and a ready item wakes only one.
type waiters struct {
	mu sync.Mutex
	// lines holds each line's waiters, the longest waiting first.
	lines map[line]*list.List
}

type waiter struct {
	line  line
	place *list.Element
	// woken gets the line that has work.
	woken chan line
}

// join is called before a look for work, so that no commit falls between the look and the wait.
func (w *waiters) join(l line) *waiter {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lines == nil {
		w.lines = map[line]*list.List{}
	}
	if w.lines[l] == nil {
		w.lines[l] = list.New()
	}
	one := &waiter{line: l, woken: make(chan line, 1)}
	one.place = w.lines[l].PushBack(one)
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
	waiting := w.lines[one.line]
	waiting.Remove(one.place)
	one.place = nil
	if waiting.Len() == 0 {
		delete(w.lines, one.line)
	}
}

// wake wakes up to n of the waiters that can take work from a line.
func (w *waiters) wake(ready line, n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, l := range []line{ready, {queue: ready.queue}} {
		for ; n > 0 && w.lines[l] != nil; n-- {
			one := w.lines[l].Front().Value.(*waiter)
			w.remove(one)
			one.woken <- ready
		}
	}
}

func (w *waiters) wakeAll() {
	for l, n := range w.count() {
		w.wake(l, n)
	}
}

// count says how many wait in each line.
func (w *waiters) count() map[line]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	counts := map[line]int{}
	for l, waiting := range w.lines {
		counts[l] = waiting.Len()
	}
	return counts
}
