package sandbox

import (
	"context"
	"errors"
	"os"
)

// Attempts cannot be watched without a seal.
type Attempts struct{}

// WatchAttempts always fails.
func (*Sandbox) WatchAttempts(context.Context) (*Attempts, error) { return nil, errors.ErrUnsupported }

func openAttempts() (*os.File, error) { return nil, errors.ErrUnsupported }

// Close returns no ports.
func (*Attempts) Close() []int { return nil }
