// Command go-step is ldfpg with one step more.
package main

import (
	"github.com/ldfpg/ldfpg/cli"
	"github.com/ldfpg/ldfpg/examples/go-step/gyration"
)

func main() { cli.Main(gyration.Step) }
