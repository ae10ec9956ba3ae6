// Seatrial tests real programs from the outside.
package main

import (
	"os"

	"github.com/seatrial/seatrial/internal/cli"
)

func main() { os.Exit(cli.Main()) }
