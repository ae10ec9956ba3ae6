package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/runner"
)

func addSelection(cmd *cobra.Command, s *runner.Selection) {
	cmd.Flags().SortFlags = false
	cmd.Flags().StringSliceVar(&s.Tags, "tag", nil, "only tests with one of these `tags`; !tag leaves tests out")
	cmd.Flags().StringVar(&s.Name, "run", "", "only tests whose name holds this text or matches this `regexp`")
	addProfile(cmd, &s.Profile)
}

func addProfile(cmd *cobra.Command, profile *string) {
	cmd.Flags().StringVar(profile, "profile", os.Getenv("SEATRIAL_PROFILE"), "replace services and variables with those of the project's profile of this `name`")
}

func orHere(paths []string) []string {
	if len(paths) == 0 {
		return []string{"."}
	}
	return paths
}

func explainFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	return fmt.Errorf("%w; %s", err, diag.Suggest("--"+unknown.GetSpecifiedName(), names))
}
