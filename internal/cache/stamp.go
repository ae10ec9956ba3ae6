package cache

import "fmt"

// Temp is a folder for the files of this run. It lasts until Close.
func (c *Cache) Temp() string { return c.scratch }

// Stamp changes whenever a file is written. Unlike a hash, it needs no open cache and no reading.
func Stamp(path string) string {
	identity, _ := identify(path) // whatever reads the file says what is wrong with it
	return fmt.Sprint(identity)
}
