// Command ldfpg turns MD of a protein into a generative model of it, and that into new conformations.
package main

import "github.com/ldfpg/ldfpg/cli"

func main() { cli.Main() }
