package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/image"
)

func imageCommand() *cobra.Command {
	var recipe image.Recipe
	cmd := &cobra.Command{
		Use:   "image --base IMAGE NAME",
		Short: "Make the image of a cluster's pods, without Docker",
		Long:  "Add seatrial to a base that has Postgres, and push the result to a registry as NAME, or write it to a file.\n\nPrints the name to give as cluster.image.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			recipe.Name = args[0]
			made, err := recipe.Make(cmd.Context())
			if unfit, is := errors.AsType[image.Unfit](err); is {
				return unfit
			} else if err != nil {
				return exit{event.ExitUndecided, err}
			}
			fmt.Println(made)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&recipe.Base, "base", "", "an `image` in a registry, or a file as docker save writes it")
	flags.StringVarP(&recipe.Output, "output", "o", "", "write the image to this `file`, and push nothing")
	flags.StringVar(&recipe.Program, "program", "", "the seatrial to put in it, a `file` built for Linux; by default this one")
	flags.BoolVar(&recipe.NoPostgres, "no-postgres", false, "accept a base that has no Postgres")
	_ = cmd.MarkFlagRequired("base")
	return cmd
}
