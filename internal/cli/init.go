package cli

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/shell"
)

//go:embed starter
var starter embed.FS

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Write a project file and a first test",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := orHere(args)[0]
			files, _ := fs.Sub(starter, "starter")
			if _, err := os.Lstat(filepath.Join(dir, "seatrial.yml")); err == nil {
				return errors.New("seatrial.yml is already there, so nothing was written")
			}
			var paths []string
			err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, _ error) error {
				if entry.IsDir() {
					return nil
				}
				path := filepath.Join(dir, name)
				if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
					return fmt.Errorf("%s is already there, so nothing was written", path)
				}
				paths = append(paths, path)
				return nil
			})
			if err != nil {
				return err
			}
			if err := os.CopyFS(dir, files); err != nil {
				return err
			}
			for _, path := range paths {
				fmt.Println("wrote", path)
			}
			if err := writeSchemas(dir); err != nil {
				return err
			}
			fmt.Println("Now run:", shell.Join(append([]string{"seatrial", "test"}, args...)...))
			return nil
		},
	}
}
