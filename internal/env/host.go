package env

import "github.com/seatrial/seatrial/internal/service"

// Host is what the run lends to the environment.
func (e *Environment) Host() service.Host { return e.seed.host }
