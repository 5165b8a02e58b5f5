package cli

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/licensehook/licensehook/server/internal/config"
)

// The files are simply read again, which also follows links that were swapped, as Kubernetes does.
const watchInterval = 2 * time.Second

// reading is what came of loading the configuration once.
type reading struct {
	config *config.Config
	err    error
}

func readingOf(cfg *config.Config, err error) reading { return reading{cfg, err} }

func (r reading) result() (*config.Config, error) { return r.config, r.err }

func (r reading) equals(other reading) bool {
	return fmt.Sprint(r.err) == fmt.Sprint(other.err) && reflect.DeepEqual(r.config, other.config)
}

type watch struct{ applied, last reading }

// settlesOn reports whether a reading is new and the same as the one before, so that a file is not taken while it is being written.
func (w *watch) settlesOn(now reading) bool {
	settled := now.equals(w.last)
	w.last = now
	return settled && !now.equals(w.applied) && !errors.Is(now.err, config.ErrPiped)
}
