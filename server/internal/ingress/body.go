package ingress

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"
)

const (
	// freeBytes is how much of a body is read without reserving memory. Real events
	// are far smaller, so they get through however many large bodies are waiting.
	freeBytes = 16 << 10
	// reserveWait is how long a larger body waits for memory.
	reserveWait = 4 * time.Second
	// reservedTime is how long it may then take to arrive, since others wait for that memory.
	reservedTime = 4 * time.Second
)

var (
	errTooLarge = errors.New("the body is over the limit")
	errNoMemory = errors.New("no memory is free for a large body")
)

// readBody returns the body and how much memory it reserved, which the caller releases even on an error.
func (h *Handler) readBody(w http.ResponseWriter, r *http.Request, limit int64) (body []byte, reserved int64, err error) {
	if r.ContentLength > limit {
		return nil, 0, errTooLarge
	}
	size := r.ContentLength
	if size < 0 {
		size = limit
	}
	// One byte more than is expected finds the end, or shows a chunked body to be too long.
	body, ended, err := fill(r.Body, make([]byte, 0, min(size, freeBytes)+1))
	if err == nil && !ended && size > freeBytes {
		ctx, cancel := context.WithTimeout(r.Context(), reserveWait)
		defer cancel()
		if h.memory.Acquire(ctx, size) != nil {
			return nil, 0, errNoMemory
		}
		reserved = size
		// Without support for deadlines, the server's own read timeout still holds.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(reservedTime))
		body, _, err = fill(r.Body, slices.Grow(body, int(size)+1-len(body))[:len(body):size+1])
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(h.config().Limits.ReadTimeout))
	}
	if err == nil && int64(len(body)) > limit {
		err = errTooLarge
	}
	return body, reserved, err
}

// fill reads until the buffer is full or the body has ended cleanly. io.ReadFull
// would not do: it reports a clean early end and a cut connection alike.
func fill(from io.Reader, buffer []byte) (_ []byte, ended bool, _ error) {
	for len(buffer) < cap(buffer) {
		n, err := from.Read(buffer[len(buffer):cap(buffer)])
		if buffer = buffer[:len(buffer)+n]; err == io.EOF {
			return buffer, true, nil
		} else if err != nil {
			return nil, false, err
		}
	}
	return buffer, false, nil
}
