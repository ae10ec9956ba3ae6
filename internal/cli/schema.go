package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/spec/schema"
)

var schemas = map[string]func() *schema.Shape{"test": schema.Test, "project": schema.Project}

func schemaCommand() *cobra.Command {
	var write bool
	cmd := &cobra.Command{
		Use:       "schema (test | project | --write)",
		Short:     "Print the JSON Schema of a test file or a project file, for editors",
		ValidArgs: slices.Sorted(maps.Keys(schemas)),
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, args []string) error {
			if write == (len(args) == 1) {
				return errors.New("say which schema to print, test or project; or give --write alone")
			} else if write {
				return writeSchemas(diag.Rel(projectsOf([]string{"."})[0]))
			}
			_, err := os.Stdout.Write(schemas[args[0]]().JSON())
			return err
		},
	}
	cmd.Flags().BoolVar(&write, "write", false, "write both to .schemas in the project's folder")
	return cmd
}

func writeSchemas(project string) error {
	dir := filepath.Join(project, ".schemas")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		path := filepath.Join(dir, "seatrial-"+name+".json")
		if err := renameio.WriteFile(path, schemas[name]().JSON(), 0o644); err != nil {
			return err
		}
		fmt.Println("wrote", path)
	}
	return nil
}
